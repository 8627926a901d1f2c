/* Unpacks a pprof file and finds its parts, without interpreting them. The file is untrusted, and
 * field numbers are those of profile.proto in google/pprof. Only pprof_next_field, which reads any
 * protocol buffer, is for use outside reader/. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_PPROF_FILE_H
#define XAGENT_TOOLS_READER_PPROF_FILE_H

#include "tools/base/map.h"
#include "tools/base/memory.h"
#include "tools/reader/cursor.h"

enum pprof_part {
    PPROF_SAMPLE_TYPE = 1,
    PPROF_SAMPLE,
    PPROF_MAPPING,
    PPROF_LOCATION,
    PPROF_FUNCTION,
    PPROF_STRING,
    PPROF_TIME = 9,
    PPROF_DURATION,
    PPROF_PERIOD_TYPE,
    PPROF_PERIOD,
    PPROF_DEFAULT_TYPE = 14,
    PPROF_PARTS,
};

struct pprof_field {
    uint64_t number;
    uint64_t value;     /* 0 unless it is a number */
    struct cursor body; /* a number's own bytes, so that it reads as a packed list of one */
};

struct pprof_span {
    uint32_t offset;
    uint32_t size;
};

/* Starts as {0}. */
struct pprof_file {
    uint8_t *bytes;
    size_t size;
    ARRAY(struct pprof_span) parts[PPROF_PARTS]; /* those that are messages or strings */
    uint64_t numbers[PPROF_PARTS];               /* the others */
    struct map ids; /* by part and id: the position of a mapping, location or function */
};

/* Whether a file that starts so is gzipped, or has the fields of a pprof file. */
bool pprof_file_is_likely(const void *start, size_t size);

/* Returns what is wrong, or NULL. Call pprof_file_free either way. */
const char *pprof_file_load(struct pprof_file *file, int descriptor);
void pprof_file_free(struct pprof_file *file);

struct cursor pprof_file_part(const struct pprof_file *file, enum pprof_part part, size_t position);

/* False at the end of the message, and if it is malformed, which leaves it failed. */
bool pprof_next_field(struct cursor *message, struct pprof_field *field);

/* Fills `numbers` by field number, with 0 for those that are absent. False if it is malformed. */
bool pprof_read_numbers(struct cursor message, uint64_t *numbers, size_t count);

#endif
