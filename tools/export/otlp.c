/* A Profile message holds one kind of value, so a heap or lock profile becomes two of them: its
 * amounts, and its counts. All stand under one resource and one scope. */
#include "tools/export/otlp.h"

#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "tools/export/columns.h"
#include "tools/export/export.h"

enum { MOST_COMMENTS = 20 };

struct encoder {
    const struct otlp_options *options;
    struct otlp_dictionary dictionary;
    ARRAY(struct protobuf) profiles; /* still without their ids */
};

static void add_type(struct encoder *encoder, struct protobuf *message, unsigned field,
                     const char *prefix, struct column_type type) {
    struct otlp_dictionary *dictionary = &encoder->dictionary;
    struct protobuf entry = {0};
    char *name = memory_format("%s%s", prefix, type.name);
    protobuf_number(&entry, OTLP_TYPE_NAME, otlp_dictionary_string(dictionary, name));
    protobuf_number(&entry, OTLP_TYPE_UNIT, otlp_dictionary_string(dictionary, type.unit));
    protobuf_nest(message, field, &entry);
    protobuf_free(&entry);
    free(name);
}

static void add_times(struct encoder *encoder, struct protobuf *message,
                      const struct profile_set *alone) {
    const struct profile *profile = alone->items;
    uint64_t period;
    struct column_type type = columns_period_type(alone, profile, &period);
    protobuf_fixed64(message, OTLP_PROFILE_TIME,
                     profile->start_real_ns + profile->first_ns + encoder->options->delay_ns);
    protobuf_number(message, OTLP_PROFILE_DURATION, profile->last_ns - profile->first_ns);
    add_type(encoder, message, OTLP_PROFILE_PERIOD_TYPE, "", type);
    protobuf_number(message, OTLP_PROFILE_PERIOD, period);
    free(type.name);
}

static void add_comments(struct encoder *encoder, struct protobuf *message,
                         const struct profile *profile) {
    if (profile->notes.count == 0) {
        return;
    }
    struct protobuf value = {0};
    struct protobuf list = {0};
    for (size_t index = 0; index < profile->notes.count && index < MOST_COMMENTS; index++) {
        protobuf_text(&value, OTLP_VALUE_TEXT, profile->notes.items[index].text);
        protobuf_nest(&list, OTLP_ARRAY_VALUES, &value);
    }
    protobuf_nest(&value, OTLP_VALUE_ARRAY, &list);
    protobuf_varint(
        &list, otlp_dictionary_attribute(&encoder->dictionary, "pprof.profile.comment", &value));
    protobuf_nest(message, OTLP_PROFILE_ATTRIBUTES, &list);
    protobuf_free(&list);
}

/* The names are pprof's, but never depend on what else the message holds, as an upload has only
 * one profile of a recording. */
static void add_column(struct encoder *encoder, const struct profile_set *alone,
                       const struct otlp_samples *samples, bool counts) {
    const struct profile *profile = alone->items;
    struct column_type type =
        counts ? columns_count_type(alone, profile) : columns_weight_type(alone, profile);
    if (type.name == NULL) {
        return;
    }
    bool is_holders = event_type_find(profile->event).view == EVENT_VIEW_HOLDERS;
    struct protobuf *message = ARRAY_APPEND(encoder->profiles);
    add_type(encoder, message, OTLP_PROFILE_TYPE, is_holders ? "holder_" : "", type);
    otlp_samples_write(samples, message, counts);
    if (!profile->is_folded) {
        add_times(encoder, message, alone);
    }
    add_comments(encoder, message, profile);
    free(type.name);
}

/* Time gets no count of samples: a receiver would multiply it by the period, which varies. */
static void add_profile(struct encoder *encoder, struct profile *profile) {
    struct profile_set alone = {.items = profile, .count = 1};
    struct event_type type = event_type_find(profile->event);
    struct otlp_samples samples;
    otlp_samples_build(&samples, &encoder->dictionary, profile, &encoder->options->selection);
    add_column(encoder, &alone, &samples, false);
    if (type.is_heap || type.is_lock) {
        add_column(encoder, &alone, &samples, true);
    }
    otlp_samples_free(&samples);
}

static void add_resource_attribute(struct protobuf *resource, const char *key, const char *text) {
    struct protobuf attribute = {0};
    struct protobuf value = {0};
    protobuf_text(&attribute, OTLP_ATTRIBUTE_KEY, key);
    protobuf_text(&value, OTLP_VALUE_TEXT, text);
    protobuf_nest(&attribute, OTLP_ATTRIBUTE_VALUE, &value);
    protobuf_nest(resource, OTLP_RESOURCE_ATTRIBUTES, &attribute);
    protobuf_free(&attribute);
    protobuf_free(&value);
}

