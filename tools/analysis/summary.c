#include "tools/analysis/summary.h"

#include <stdlib.h>

#include "tools/analysis/charges.h"
#include "tools/analysis/missing_time.h"
#include "tools/base/text.h"
#include "tools/profile/event_list.h"

/* A restarted container has the same pids again. */
static uint64_t pid_space(const struct profile_process *process) {
    return (uintptr_t)process->host + process->run;
}

static bool started_before(const struct profile_process *process,
                           const struct profile_process *other) {
    return other == NULL || other->start_real_ns == 0 ||
           (process->start_real_ns != 0 && process->start_real_ns < other->start_real_ns);
}

static void note_process(struct map *pids, const struct profile *profile, size_t index) {
    const struct profile_process *process = &profile->processes.items[index];
    map_set(pids, profile->is_folded ? index : process->pid, pid_space(process), 0);
}

/* A main thread goes on after an exec, and then is not new. */
static bool is_new_thread(struct map *main_threads, const struct profile *profile,
                          const struct profile_thread *thread) {
    const struct profile_process *process = &profile->processes.items[thread->process];
    if (thread->serial == 0 || thread->tid != process->pid || profile->is_folded) {
        return thread->serial != 0;
    }
    size_t known = main_threads->count;
    map_set(main_threads, process->pid, pid_space(process), 0);
    return main_threads->count > known;
}

static void add_processes(struct summary *summary, const struct profile *profile) {
    struct map pids = {0};
    struct map runs = {0};
    for (size_t index = 0; index < profile->processes.count; index++) {
        const struct profile_process *process = &profile->processes.items[index];
        if (process->left_out) {
            continue;
        }
        if (started_before(process, summary->first_process)) {
            summary->first_process = process;
        }
        if ((process->flags & FORMAT_PROCESS_HARDWARE_EVENT) &&
            (!summary->is_hardware_event || process->precise_ip < summary->precise_ip)) {
            summary->is_hardware_event = true;
            summary->precise_ip = process->precise_ip;
        }
        summary->kernel_is_estimate |= (process->flags & FORMAT_PROCESS_KERNEL_IS_ESTIMATE) != 0;
        summary->interval_adapts |= (process->flags & FORMAT_PROCESS_INTERVAL_ADAPTS) != 0;
        summary->lacks_ready |= profile->event_type.includes_sleep &&
                                process->first_event != NULL &&
                                !(process->flags & FORMAT_PROCESS_TELLS_READY);
        summary->images++;
        summary->unfinished_images += process->unfinished;
        summary->lacks_pieces |= process->goes_on || process->epochs_read < process->epochs_begun;
        summary->has_repeats |= process->epochs_read > process->epochs_begun;
        note_process(&pids, profile, index);
        map_set(&runs, process->run, 0, 0);
    }
    summary->processes = pids.count;
    summary->runs = runs.count;
    map_free(&pids);
    map_free(&runs);
    if (summary->first_process != NULL) {
        summary->clock = summary->first_process->clock;
        summary->requested_hz = summary->first_process->requested_hz;
    }
}

static void add_threads(struct summary *summary, const struct profile *profile) {
    uint64_t samples_by_clock[COUNT_OF(summary->threads_by_clock)] = {0};
    uint64_t most_samples = 0;
    struct map main_threads = {0};
    for (size_t index = 0; index < profile->threads.count; index++) {
        const struct profile_thread *thread = &profile->threads.items[index];
        const struct profile_process *process = &profile->processes.items[thread->process];
        if (process->left_out) {
            continue;
        }
        summary->recorded_samples += thread->samples;
        summary->recorded_total += thread->weight;
        summary->recorded_amount += thread->recorded_weight;
        summary->samples_of_all_events += thread->samples_of_all_events;
        summary->cpu_ns += thread->cpu_ns;
        summary->handler_ns += thread->handler_ns;
        summary->lost_samples += thread->lost_samples;
        summary->throttles += thread->throttles;
        bool is_new = is_new_thread(&main_threads, profile, thread);
        summary->threads += is_new;
        if (thread->serial != 0 && thread->clock < COUNT_OF(samples_by_clock)) {
            summary->threads_by_clock[thread->clock] += is_new;
            samples_by_clock[thread->clock] += thread->samples;
        }
        if (thread->samples > most_samples || summary->period == 0) {
            most_samples = thread->samples;
            summary->period = thread->recorded_period;
        }
    }
    map_free(&main_threads);
    for (uint64_t clock = 0, most = 0; clock < COUNT_OF(samples_by_clock); clock++) {
        uint64_t uses = summary->recorded_samples > 0 ? samples_by_clock[clock]
                                                      : summary->threads_by_clock[clock];
        if (uses > most) {
            most = uses;
            summary->clock = clock;
        }
    }
}

