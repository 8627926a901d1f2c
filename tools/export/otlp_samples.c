#include "tools/export/otlp_samples.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/base/text.h"
#include "tools/export/columns.h"
#include "tools/export/otlp_pairs.h"

/* The keys are those of OpenTelemetry's semantic conventions. */
#define PROCESS_NAME_KEY "process.executable.name"
#define PROCESS_ID_KEY "process.pid"
#define COMMAND_KEY "process.command_line"
#define THREAD_NAME_KEY "thread.name"
#define THREAD_ID_KEY "thread.id"
#define TRACE_LABEL "trace_id"
#define SPAN_LABEL "span_id"

enum { LONGEST_COMMAND = 512 };

struct builder {
    struct otlp_dictionary *dictionary;
    const struct profile *profile;
    const struct otlp_selection *selection;
    bool names_hosts;
    struct protobuf attributes; /* the indexes of those of one sample */
};

const char *otlp_samples_host(const struct profile *profile) {
    const struct profile_process *processes = profile->processes.items;
    for (size_t index = 1; index < profile->processes.count; index++) {
        if (strcmp(processes[index].host, processes[0].host) != 0) {
            return NULL;
        }
    }
    return profile->processes.count > 0 ? processes[0].host : "";
}

static void add_text(struct builder *builder, const char *key, const char *text) {
    if (*text != '\0') {
        protobuf_varint(&builder->attributes,
                        otlp_dictionary_text_attribute(builder->dictionary, key, text));
    }
}

static void add_id(struct builder *builder, const char *key, uint64_t id) {
    if (id != 0) {
        struct protobuf value = {0};
        protobuf_number(&value, OTLP_VALUE_INTEGER, id);
        protobuf_varint(&builder->attributes,
                        otlp_dictionary_attribute(builder->dictionary, key, &value));
    }
}

static void add_owner(struct builder *builder, const struct profile_sample *sample) {
    const struct profile_thread *thread = &builder->profile->threads.items[sample->thread];
    const struct profile_process *process = profile_sample_process(builder->profile, sample);
    add_text(builder, OTLP_HOST_KEY, builder->names_hosts ? process->host : "");
    add_text(builder, PROCESS_NAME_KEY, process->name);
    add_id(builder, PROCESS_ID_KEY, process->pid);
    if (builder->selection->with_commands) {
        char *command = memory_copy_string(profile_sample_command(builder->profile, sample));
        text_cut(command, LONGEST_COMMAND);
        add_text(builder, COMMAND_KEY, command);
        free(command);
    }
    if (builder->selection->with_threads) {
        add_text(builder, THREAD_NAME_KEY, thread->serial != 0 ? thread->name : "[no thread]");
        add_id(builder, THREAD_ID_KEY, thread->tid);
    }
}

static const char *find_label(const struct profile_label_set *set, const char *key) {
    for (size_t index = 0; index < set->count; index++) {
        if (strcmp(set->labels[index].key, key) == 0) {
            return set->labels[index].value;
        }
    }
    return NULL;
}

/* A key may occur only once in a sample, so a program's gives way to ours. Free the result. */
static char *distinct_key(const struct profile_label_set *set, const char *given) {
    static const char *const ours[] = {
        OTLP_SERVICE_KEY,
        OTLP_HOST_KEY,
        PROCESS_NAME_KEY,
        PROCESS_ID_KEY,
        COMMAND_KEY,
        THREAD_NAME_KEY,
        THREAD_ID_KEY,
        "",
        NULL,
    };
    char *key = memory_copy_string(given);
    for (bool is_taken = text_matches_any(key, ours, 0); is_taken;
         is_taken = find_label(set, key) != NULL) {
        char *longer = memory_format("label_%s", key);
        free(key);
        key = longer;
    }
    return key;
}

static void add_labels(struct builder *builder, const struct profile_label_set *set,
                       bool is_linked) {
    for (size_t index = 0; index < set->count; index++) {
        const struct profile_label *label = &set->labels[index];
        if (!is_linked ||
            (strcmp(label->key, TRACE_LABEL) != 0 && strcmp(label->key, SPAN_LABEL) != 0)) {
            char *key = distinct_key(set, label->key);
            add_text(builder, key, label->value);
            free(key);
        }
    }
}

static uint32_t add_context(struct builder *builder, struct intern_table *contexts,
                            const struct profile_sample *sample) {
    if (builder->profile->is_folded) {
        return intern_id(contexts, "", 0);
    }
    const struct profile_label_set *set = &builder->profile->label_sets.items[sample->labels];
    uint32_t link = otlp_dictionary_link(builder->dictionary, find_label(set, TRACE_LABEL),
                                         find_label(set, SPAN_LABEL));
    add_owner(builder, sample);
    add_labels(builder, set, link != 0);
    struct protobuf fields = {0};
    protobuf_nest(&fields, OTLP_SAMPLE_ATTRIBUTES, &builder->attributes);
    protobuf_number(&fields, OTLP_SAMPLE_LINK, link);
    uint32_t context = intern_id(contexts, fields.bytes.items, fields.bytes.count);
    protobuf_free(&fields);
    return context;
}

void otlp_samples_build(struct otlp_samples *samples, struct otlp_dictionary *dictionary,
                        const struct profile *profile, const struct otlp_selection *selection) {
    struct builder builder = {dictionary, profile, selection,
                              .names_hosts = otlp_samples_host(profile) == NULL};
    struct map contexts = {0}; /* by thread and labels */
    struct map sums = {0};     /* by stack and context */
    size_t first = selection->first_sample;
    size_t end = first + MIN(selection->sample_count, profile->samples.count - first);
    *samples = (struct otlp_samples){0};
    for (size_t index = first; index < end; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        uint32_t context = map_find(&contexts, sample->thread, sample->labels);
        if (context == MAP_ABSENT) {
            context = add_context(&builder, &samples->contexts, sample);
            map_set(&contexts, sample->thread, sample->labels, context);
        }
        uint32_t stack = otlp_dictionary_stack(dictionary, profile, sample->stack);
        uint32_t sum = map_intern(&sums, stack, context, samples->list.count);
        if (sum == samples->list.count) {
            *ARRAY_APPEND(samples->list) = (struct otlp_sample){.stack = stack, .context = context};
        }
        samples->list.items[sum].weight += sample->weight;
        samples->list.items[sum].blocks += sample->estimate.blocks;
    }
    protobuf_free(&builder.attributes);
    map_free(&contexts);
    map_free(&sums);
}

void otlp_samples_write(const struct otlp_samples *samples, struct protobuf *message, bool counts) {
    struct protobuf entry = {0};
    struct protobuf values = {0};
    double carried_blocks = 0;
    for (size_t index = 0; index < samples->list.count; index++) {
        const struct otlp_sample *sample = &samples->list.items[index];
        const struct interned *context = &samples->contexts.entries.items[sample->context];
        protobuf_number(&entry, OTLP_SAMPLE_STACK, sample->stack);
        protobuf_append(&entry, context->text, context->size);
        protobuf_varint(&values, counts ? columns_whole_count(sample->blocks, &carried_blocks)
                                        : sample->weight);
        protobuf_nest(&entry, OTLP_SAMPLE_VALUES, &values);
        protobuf_nest(message, OTLP_PROFILE_SAMPLES, &entry);
    }
    protobuf_free(&entry);
    protobuf_free(&values);
}

void otlp_samples_free(struct otlp_samples *samples) {
    free(samples->list.items);
    intern_free(&samples->contexts);
}
