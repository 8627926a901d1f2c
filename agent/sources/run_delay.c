#include "agent/sources/run_delay.h"

#include "agent/base/notes.h"
#include "agent/base/private_descriptors.h"
#include "agent/recorder/recorder.h"
#include "agent/shared/string_buffer.h"

/* In a process with several threads, a reading takes some 60 µs. */
#define READING_INTERVAL_NS (20 * NS_PER_MS) /* of the whole process */
#define READING_BURST_NS (32 * READING_INTERVAL_NS)
#define THREAD_INTERVAL_NS (40 * NS_PER_MS)
#define LEAST_TO_EXPLAIN_NS NS_PER_MS
#define NEW_THREAD_CPU_NS NS_PER_MS

enum { TEXT_SIZE = 96, SHARING_ROUNDS = 3 };

static _Atomic int64_t readings_paid_ns;
static atomic_bool is_missing;

static void read_task_file(const struct sampler *sampler, const char *name, char text[TEXT_SIZE]) {
    char path[TEXT_SIZE];
    struct string_buffer buffer = STRING_IN(path);
    string_add(&buffer, "/proc/self/task/");
    string_add_number(&buffer, sampler->host->tid);
    string_add(&buffer, name);
    private_descriptors_read(path, text, TEXT_SIZE, track_is_alone());
}

/* Negative if it is unknown. The third number counts turns on a CPU, and is 0 if none are kept. */
static int64_t read_total_ns(const struct sampler *sampler) {
    char text[TEXT_SIZE] = "";
    if (!is_missing)
        read_task_file(sampler, "/schedstat", text);
    const char *rest = text;
    string_take_number(&rest); /* the CPU time */
    int64_t total_ns = (int64_t)string_take_number(&rest);
    if (string_take_number(&rest) > 0)
        return total_ns;
    NOTE_WARNING("The kernel's scheduler statistics (schedstat in /proc) could not be read, so the "
                 "wait for a CPU after a wake-up is counted as blocked, not as ready.");
    return -1;
}

bool run_delay_is_runnable(const struct sampler *sampler) {
    char text[TEXT_SIZE];
    read_task_file(sampler, "/stat", text);
    char state = '\0';
    for (const char *next = text; next[0] != '\0' && next[1] != '\0'; next++)
        if (next[0] == ')') /* the last one ends the thread's name */
            state = next[2];
    return state == 'R';
}

void run_delay_start(struct run_delay *delay, const struct sampler *sampler, int64_t cpu_ns) {
    bool is_new = !delay->has_begun && cpu_ns < NEW_THREAD_CPU_NS;
    *delay = (struct run_delay){.has_begun = true, .total_ns = is_new ? 0 : -1};
    if (!track_is_alone())
        return;
    is_missing = false;
    delay->total_ns = read_total_ns(sampler);
    is_missing = delay->total_ns < 0;
}

/* Each thread waits its turn, so that those which write often do not take all readings. */
static bool may_read(const struct run_delay *delay, int64_t now_ns, bool is_last) {
    int64_t turn_ns = MAX(THREAD_INTERVAL_NS, (int64_t)track_count * READING_INTERVAL_NS / 4);
    if (is_missing || (!is_last && now_ns - delay->read_at_ns < turn_ns))
        return false;
    int64_t paid_ns = MAX(readings_paid_ns, now_ns - READING_BURST_NS);
    if (paid_ns > now_ns)
        return false;
    readings_paid_ns = paid_ns + READING_INTERVAL_NS;
    return true;
}

static void take_reading(struct run_delay *delay, const struct sampler *sampler, int64_t now_ns) {
    int64_t total_ns = read_total_ns(sampler);
    if (total_ns >= 0 && delay->total_ns >= 0)
        delay->unplaced_ns += MAX(0, total_ns - delay->total_ns - delay->preempted_ns);
    delay->a_wake_up_ns = delay->unplaced_ns / delay->wake_ups;
    delay->total_ns = total_ns;
    delay->read_at_ns = now_ns;
    delay->preempted_ns = 0;
    delay->wake_ups = 0;
    delay->has_host_woken = false;
}