static double achieved_hz(const struct summary *summary, const struct profile *profile) {
    uint64_t ns = summary->cpu_ns;
    if (profile->recorded_unit->is_time && (ns == 0 || profile->event_type.includes_sleep)) {
        ns = summary->recorded_amount;
    }
    return ns > 0 ? (double)summary->recorded_samples * UNITS_NS_PER_SECOND / (double)ns : 0;
}

static void add_samples(struct summary *summary, const struct profile *profile, bool is_named) {
    uint64_t *unnamed = memory_zeroed(profile->modules.count, sizeof(*unnamed));
    struct charge *charges = charges_find(profile);
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        const struct profile_location *leaf = profile_stack_location(profile, sample->stack);
        uint8_t stop = profile->stacks.items[sample->stack].stop;
        bool in_kernel = profile->modules.items[leaf->module].kind == PROFILE_MODULE_KERNEL;
        profile_estimate_add(&summary->estimate, &sample->estimate);
        summary->samples_by_stop[stop] += sample->count;
        summary->truncated_stacks += stop != FORMAT_STOP_COMPLETE ? sample->count : 0;
        summary->weight_by_mark[in_kernel ? PROFILE_MARK_KERNEL : leaf->mark] += sample->weight;
        struct charge charge = charges[sample->stack];
        const struct profile_location *charged = profile_stack_location(profile, charge.stack);
        if (is_named && !profile->functions.items[charged->frames[charge.frame].function].named) {
            summary->unnamed_weight += sample->weight;
            unnamed[charged->module] += sample->weight;
            if (unnamed[charged->module] > unnamed[summary->most_unnamed_module]) {
                summary->most_unnamed_module = charged->module;
            }
        }
    }
    free(charges);
    free(unnamed);
}

/* Returns the first process that has a sample, or NULL. */
static const struct profile_process *count_kept(struct summary *summary,
                                                const struct profile *profile) {
    bool *is_counted = memory_zeroed(profile->threads.count, sizeof(*is_counted));
    const struct profile_process *first = NULL;
    struct map pids = {0};
    struct map main_threads = {0};
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        if (!is_counted[sample->thread]) {
            const struct profile_thread *thread = &profile->threads.items[sample->thread];
            const struct profile_process *process = profile_sample_process(profile, sample);
            is_counted[sample->thread] = true;
            summary->kept_threads += is_new_thread(&main_threads, profile, thread);
            note_process(&pids, profile, thread->process);
            first = started_before(process, first) ? process : first;
        }
    }
    summary->kept_processes = pids.count;
    map_free(&main_threads);
    map_free(&pids);
    free(is_counted);
    return first;
}

/* A launcher such as pg_ctl or make comes first, but others do the work. CPU time tells that for
 * every event, whereas by wall time the idlest would win. NULL if none has any. */
static const char *find_busiest_program(const struct profile *profile) {
    bool *is_counted = memory_zeroed(profile->threads.count, sizeof(*is_counted));
    uint64_t *cpu_ns = memory_zeroed(profile->processes.count, sizeof(*cpu_ns));
    struct map programs = {0};
    const char *busiest = NULL;
    uint64_t most_ns = 0;
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        const struct profile_thread *thread = &profile->threads.items[sample->thread];
        if (is_counted[sample->thread]) {
            continue;
        }
        is_counted[sample->thread] = true;
        const char *name = profile->processes.items[thread->process].name;
        uint64_t *sum_ns = &cpu_ns[map_intern(&programs, (uintptr_t)name, 0, programs.count)];
        *sum_ns += thread->cpu_ns;
        if (*sum_ns > most_ns) {
            most_ns = *sum_ns;
            busiest = name;
        }
    }
    map_free(&programs);
    free(cpu_ns);
    free(is_counted);
    return busiest;
}

