#include "agent/host/environment.h"

#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "agent/base/installed.h"
#include "agent/base/sys.h"
#include "agent/host/preload.h"
#include "agent/runtimes/runtime.h"
#include "agent/shared/string_buffer.h"

#define SETTING_PREFIX "XAGENT_"
#define SANITIZER_VARIABLE "ASAN_OPTIONS"
/* What follows it was added to the environment that the host made for this program. */
#define ADDITIONS_VARIABLE SETTING_PREFIX "ADDED"

enum { SESSION_IDENTITY_FIELDS = 2, SETTINGS_TEXT_SIZE = 2 * PATH_MAX };
enum { MAX_OTHER_ADDITIONS = 4 }; /* the session, and those of environment_for_followed_child */

static struct {
    char *settings[ENVIRONMENT_MAX_SETTINGS];
    size_t setting_count;
    char session_entry[SESSION_TEXT_SIZE];
    char settings_text[SETTINGS_TEXT_SIZE]; /* a copy, as some hosts write their title over it */
} published;

static size_t count_entries(char *const *environment) {
    size_t count = 0;
    while (environment != NULL && environment[count] != NULL)
        count++;
    return count;
}

/* `name` may be a whole entry. Returns the index of the final NULL if it is not there. */
static size_t find(char *const *environment, const char *name) {
    size_t index = 0;
    for (; environment != NULL && environment[index] != NULL; index++) {
        const char *entry = environment[index];
        size_t same = 0;
        while (entry[same] == name[same] && name[same] != '\0' && name[same] != '=')
            same++;
        if (entry[same] == '=' && (name[same] == '\0' || name[same] == '='))
            break;
    }
    return index;
}

const char *environment_get(char *const *environment, const char *name) {
    const char *entry = environment != NULL ? environment[find(environment, name)] : NULL;
    return entry != NULL ? entry + strlen(name) + 1 : NULL;
}

bool environment_preloads_agent(char *const *environment) {
    return preload_lists_agent(environment_get(environment, PRELOAD_VARIABLE));
}

static bool concerns_agent(const char *entry) {
    return string_starts_with(entry, SETTING_PREFIX) ||
           string_starts_with(entry, PRELOAD_VARIABLE "=") ||
           string_starts_with(entry, SANITIZER_VARIABLE "=");
}

bool environment_is_unaware(char *const *environment) {
    for (size_t i = 0; environment != NULL && environment[i] != NULL; i++)
        if (concerns_agent(environment[i]))
            return false;
    return true;
}

static void remember_settings(void) {
    size_t used = 0;
    for (size_t i = 0; environ != NULL && environ[i] != NULL; i++) {
        size_t size = string_starts_with(environ[i], SETTING_PREFIX) ? strlen(environ[i]) + 1 : 0;
        if (size == 0 || string_starts_with(environ[i], ADDITIONS_VARIABLE "=") ||
            string_starts_with(environ[i], SESSION_VARIABLE "=") ||
            size > SETTINGS_TEXT_SIZE - used || published.setting_count == ENVIRONMENT_MAX_SETTINGS)
            continue;
        published.settings[published.setting_count++] =
            memcpy(published.settings_text + used, environ[i], size);
        used += size;
    }
}

void environment_update(const struct session *session) {
    /* After a raw exec nobody knows how much was recorded, and nothing must count twice. */
    struct session_handover all_of_it = {agent_pid(), INT64_MAX, INT64_MAX};
    session_format(session, &all_of_it, published.session_entry);
}

/* For a runtime that reads only the first array, which cannot grow. The session takes the place of
 * an entry that it makes needless, or of the shell's "_". */
static void take_slot_in_first_array(char **first) {
    if (first == NULL || !runtime_at(getauxval(AT_ENTRY))->ignores_environ)
        return;
    size_t index = find(first, SETTING_PREFIX "OUTPUT");
    if (first[index] == NULL)
        index = find(first, "_");
    if (first[index] != NULL)
        first[index] = published.session_entry;
}