static bool is_blocked_entry(const struct buffer_entry *entry, const struct stream *stream) {
    return entry->event == stream->event && entry->state == FORMAT_STATE_OFF_CPU &&
           entry->detail_count == FORMAT_WAIT_DETAILS;
}

/* Outside the wrappers, the signal that took a sample woke the thread too. */
static int64_t wake_ups_of(struct buffer_entry *entry) {
    const uint64_t *details = buffer_entry_details(entry);
    return (int64_t)details[FORMAT_WAIT_COUNT] +
           (details[FORMAT_WAIT_FLAGS] != FORMAT_WAIT_IS_EXACT);
}

/* What the blocked entries would hold, if each wake-up took `share_ns`, or all of its wait. */
struct sharing {
    int64_t blocked_ns;
    int64_t taken_ns;
    int64_t open_wake_ups; /* those whose entries could give more */
    bool has_host_woken;
};

static struct sharing try_share(const struct stream *stream, int64_t share_ns) {
    struct buffer *buffer = stream->track->buffer;
    struct sharing sharing = {0};
    for (size_t offset = 0; offset < buffer->size;) {
        struct buffer_entry *entry = buffer_entry_at(buffer, offset);
        offset += buffer_entry_size(entry);
        int64_t wake_ups = is_blocked_entry(entry, stream) ? wake_ups_of(entry) : 0;
        if (wake_ups == 0)
            continue;
        int64_t weight_ns = (int64_t)entry->weight;
        sharing.has_host_woken |= buffer_entry_details(entry)[FORMAT_WAIT_COUNT] > 0;
        sharing.blocked_ns += weight_ns;
        sharing.taken_ns += MIN(weight_ns, wake_ups * share_ns);
        sharing.open_wake_ups += wake_ups * share_ns <= weight_ns ? wake_ups : 0;
    }
    return sharing;
}

/* What a short wait cannot give goes to the longer ones. */
static int64_t find_share_ns(const struct stream *stream, int64_t delay_ns) {
    int64_t share_ns = 0;
    for (int round = 0; round < SHARING_ROUNDS; round++) {
        struct sharing sharing = try_share(stream, share_ns);
        if (sharing.open_wake_ups > 0)
            share_ns += (delay_ns - sharing.taken_ns) / sharing.open_wake_ups;
    }
    return share_ns;
}

/* The wake-ups that the agent caused keep their share: without it, the thread would have slept. */
static void move_shares(struct stream *stream, int64_t share_ns) {
    struct buffer *buffer = stream->track->buffer;
    for (size_t offset = 0, end = buffer->size; offset < end;) {
        struct buffer_entry *entry = buffer_entry_at(buffer, offset);
        offset += buffer_entry_size(entry);
        if (!is_blocked_entry(entry, stream))
            continue;
        uint64_t *details = buffer_entry_details(entry);
        uint64_t count = details[FORMAT_WAIT_COUNT];
        uint64_t ready_ns = MIN(entry->weight, count * (uint64_t)share_ns);
        if (ready_ns > 0 && recorder_split(stream, entry, FORMAT_STATE_READY, ready_ns))
            details[FORMAT_WAIT_LONGEST] -= MIN(details[FORMAT_WAIT_LONGEST], ready_ns / count);
    }
}

void run_delay_settle(struct run_delay *delay, const struct sampler *sampler, int64_t now_ns,
                      bool is_last) {
    struct sharing all = try_share(sampler->stream, 0);
    delay->wake_ups += all.open_wake_ups;
    delay->has_host_woken |= all.has_host_woken;
    if (delay->has_host_woken && all.blocked_ns >= LEAST_TO_EXPLAIN_NS &&
        may_read(delay, now_ns, is_last))
        take_reading(delay, sampler, now_ns);
    int64_t delay_ns = is_last ? delay->unplaced_ns
                               : MIN(delay->unplaced_ns, all.open_wake_ups * delay->a_wake_up_ns);
    delay->unplaced_ns -= delay_ns;
    if (delay_ns > 0)
        move_shares(sampler->stream, find_share_ns(sampler->stream, delay_ns));
}
