#include "agent/host/preload.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "agent/base/sys.h"
#include "agent/shared/string_buffer.h"

#define LIBRARY_PREFIX "libxagent"

enum { MAX_LIBRARIES = 4, ENTRY_SIZE = 2 * PATH_MAX };

struct item {
    const char *start;
    const char *name; /* after the last slash */
    const char *end;
};

static struct {
    const char *agent_name;
    char whole_entry[ENTRY_SIZE];
    char own_entry[ENTRY_SIZE]; /* empty if some library has no path that can be passed on */
    size_t library_count;
    struct stat libraries[MAX_LIBRARIES];
} preload = {.agent_name = "libxagent.so"};

/* Moves to the item after `item->end`. The loader splits the list at spaces and colons. */
static bool next_item(struct item *item) {
    const char *next = item->end;
    if (next == NULL)
        return false;
    while (*next == ' ' || *next == ':')
        next++;
    item->start = item->name = next;
    for (; *next != ' ' && *next != ':' && *next != '\0'; next++)
        if (*next == '/')
            item->name = next + 1;
    item->end = next;
    return item->end > item->start;
}

static bool is_agent(const struct item *item) {
    return (size_t)(item->end - item->name) == strlen(preload.agent_name) &&
           string_starts_with(item->name, preload.agent_name);
}

bool preload_lists_agent(const char *list) {
    for (struct item item = {.end = list}; next_item(&item);)
        if (is_agent(&item))
            return true;
    return false;
}

/* A library that the loader searched for is taken to lie beside the agent. */
static bool find_library(const struct item *item, const char *agent_path,
                         const char *working_directory, char path[PATH_MAX]) {
    struct string_buffer text = string_in(path, PATH_MAX);
    const char *rest = item->start;
    if (*rest != '/' && (is_agent(item) || item->name == item->start)) {
        string_add_bytes(&text, agent_path, (size_t)(preload.agent_name - agent_path));
        rest = item->name;
    } else if (*rest != '/') {
        string_add(&text, working_directory);
        string_add(&text, "/");
    }
    string_add_bytes(&text, rest, (size_t)(item->end - rest));
    return !text.is_cut && path[0] == '/' && strpbrk(path, " :") == NULL &&
           preload.library_count < MAX_LIBRARIES &&
           sys_stat(path, &preload.libraries[preload.library_count]) == 0;
}

char *preload_init(const char *list, const char *library_path, const char *working_directory) {
    const char *last_slash = strrchr(library_path, '/');
    preload.agent_name = last_slash != NULL ? last_slash + 1 : library_path;
    struct string_buffer whole = STRING_IN(preload.whole_entry);
    struct string_buffer own = STRING_IN(preload.own_entry);
    string_add(&whole, PRELOAD_VARIABLE "=");
    const char *copied = list;
    bool has_all = preload_lists_agent(list);
    for (struct item item = {.end = list}; next_item(&item);) {
        char path[PATH_MAX];
        if (!is_agent(&item) && !string_starts_with(item.name, LIBRARY_PREFIX))
            continue;
        if (!find_library(&item, library_path, working_directory, path)) {
            has_all = false;
            continue;
        }
        string_add(&own, preload.library_count++ == 0 ? PRELOAD_VARIABLE "=" : ":");
        string_add(&own, path);
        if (*item.start != '/' && item.name != item.start) {
            string_add_bytes(&whole, copied, (size_t)(item.start - copied));
            string_add(&whole, path);
            copied = item.end;
        }
    }
    if (!has_all || own.is_cut)
        preload.own_entry[0] = '\0';
    if (copied == list)
        return NULL;
    string_add(&whole, copied);
    return whole.is_cut ? NULL : preload.whole_entry;
}

/* After a chroot, the path may lead to another file. */
static bool is_reachable(const struct item *item, const struct stat *library) {
    char path[PATH_MAX];
    struct stat status = {0};
    struct string_buffer text = STRING_IN(path);
    string_add_bytes(&text, item->start, (size_t)(item->end - item->start));
    return SYS(SYS_faccessat, AT_FDCWD, path, R_OK) == 0 && sys_stat(path, &status) == 0 &&
           status.st_dev == library->st_dev && status.st_ino == library->st_ino;
}

char *preload_entry_if_reachable(void) {
    if (preload.own_entry[0] == '\0' || SYS(SYS_geteuid) != SYS(SYS_getuid) ||
        SYS(SYS_getegid) != SYS(SYS_getgid))
        return NULL;
    const struct stat *library = preload.libraries;
    for (struct item item = {.end = preload.own_entry + sizeof PRELOAD_VARIABLE}; next_item(&item);)
        if (!is_reachable(&item, library++))
            return NULL;
    return preload.own_entry;
}
