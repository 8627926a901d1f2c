#include "tools/cli/program.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "agent/shared/go_cgo.h"
#include "agent/shared/hooks_library.h"
#include "agent/shared/probe.h"
#include "tools/base/memory.h"
#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/symbols/executable.h"

#define AGENT_NAME "libxagent.so"

enum { SCRIPT_LINE_SIZE = 256 };

static bool can_execute(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    errno = EISDIR;
    return !S_ISDIR(status.st_mode) && access(path, X_OK) == 0;
}

static char *search(const char *name) {
    if (strchr(name, '/') != NULL)
        return can_execute(name) ? memory_copy_string(name) : NULL;
    const char *folders = getenv("PATH");
    for (const char *folder = folders != NULL ? folders : "/bin:/usr/bin";; folder++) {
        int length = (int)strcspn(folder, ":");
        char *path =
            memory_format("%.*s/%s", length > 0 ? length : 1, length > 0 ? folder : ".", name);
        if (can_execute(path))
            return path;
        free(path);
        folder += length;
        if (*folder == '\0')
            break;
    }
    errno = ENOENT;
    return NULL;
}

char *program_find(const char *name) {
    char *path = search(name);
    if (path != NULL)
        return path;
    const char *cause = strerror(errno);
    const char *hint = "";
    if (strchr(name, '/') == NULL && access(name, F_OK) == 0)
        hint = " in PATH; put ./ before a file in this folder";
    else if (strpbrk(name, " |;&") != NULL && access(name, F_OK) != 0)
        hint = "; for a shell command, put sh -c before it";
    message_error("cannot run %s: %s%s", name, cause, hint);
    return NULL;
}

char *program_behind_script(const char *path) {
    char line[SCRIPT_LINE_SIZE];
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !probe_read_line(path, line, sizeof line) || strncmp(line, "#!", 2) != 0)
        return memory_copy_string(path);
    const char *interpreter = line + 2 + strspn(line + 2, " \t");
    return memory_format("%.*s", (int)strcspn(interpreter, " \t"), interpreter);
}

char *program_find_agent(void) {
    /* The build tree, an installation, and the tarball. */
    static const char *const places[] = {".", "../lib/xagent", "../agent"};
    const char *chosen = getenv("XAGENT_LIBRARY");
    char *found = NULL;
    if (chosen != NULL && chosen[0] != '\0') {
        if ((found = realpath(chosen, NULL)) == NULL)
            message_error("XAGENT_LIBRARY names %s: %s", chosen, strerror(errno));
        return found;
    }
    char *self = realpath("/proc/self/exe", NULL);
    char *invoked = self == NULL ? search(program_invocation_name) : NULL;
    if (invoked != NULL)
        self = realpath(invoked, NULL);
    for (size_t i = 0; self != NULL && found == NULL && i < COUNT_OF(places); i++) {
        char *path =
            memory_format("%.*s/%s/" AGENT_NAME, (int)(strrchr(self, '/') - self), self, places[i]);
        found = realpath(path, NULL);
        free(path);
    }
    if (found == NULL)
        message_error("cannot find " AGENT_NAME " beside this command or in ../lib/xagent; set "
                      "XAGENT_LIBRARY to its path");
    free(invoked);
    free(self);
    return found;
}

char *program_find_hooks(const char *agent_path) {
    char *path = memory_format("%.*s" HOOKS_LIBRARY_NAME,
                               (int)(text_base_name(agent_path) - agent_path), agent_path);
    char *found = realpath(path, NULL);
    free(path);
    return found;
}

/* What puts the loader in its secure mode; NULL if nothing does. */
static const char *gained_privilege(const char *path) {
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) != 0 || prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
        (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID) != 0))
        return NULL;
    if ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid())
        return "is setuid";
    if ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid())
        return "is setgid";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities";
    return NULL;
}

static char *obstacle_in_file(const char *path, const char *agent_path) {
    const char *privilege = gained_privilege(path);
    if (privilege != NULL)
        return memory_format("%s %s, so it ignores LD_PRELOAD. Profile a plain copy of it.", path,
                             privilege);
    struct executable program;
    struct executable agent;
    if (!executable_inspect(path, &program))
        return NULL;
    if (!program.is_dynamic)
        return memory_format("%s is statically linked, so it ignores LD_PRELOAD. %s", path,
                             program.is_go ? GO_CGO_REMEDY " Do not link it with -static."
                                           : "Link it dynamically.");
    if (agent_path != NULL && executable_inspect(agent_path, &agent) &&
        (program.machine != agent.machine || program.is_64_bit != agent.is_64_bit))
        return memory_format("%s is for another architecture than the agent, so it ignores "
                             "LD_PRELOAD. Set XAGENT_LIBRARY to an agent built for it.",
                             path);
    if (program.uses_musl && getenv("XAGENT_LIBRARY") == NULL)
        return memory_format("%s uses musl, and cannot load an agent built for glibc. Set "
                             "XAGENT_LIBRARY to one built for musl.",
                             path);
    return NULL;
}

char *program_preload_obstacle(const char *path, const char *agent_path) {
    char *file = program_behind_script(path);
    char *obstacle = obstacle_in_file(file, agent_path);
    free(file);
    return obstacle;
}
