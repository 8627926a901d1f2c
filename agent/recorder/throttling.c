#include "agent/recorder/throttling.h"

#include <string.h>

#include "agent/base/private_descriptors.h"
#include "agent/base/sys.h"
#include "agent/recorder/track.h"
#include "agent/shared/string_buffer.h"

enum { PATH_SIZE = 512, STAT_SIZE = 1024, GROUPS_SIZE = 4096 };

struct reading {
    int64_t time_ns;
    uint64_t periods;
    uint64_t throttled_periods;
    uint64_t throttled_ns;
};

static struct {
    char path[PATH_SIZE]; /* of its cpu.stat; empty if there is none */
    uint64_t id;
    struct reading last;
} group;

/* What follows the first `key` in the text, or NULL. */
static const char *after(const char *text, const char *key) {
    for (; *text != '\0'; text++)
        if (string_starts_with(text, key))
            return text + strlen(key);
    return NULL;
}

static uint64_t number_after(const char *text, const char *key) {
    const char *number = after(text, key);
    return number != NULL ? string_take_number(&number) : 0;
}

/* Version 1 gives the time in ns, and version 2 in µs. */
static struct reading read_group(void) {
    char text[STAT_SIZE];
    private_descriptors_read(group.path, text, sizeof text, track_is_alone());
    return (struct reading){
        .time_ns = sys_monotonic_ns(),
        .periods = number_after(text, "nr_periods "),
        .throttled_periods = number_after(text, "nr_throttled "),
        .throttled_ns = number_after(text, "\nthrottled_time ") +
                        number_after(text, "\nthrottled_usec ") * NS_PER_US,
    };
}

/* Without one, the quota reads "max" or -1. */
static bool has_limit(struct string_buffer folder, const char *limit_file) {
    char text[STAT_SIZE];
    string_add(&folder, limit_file);
    private_descriptors_read(folder.bytes, text, sizeof text, track_is_alone());
    const char *quota = text;
    return !folder.is_cut && string_take_number(&quota) > 0;
}

/* The limit may be an ancestor's. A container may also see its own group at the mount's root. */
static bool search(const char *mount, const char *name, const char *limit_file) {
    size_t length = 0;
    while (name[length] != '\0' && name[length] != '\n')
        length++;
    for (size_t end = length + 1; end-- > 0;) {
        if (end < length && name[end] != '/')
            continue;
        struct string_buffer path = STRING_IN(group.path);
        string_add(&path, mount);
        string_add_bytes(&path, name, end);
        if (!has_limit(path, limit_file))
            continue;
        string_add(&path, "/cpu.stat");
        struct stat status = {0};
        bool exists = sys_stat(group.path, &status) == 0;
        group.id = status.st_ino;
        return exists;
    }
    return false;
}

void throttling_find_group(void) {
    char groups[GROUPS_SIZE] = "\n";
    private_descriptors_read("/proc/self/cgroup", groups + 1, sizeof groups - 1, track_is_alone());
    const char *in_first = after(groups, ":cpu,cpuacct:");
    in_first = in_first != NULL ? in_first : after(groups, ":cpuacct,cpu:");
    in_first = in_first != NULL ? in_first : after(groups, ":cpu:");
    const char *in_second = after(groups, "\n0::");
    if (!(in_first != NULL && search("/sys/fs/cgroup/cpu", in_first, "/cpu.cfs_quota_us")) &&
        !(in_second != NULL && search("/sys/fs/cgroup", in_second, "/cpu.max")))
        group.path[0] = '\0';
}

void throttling_begin(void) {
    if (group.path[0] != '\0')
        group.last = read_group();
}

void throttling_put(struct writer *writer) {
    if (group.path[0] == '\0')
        return;
    struct reading now = read_group();
    struct reading last = group.last;
    if (now.throttled_periods <= last.throttled_periods)
        return;
    group.last = now;
    const uint64_t numbers[] = {recording_time_us(now.time_ns),
                                recording_time_us(last.time_ns),
                                group.id,
                                now.periods - last.periods,
                                now.throttled_periods - last.throttled_periods,
                                now.throttled_ns - last.throttled_ns};
    writer_put_numbers(writer, FORMAT_RECORD_THROTTLING, numbers, COUNT_OF(numbers));
}
