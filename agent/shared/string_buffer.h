/* Builds a string in the caller's buffer, where snprintf may not be called. The string is always
 * terminated; what does not fit is cut. Signal-safe. */
#ifndef XAGENT_AGENT_SHARED_STRING_BUFFER_H
#define XAGENT_AGENT_SHARED_STRING_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct string_buffer {
    char *bytes;
    size_t capacity;
    size_t length;
    bool is_cut;
};

#define STRING_IN(array) string_in((array), sizeof(array))
struct string_buffer string_in(char *buffer, size_t capacity);

void string_add(struct string_buffer *text, const char *string);
void string_add_bytes(struct string_buffer *text, const char *bytes, size_t size);
void string_add_number(struct string_buffer *text, uint64_t number);
void string_add_padded(struct string_buffer *text, uint64_t number, size_t digits);
void string_add_hex(struct string_buffer *text, uint64_t number);

bool string_starts_with(const char *string, const char *prefix);
bool string_ends_with(const char *string, const char *suffix);
uint64_t string_hash(const char *string);

/* Moves past a decimal number and one space. Without digits, the number is 0. */
uint64_t string_take_number(const char **text);

/* As strerror, for the errors that the agent meets. */
const char *string_of_error(int error);

#endif
