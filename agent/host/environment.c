#include "agent/host/environment.h"

#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "agent/base/installed.h"
#include "agent/base/sys.h"
#include "agent/runtimes/runtime.h"
#include "agent/shared/string_buffer.h"

#define PRELOAD_VARIABLE "LD_PRELOAD"
#define SETTING_PREFIX "XAGENT_"

enum { SESSION_IDENTITY_FIELDS = 2, SETTINGS_TEXT_SIZE = 2 * PATH_MAX };

static struct {
    const char *library_name;
    char *settings[ENVIRONMENT_MAX_SETTINGS];
    size_t setting_count;
    char session_entry[SESSION_TEXT_SIZE];
    char preload_entry[2 * PATH_MAX];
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

static bool is_separator(char character) {
    return character == ' ' || character == ':' || character == '\0';
}

/* Finds the agent's item in a value of LD_PRELOAD. Returns its length, or 0. */
static size_t find_agent_item(const char *list, const char **item) {
    size_t name_length = strlen(published.library_name);
    for (*item = list; list != NULL; list++) {
        if (!is_separator(*list))
            continue;
        size_t length = (size_t)(list - *item);
        if (length >= name_length &&
            memcmp(list - name_length, published.library_name, name_length) == 0)
            return length;
        if (*list == '\0')
            break;
        *item = list + 1;
    }
    return 0;
}

bool environment_preloads_agent(char *const *environment) {
    const char *item;
    return find_agent_item(environment_get(environment, PRELOAD_VARIABLE), &item) > 0;
}

/* The loader splits the list at spaces and colons, so a path with one must stay relative. */
static void make_preload_absolute(const char *library_path) {
    const char *list = environment_get(environ, PRELOAD_VARIABLE);
    const char *item;
    size_t length = find_agent_item(list, &item);
    if (length == 0 || item[0] == '/' || memchr(item, '/', length) == NULL ||
        library_path[0] != '/' || strpbrk(library_path, " :") != NULL)
        return;
    struct string_buffer text = STRING_IN(published.preload_entry);
    string_add(&text, PRELOAD_VARIABLE "=");
    string_add_bytes(&text, list, (size_t)(item - list));
    string_add(&text, library_path);
    string_add(&text, item + length);
    if (!text.is_cut)
        environ[find(environ, PRELOAD_VARIABLE)] = published.preload_entry;
}

static void remember_settings(void) {
    size_t used = 0;
    for (size_t i = 0; environ != NULL && environ[i] != NULL; i++) {
        size_t size = string_starts_with(environ[i], SETTING_PREFIX) ? strlen(environ[i]) + 1 : 0;
        if (size == 0 || size > SETTINGS_TEXT_SIZE - used ||
            published.setting_count == ENVIRONMENT_MAX_SETTINGS)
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

void environment_publish(const struct session *session, const char *library_path) {
    const char *last_slash = strrchr(library_path, '/');
    published.library_name = last_slash != NULL ? last_slash + 1 : library_path;
    make_preload_absolute(library_path);
    remember_settings();
    environment_update(session);

    size_t count = count_entries(environ);
    size_t index = find(environ, SESSION_VARIABLE);
    if (index == count) {
        size_t vector_size = auxiliary_vector_size(environ + count + 1);
        char **larger = sys_map((count + 2) * sizeof *larger + vector_size);
        if (larger == NULL)
            return;
        if (vector_size > 0)
            memcpy(larger + count + 2, environ + count + 1, vector_size);
        if (count > 0)
            memcpy(larger, environ, count * sizeof *larger);
        take_slot_in_first_array(environ);
        environ = larger;
    }
    environ[index] = published.session_entry;
}

size_t environment_child_capacity(char *const *environment) {
    return count_entries(environment) + published.setting_count + 2;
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