static void add_resource(struct protobuf *message, const struct otlp_pairs *given,
                         const struct profile *profile) {
    struct protobuf resource = {0};
    if (otlp_pairs_find(given, OTLP_SERVICE_KEY) == NULL) {
        /* The specification's default. */
        const char *name = profile->processes.count > 0 ? profile->processes.items[0].name : "";
        char *service = memory_format("unknown_service%s%s", *name != '\0' ? ":" : "", name);
        add_resource_attribute(&resource, OTLP_SERVICE_KEY, service);
        free(service);
    }
    const char *host = otlp_samples_host(profile);
    if (otlp_pairs_find(given, OTLP_HOST_KEY) == NULL && host != NULL && *host != '\0') {
        add_resource_attribute(&resource, OTLP_HOST_KEY, host);
    }
    for (size_t index = 0; index < given->list.count; index++) {
        const struct otlp_pair *pair = &given->list.items[index];
        add_resource_attribute(&resource, pair->key, pair->value);
    }
    protobuf_nest(message, OTLP_RESOURCES_RESOURCE, &resource);
    protobuf_free(&resource);
}

/* A profile's id is a hash of all that it says, so that a receiver can tell one that came twice.
 * `seed` stands for the resource and the dictionary. */
static void add_scope(struct encoder *encoder, struct protobuf *message, uint64_t seed) {
    struct protobuf scope = {0};
    struct protobuf list = {0};
    protobuf_text(&scope, OTLP_SCOPE_NAME, "xagent");
    protobuf_text(&scope, OTLP_SCOPE_VERSION, XAGENT_VERSION);
    protobuf_nest(&list, OTLP_SCOPES_SCOPE, &scope);
    for (size_t index = 0; index < encoder->profiles.count; index++) {
        struct protobuf *profile = &encoder->profiles.items[index];
        XXH128_canonical_t id;
        XXH128_canonicalFromHash(
            &id, XXH3_128bits_withSeed(profile->bytes.items, profile->bytes.count, seed));
        protobuf_bytes(profile, OTLP_PROFILE_ID, id.digest, sizeof(id.digest));
        protobuf_nest(&list, OTLP_SCOPES_PROFILES, profile);
        protobuf_free(profile);
    }
    protobuf_nest(message, OTLP_RESOURCES_SCOPES, &list);
    protobuf_free(&scope);
    protobuf_free(&list);
}

void otlp_encode(struct protobuf *message, const struct profile_set *profiles,
                 const struct otlp_options *options) {
    struct encoder encoder = {.options = options};
    otlp_dictionary_start(&encoder.dictionary);
    /* A viewer opens on the first. */
    add_profile(&encoder, &profiles->items[profiles->chosen]);
    for (size_t index = 0; index < profiles->count; index++) {
        if (index != profiles->chosen) {
            add_profile(&encoder, &profiles->items[index]);
        }
    }
    struct protobuf dictionary = {0};
    struct protobuf resources = {0};
    otlp_dictionary_finish(&encoder.dictionary, &dictionary);
    add_resource(&resources, options->resource, profile_set_chosen(profiles));
    add_scope(&encoder, &resources,
              XXH3_64bits(dictionary.bytes.items, dictionary.bytes.count) ^
                  XXH3_64bits(resources.bytes.items, resources.bytes.count));
    protobuf_nest(message, OTLP_REQUEST_RESOURCES, &resources);
    protobuf_nest(message, OTLP_REQUEST_DICTIONARY, &dictionary);
    protobuf_free(&resources);
    protobuf_free(&dictionary);
    free(encoder.profiles.items);
}

static bool write_otlp(const struct export_input *input, FILE *out) {
    struct otlp_pairs resource = {0};
    bool is_read = otlp_pairs_read_resource(&resource);
    if (is_read) {
        struct otlp_options options = {
            .resource = &resource, .selection = {.sample_count = SIZE_MAX, .with_threads = true}};
        struct protobuf message = {0};
        otlp_encode(&message, input->profiles, &options);
        fwrite(message.bytes.items, 1, message.bytes.count, out);
        protobuf_free(&message);
    }
    otlp_pairs_free(&resource);
    return is_read;
}

const struct exporter otlp_exporter = {
    .name = "otlp",
    .summary = "OpenTelemetry profiles, OTLP " OTLP_VERSION,
    .suffixes = {".otlp", ".otlp.pb"},
    .scope = EXPORT_ALL_UNLESS_CHOSEN,
    .is_binary = true,
    .write = write_otlp,
};
