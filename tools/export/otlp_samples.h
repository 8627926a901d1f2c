/* A profile's samples as OTLP tells them apart: by stack, attributes and link. Samples that agree
 * in all three are summed. They own their memory until otlp_samples_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_OTLP_SAMPLES_H
#define XAGENT_TOOLS_EXPORT_OTLP_SAMPLES_H

#include "tools/export/otlp_dictionary.h"

#define OTLP_HOST_KEY "host.name"

struct otlp_selection {
    size_t first_sample;
    size_t sample_count; /* may go past the end */
    bool with_threads;   /* a server may make a series of each */
    bool with_commands;
};

struct otlp_sample {
    uint32_t stack; /* in the dictionary */
    uint32_t context;
    uint64_t weight;
    double blocks; /* or waits, or holds */
};

struct otlp_samples {
    ARRAY(struct otlp_sample) list;
    struct intern_table contexts; /* the encoded fields of a sample's attributes and link */
};

/* The host of all the profile's processes; NULL if they differ, and then each sample names its. */
const char *otlp_samples_host(const struct profile *profile);

void otlp_samples_build(struct otlp_samples *samples, struct otlp_dictionary *dictionary,
                        const struct profile *profile, const struct otlp_selection *selection);

/* Appends them to a Profile message, with their blocks as values if `counts` is set. */
void otlp_samples_write(const struct otlp_samples *samples, struct protobuf *message, bool counts);

void otlp_samples_free(struct otlp_samples *samples);

#endif
