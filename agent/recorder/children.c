#include "agent/recorder/children.h"

#include <sys/resource.h>

#include "agent/recorder/recording.h"
#include "agent/recorder/requests.h"
#include "agent/recorder/rotation.h"

static struct {
    int64_t reported_ns;
    uint64_t first_piece;
} children;

static int64_t timeval_ns(struct timeval time) {
    return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

static struct rusage usage_of_children(void) {
    struct rusage usage = {0};
    SYS(SYS_getrusage, RUSAGE_CHILDREN, &usage);
    return usage;
}

static int64_t charged_ns(struct rusage usage) {
    return timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime);
}

/* The kernel's count runs on across an exec, even one from before the recording. */
void children_begin_process(void) {
    children.reported_ns = charged_ns(usage_of_children());
    children.first_piece = rotation_piece();
}

/* A child that is paused for all its life writes nothing, and its idle parent may never notice. */
static bool may_have_paused(void) {
    const struct settings *settings = recording.settings;
    uint64_t run_ns = (uint64_t)sys_clock_ns(CLOCK_REALTIME) - recording.session->start_ns;
    return settings->paused || settings->delay_ns > 0 || requests_latest() != 0 ||
           (settings->duration_ns > 0 && run_ns >= settings->duration_ns);
}

void children_put(struct writer *writer) {
    struct rusage usage = usage_of_children();
    int64_t added_ns = charged_ns(usage) - children.reported_ns;
    if (added_ns <= 0)
        return;
    children.reported_ns += added_ns;
    requests_refresh();
    uint64_t flags =
        (session_has_file_per_process(recording.session) ? FORMAT_CHILDREN_HAVE_OWN_FILES : 0) |
        (may_have_paused() ? FORMAT_CHILDREN_MAY_HAVE_PAUSED : 0) |
        (recording.settings->leaves_own_environments ? FORMAT_CHILDREN_NO_FOLLOW : 0);
    const uint64_t numbers[] = {(uint64_t)added_ns, flags,
                                rotation_piece() - children.first_piece + 1,
                                (uint64_t)usage.ru_maxrss};
    writer_put_numbers(writer, FORMAT_RECORD_CHILDREN, numbers, COUNT_OF(numbers));
}
