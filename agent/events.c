#include "agent/events.h"

#include <sys/auxv.h>

#include "agent/base/notes.h"
#include "agent/runtimes/runtime.h"
#include "agent/sources/perf_event.h"

/* The table of sources. */
static source_opener *const openers[] = {
    [EVENT_CPU] = cpu_source_open,          [EVENT_WALL] = wall_source_open,
    [EVENT_SOFTWARE] = counter_source_open, [EVENT_HARDWARE] = counter_source_open,
    [EVENT_ALLOC] = heap_source_open,       [EVENT_LOCK] = lock_source_open,
};

struct events events;

static bool open_event(const struct event_settings *settings, const struct perf_machine *machine,
                       char message[SETTINGS_MESSAGE_SIZE]) {
    struct open_event *event = &events.by_id[events.count];
    *event = (struct open_event){.id = events.count, .settings = *settings};
    event->description = (struct writer_event){
        .name = event->settings.event.name,
        .requested_hz = settings->period == 0 ? settings->hz : 0,
        .unwind = settings->unwind,
    };
    if (!openers[settings->event.kind](event, machine, message))
        return false;
    events.interrupt_calls |= event->interrupts_calls;
    events.charge_sleepers |= event->charges_sleepers;
    events.write_before_waits |= event->writes_before_waits;
    recording.process.events[event->id] = event->description;
    recording.process.event_count = ++events.count;
    return true;
}

static void open_cpu_instead(const struct settings *settings, const struct perf_machine *machine,
                             char message[SETTINGS_MESSAGE_SIZE]) {
    NOTE_WARNING(message, " Sampling CPU time in the default way instead.");
    struct event_settings cpu = settings_for_event(settings, &event_cpu);
    cpu.kernel_frames = false;
    open_event(&cpu, machine, message);
}

/* A timer that follows real time wakes the threads that sleep outside the wrappers. */
static void warn_of_wake_ups(void) {
    bool wakes_sleepers = false;
    FOR_EACH_EVENT(event) {
        wakes_sleepers |= event->description.clock == FORMAT_CLOCK_HRTIMER;
    }
    FOR_EACH_EVENT(event) {
        if (wakes_sleepers && event->settings.event.only_in_kernel)
            NOTE_WARNING("The ", event->description.name,
                         " profile includes the times that the timer "
                         "for wall or hrtimer woke a sleeping thread. Record it without those for "
                         "the program's own count.");
    }
}

static void warn_of_runtime(void) {
    const char *obstacle = runtime_find_obstacle(getauxval(AT_ENTRY));
    events.are_thwarted = obstacle != NULL;
    if (obstacle != NULL)
        NOTE_WARNING(obstacle);
}

void events_open(const struct settings *settings, const struct seccomp_probe *probe) {
    struct perf_machine machine = perf_machine_real(probe);
    for (size_t i = 0; i < settings->event_count; i++) {
        struct event_settings wanted = settings_for_event(settings, &settings->events[i]);
        char message[SETTINGS_MESSAGE_SIZE];
        if (open_event(&wanted, &machine, message))
            continue;
        if (events.count == 0 && i + 1 == settings->event_count)
            open_cpu_instead(settings, &machine, message);
        else
            NOTE_WARNING(message, " The recording goes on without it.");
    }
    warn_of_wake_ups();
    warn_of_runtime();
}

/* A second event would see the kernel's delay as the program's. */
void events_defer_perf(void) {
    perf_event_is_deferred = events.count == 1 && events.by_id[0].can_start_on_timer;
}

void events_begin_image(void) {
    FOR_EACH_EVENT(event) {
        if (event->source->begin_image != NULL)
            event->source->begin_image(event);
    }
}

void events_begin_process(bool leaves_out_past) {
    FOR_EACH_EVENT(event) {
        if (event->source->begin_process != NULL)
            event->source->begin_process(event, leaves_out_past);
    }
}
