/* Tells who began a file, from its first chunk alone. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_FIRST_WRITER_H
#define XAGENT_TOOLS_READER_FIRST_WRITER_H

#include <stdbool.h>
#include <stdint.h>

struct first_writer {
    uint64_t pid;
    uint64_t parent_pid;
    uint64_t run;
    uint8_t version; /* of the format */
};

/* Returns false, without a message, if the file holds no PROCESS record. */
bool first_writer_find(const char *path, struct first_writer *writer);

#endif
