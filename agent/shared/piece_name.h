/* The names of the pieces of a rotating recording: STEM.000001.xag and so on. Numbers start at 1
 * and are padded with zeros to PIECE_NAME_DIGITS. Signal-safe; it calls nothing. */
#ifndef XAGENT_AGENT_SHARED_PIECE_NAME_H
#define XAGENT_AGENT_SHARED_PIECE_NAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PIECE_NAME_SUFFIX ".xag"

enum { PIECE_NAME_DIGITS = 6, PIECE_NAME_MAX_DIGITS = 15 };

struct piece_name {
    uint64_t number;    /* 0 if the agent gives no piece this name */
    size_t stem_length; /* up to the dot before the number */
    bool is_padded;     /* if not, the number may as well be a pid or a date */
};

/* Takes a file's name or its path, of `length` bytes. */
struct piece_name piece_name_parse(const char *name, size_t length);

#endif
