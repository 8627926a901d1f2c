/* An output file that appears whole or not at all: it is written under a temporary name, which a
 * failure, an exit or a fatal signal removes. One may be open at a time. Not signal-safe. */
#ifndef XAGENT_TOOLS_BASE_OUTPUT_H
#define XAGENT_TOOLS_BASE_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

struct output {
    FILE *stream;
    const char *path; /* as the user gave it */
    char *target;     /* with links followed; NULL if the stream is not a regular file */
};

/* NULL and "-" are stdout. Pipes and devices are written directly. Says why if it fails. */
bool output_open(struct output *output, const char *path);

/* Puts the file in place if `keep` is set and every write succeeded; else removes it and leaves an
 * earlier file of that name as it was. Says why if a write failed. */
bool output_close(struct output *output, bool keep);

/* Whether writing to `path` (NULL and "-" are stdout) would change the file `input`. */
bool output_would_overwrite(const char *path, const char *input);
/* Whether it would change none of these. If it would, it says so. */
bool output_spares(const char *path, const char *const *inputs, size_t count);

#endif