/* Some programs look for it after the end of main's third argument. 0 if it is not there. */
static size_t auxiliary_vector_size(const void *after_environment) {
    const size_t largest = 64 * sizeof(Elf64_auxv_t);
    const Elf64_auxv_t *entries = after_environment;
    uintptr_t room = getauxval(AT_RANDOM) - (uintptr_t)entries; /* those bytes lie just above */
    size_t count = 0;
    while (room <= largest && (count + 1) * sizeof *entries <= room)
        if (entries[count++].a_type == AT_NULL)
            return count * sizeof *entries;
    return 0;
}

/* A copy of the first `kept` entries of `environ`, in an array of `count` entries. */
static char **resized_environ(size_t kept, size_t count) {
    char **after = environ + count_entries(environ) + 1;
    size_t vector_size = auxiliary_vector_size(after);
    char **resized = sys_map((count + 1) * sizeof *resized + vector_size);
    if (resized != NULL) {
        memcpy(resized, environ, kept * sizeof *resized);
        memcpy(resized + count + 1, after, vector_size);
    }
    return resized;
}

/* The program sees the very environment that its parent made for it. */
static void hide_additions(void) {
    size_t first = find(environ, ADDITIONS_VARIABLE);
    size_t count = count_entries(environ);
    for (size_t i = first; i < count; i++)
        if (!concerns_agent(environ[i]))
            return;
    char **original = first < count ? resized_environ(first, first) : NULL;
    if (original != NULL)
        environ = original;
}

void environment_publish(const struct session *session, const char *library_path,
                         const char *working_directory) {
    char *preload_entry =
        preload_init(environment_get(environ, PRELOAD_VARIABLE), library_path, working_directory);
    if (preload_entry != NULL)
        environ[find(environ, PRELOAD_VARIABLE)] = preload_entry;
    remember_settings();
    environment_update(session);

    size_t count = count_entries(environ);
    size_t index = find(environ, SESSION_VARIABLE);
    if (index == count) {
        char **larger = resized_environ(count, count + 1);
        if (larger == NULL)
            return;
        take_slot_in_first_array(environ);
        environ = larger;
    }
    environ[index] = published.session_entry;
    hide_additions();
}

size_t environment_child_capacity(char *const *environment) {
    return count_entries(environment) + published.setting_count + MAX_OTHER_ADDITIONS + 1;
}

/* An `xagent record` among the descendants passes on a session of its own. */
static bool is_same_session(const char *entry, const char *other) {
    int fields = 0;
    for (; *entry == *other && *entry != '\0' && fields < SESSION_IDENTITY_FIELDS; entry++, other++)
        fields += *entry == ',';
    return fields == SESSION_IDENTITY_FIELDS;
}

void environment_for_child(char *const *environment, char *session_entry, char **copy) {
    size_t count = count_entries(environment);
    memcpy(copy, environment, (count + 1) * sizeof *copy);
    size_t index = find(copy, SESSION_VARIABLE);
    if (index < count) {
        if (is_same_session(copy[index], session_entry))
            copy[index] = session_entry;
        return;
    }
    copy[count++] = session_entry;
    copy[count] = NULL;
    for (size_t i = 0; i < published.setting_count; i++) {
        if (find(copy, published.settings[i]) < count)
            continue;
        copy[count++] = published.settings[i];
        copy[count] = NULL;
    }
}

void environment_for_followed_child(char *const *environment, char *session_entry,
                                    char *preload_entry, char **copy) {
    size_t count = count_entries(environment);
    for (size_t i = 0; i < count; i++)
        copy[i] = environment[i];
    copy[count++] = (char *)ADDITIONS_VARIABLE "=1";
    copy[count++] = preload_entry;
    /* Else AddressSanitizer may refuse to run after a preloaded library. */
    copy[count++] = (char *)SANITIZER_VARIABLE "=verify_asan_link_order=0";
    copy[count++] = session_entry;
    memcpy(copy + count, published.settings, published.setting_count * sizeof *copy);
    copy[count + published.setting_count] = NULL;
}
