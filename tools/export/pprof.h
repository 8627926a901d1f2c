/* Encodes a profile, or some of its samples, as pprof's Profile message. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_PPROF_H
#define XAGENT_TOOLS_EXPORT_PPROF_H

#include "tools/export/protobuf.h"
#include "tools/profile/profile.h"

enum { PPROF_CUT_TEXT_SIZE = 512 };

struct pprof_options {
    size_t first_sample;
    size_t sample_count;
    /* A server makes a series of each set of labels, and is strict about their keys. So this drops
     * the ids of threads and processes, and keeps only letters, digits and _ in keys. */
    bool for_server;
    bool without_thread_names;
    bool with_commands;
    const struct intern_table *left_out_labels; /* by their keys as recorded; may be NULL */
    size_t most_depth; /* deeper stacks lose their outer locations to [truncated]; 0 for no limit */
    bool cuts_texts;   /* at PPROF_CUT_TEXT_SIZE; for a server, comments always are */
    uint64_t delay_ns; /* added to the profile's time */
};

/* Appends to `message`, uncompressed, with only the tables' entries that these samples use. */
void pprof_encode(struct protobuf *message, const struct profile *profile,
                  struct pprof_options options);

#endif
