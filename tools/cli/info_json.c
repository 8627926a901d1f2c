#include "tools/cli/heading.h"
#include "tools/cli/info.h"
#include "tools/cli/stuck.h"

static void write_stop_reasons(struct json *json, const struct summary *summary) {
    uint64_t other = summary->truncated_stacks + summary->samples_by_stop[FORMAT_STOP_COMPLETE];
    json_begin_object(json, "stop_reasons");
    for (enum format_stop stop = 0; stop < FORMAT_FIRST_STACK; stop++) {
        bool is_known = stop <= FORMAT_STOP_BRANCH_DEPTH || stop == FORMAT_STOP_DAMAGED;
        if (is_known) {
            json_unsigned(json, summary_stop_name(stop), summary->samples_by_stop[stop]);
            other -= summary->samples_by_stop[stop];
        }
    }
    json_unsigned(json, "other", other);
    json_end_object(json);
}

static void write_processes(struct json *json, const struct profile *profile) {
    json_begin_array(json, "process_list");
    for (size_t index = 0; index < profile->processes.count; index++) {
        const struct profile_process *process = &profile->processes.items[index];
        if (process->left_out) {
            continue;
        }
        json_begin_object(json, NULL);
        json_string(json, "name", process->name);
        if (process->command != NULL) {
            json_string(json, "command", process->command);
        }
        json_unsigned(json, "pid", process->pid);
        json_unsigned(json, "parent_pid", process->parent_pid);
        json_string(json, "clock", profile_clock_name(process->clock));
        json_bool(json, "ended", !process->unfinished);
        if (process->runtime.version != NULL) {
            json_begin_object(json, "python");
            json_string(json, "version", process->runtime.version);
            json_bool(json, "frames_read", process->runtime.status == FORMAT_RUNTIME_IS_READ);
            json_unsigned(json, "torn_samples", process->runtime.torn_samples);
            json_end_object(json);
        }
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_threads(struct json *json, const struct profile *profile) {
    json_begin_array(json, "thread_list");
    for (size_t index = 0; index < profile->threads.count; index++) {
        const struct profile_thread *thread = &profile->threads.items[index];
        const struct profile_process *process = &profile->processes.items[thread->process];
        if (thread->serial == 0 || process->left_out) {
            continue;
        }
        json_begin_object(json, NULL);
        json_string(json, "name", thread->name);
        json_unsigned(json, "tid", thread->tid);
        json_unsigned(json, "pid", process->pid);
        json_string(json, "clock", profile_clock_name(thread->clock));
        json_unsigned(json, "samples", thread->samples);
        json_unsigned(json, "total", thread->weight);
        json_unsigned(json, "cpu_ns", thread->cpu_ns);
        json_unsigned(json, "handler_ns", thread->handler_ns);
        json_unsigned(json, "lost_samples", thread->lost_samples);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_figures(struct json *json, const struct profile *profile,
                          const struct summary *summary) {
    json_unsigned(json, "requested_hz", summary->requested_hz);
    json_double(json, "achieved_hz", (double)(uint64_t)(summary->achieved_hz * 10 + 0.5) / 10);
    json_unsigned(json, "period", summary->period);
    json_unsigned(json, "samples", profile->sample_count);
    json_unsigned(json, "lost_samples", summary->lost_samples);
    json_unsigned(json, "truncated_stacks", summary->truncated_stacks);
    json_unsigned(json, "processes", summary->processes);
    json_unsigned(json, "images", summary->images);
    json_unsigned(json, "unfinished_images", summary->unfinished_images);
    json_unsigned(json, "threads", summary->threads);
    json_unsigned(json, "total", profile->total);
    json_unsigned(json, "kernel", summary->weight_by_mark[PROFILE_MARK_KERNEL]);
    json_bool(json, "kernel_is_estimate", summary->kernel_is_estimate);
    json_unsigned(json, "off_cpu", summary->weight_by_mark[PROFILE_MARK_OFF_CPU]);
    json_unsigned(json, "ready", summary->weight_by_mark[PROFILE_MARK_READY]);
    json_unsigned(json, "unsampled", summary->weight_by_mark[PROFILE_MARK_UNSAMPLED]);
    json_unsigned(json, "cpu_ns", summary->cpu_ns);
    json_unsigned(json, "missing_cpu_ns", summary->missing_cpu_ns);
    json_unsigned(json, "handler_ns", summary->handler_ns);
    json_unsigned(json, "throttles", summary->throttles);
    json_unsigned(json, "start_unix_ns", profile->start_real_ns);
    json_unsigned(json, "first_sample_ns", profile->first_ns);
    json_unsigned(json, "last_sample_ns", profile->last_ns);
    json_unsigned(json, "damaged_bytes", profile->damaged_bytes);
    json_unsigned(json, "lost_chunks", profile->lost_chunks);
}

void info_write_json(const struct profile *profile, const struct summary *summary) {
    struct json json = {.out = stdout, .line_depth = 2};
    json_begin_object(&json, NULL);
    json_unsigned(&json, "format_version", profile->format_version);
    heading_write_json_events(&json, profile);
    json_string(&json, "clock", profile_clock_name(summary->clock));
    json_bool(&json, "hardware_event", summary->is_hardware_event);
    json_unsigned(&json, "precise_ip", summary->precise_ip);
    if (summary->first_process != NULL && !profile->is_folded && profile->imported_from == NULL) {
        json_string(&json, "unwind", profile_unwind_name(summary->first_process->unwind));
        json_string(&json, "host", summary->first_process->host);
        json_string(&json, "agent_version", summary->first_process->agent_version);
    }
    write_figures(&json, profile, summary);
    heading_write_json_heap(&json, profile, summary);
    write_stop_reasons(&json, summary);
    heading_write_json_throttling(&json, summary);
    heading_write_json_notes(&json, profile, summary);
    stuck_write_json(&json, profile);
    write_processes(&json, profile);
    write_threads(&json, profile);
    json_end_object(&json);
}