static void add_kept(struct summary *summary, const struct profile *profile) {
    const struct profile_process *first = NULL;
    if (profile->is_filtered) {
        first = count_kept(summary, profile);
    } else {
        summary->kept_threads = summary->threads;
        summary->kept_processes = summary->processes;
    }
    first = first != NULL ? first : summary->first_process;
    summary->first_kept = first;
    const char *busiest = find_busiest_program(profile);
    summary->program = busiest != NULL ? busiest : first != NULL ? first->name : "[unknown]";
}

static void add_missing_time(struct summary *summary, const struct profile *profile) {
    if (summary->lacks_pieces || summary->has_repeats || profile->damaged_bytes > 0 ||
        profile->lost_chunks > 0) {
        return;
    }
    struct missing_time missing = missing_time_find(profile);
    summary->missing_cpu_ns = missing.may_be_in_other_files ? 0 : missing.cpu_ns;
    summary->other_files_cpu_ns = missing.may_be_in_other_files ? missing.cpu_ns : 0;
}

void summary_build(struct summary *summary, const struct profile *profile, bool is_named) {
    *summary = (struct summary){0};
    add_processes(summary, profile);
    add_threads(summary, profile);
    add_missing_time(summary, profile);
    add_kept(summary, profile);
    add_samples(summary, profile, is_named);
    summary->throttling = throttling_sum(profile);
    summary->achieved_hz = achieved_hz(summary, profile);
    summary_add_findings(summary, profile);
}

void summary_free(struct summary *summary) {
    for (size_t index = 0; index < summary->findings.count; index++) {
        free(summary->findings.items[index].text);
    }
    free(summary->findings.items);
    free(summary->none_is_live);
}

static char *describe_part(size_t kept, size_t all) {
    return kept == all ? memory_copy_string(units_count(all).text)
                       : memory_format("%s of %s", units_count(kept).text, units_count(all).text);
}

char *summary_counts(const struct summary *summary, const struct profile *profile,
                     const char *separator) {
    if (profile->imported_from != NULL && summary->first_process != NULL &&
        summary->first_process->pid == 0) {
        /* The file does not say how many threads there were. */
        return memory_format("%s sample%s", units_count(profile->sample_count).text,
                             text_plural(profile->sample_count));
    }
    char *threads = describe_part(summary->kept_threads, summary->threads);
    char *processes = describe_part(summary->kept_processes, summary->processes);
    /* The time from an unlock until a waiter wakes is a sample too, but no further hold. */
    char *samples = profile->event_type.view == EVENT_VIEW_HOLDERS
                        ? memory_copy_string("")
                        : memory_format("%s sample%s%s", units_count(profile->sample_count).text,
                                        text_plural(profile->sample_count), separator);
    char *text = memory_format("%s%s thread%s%s%s process%s", samples, threads,
                               text_plural(summary->threads), separator, processes,
                               summary->processes == 1 ? "" : "es");
    free(samples);
    free(threads);
    free(processes);
    return text;
}

struct units_text summary_weight(const struct profile *profile, uint64_t weight) {
    return profile->unit->format(weight);
}

struct units_text summary_period(const struct summary *summary, const struct profile *profile) {
    return profile->recorded_unit->format(summary->period);
}

char *summary_other_events(const struct profile *profile) {
    if (profile->events.count < 2) {
        return NULL;
    }
    char *names = event_list_join(&profile->events, profile->event);
    char *text = memory_format("Also recorded: %s. Choose with --event.", names);
    free(names);
    return text;
}

const char *summary_measure(const struct profile *profile) {
    return profile->event_type.measure;
}
