/* The source of lock profiles. Its samples come from the hooks, by way of lock_calls.c. */
#include "agent/code/modules.h"
#include "agent/shared/hooks_library.h"
#include "agent/sources/lock/samples.h"

/* Only the library with the hooks has this. It notes what may keep calls from them. */
__attribute__((weak, visibility("hidden"))) void lock_hooks_check(void);

static void begin_image(const struct open_event *event) {
    lock_event_id = event->id;
    contention_begin_process();
}

static long attach(struct sampler *sampler) {
    (void)sampler;
    return 0;
}

static void detach(struct sampler *sampler) {
    (void)sampler;
}

static bool on_signal(struct sampler *sampler, const struct interrupt *interrupt) {
    (void)sampler, (void)interrupt;
    return false;
}

static void collect(struct sampler *sampler, int64_t now_ns, enum collect_reason reason) {
    struct lock_sampler *own = (struct lock_sampler *)sampler;
    if (reason == COLLECT_THREAD_END)
        lock_samples_drop_wait(own);
    lock_samples_collect(own, now_ns, reason == COLLECT_THREAD_END);
}

static bool is_overdue(const struct sampler *sampler, int64_t now_ns) {
    (void)now_ns;
    for (size_t i = 0; i < SAMPLED_HOLD_COUNT; i++)
        if (((const struct lock_sampler *)sampler)->holds[i].added_ns > 0)
            return true;
    return false;
}

/* Waits that timed out leave a debt for a holder that may never be seen to let go. */
static void collect_debt(struct stream *stream, struct contention *contention, int64_t now_ns) {
    if (contention->balance == 0 || contention_has_waiters(contention))
        return;
    uint64_t debt_ns = contention_take_debt(contention, now_ns);
    if (debt_ns > 0)
        lock_samples_take_unwalked(
            stream, NULL,
            &(struct lock_sample){FORMAT_LOCK_HOLDER, contention_kind(contention), contention->lock,
                                  now_ns, debt_ns, .weight = debt_ns});
}

static void collect_process(const struct open_event *event, struct stream *stream, int64_t now_ns,
                            uint64_t cpu_ns, bool is_last) {
    (void)event, (void)cpu_ns;
    for (size_t i = 0; is_last && i < COUNT_OF(contention_table); i++) {
        collect_debt(stream, &contention_table[i].entries[0], now_ns);
        collect_debt(stream, &contention_table[i].entries[1], now_ns);
    }
}

static const struct source lock_source = {
    .sampler_size = sizeof(struct lock_sampler),
    .begin_image = begin_image,
    .attach = attach,
    .detach = detach,
    .on_signal = on_signal,
    .collect = collect,
    .collect_process = collect_process,
    .is_overdue = is_overdue,
};

bool lock_source_open(struct open_event *event, const struct perf_machine *machine,
                      char message[SETTINGS_MESSAGE_SIZE]) {
    (void)machine;
    if (lock_hooks_check == NULL) {
        hooks_library_advice("lock", modules_agent_path(), message);
        return false;
    }
    lock_hooks_check();
    event->source = &lock_source;
    event->description.unit = FORMAT_UNIT_NANOSECONDS;
    event->description.requested_hz = 0;
    event->description.has_details = true;
    return true;
}
