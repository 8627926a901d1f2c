/* Makes bytes from a profiled program safe to show, and measures them. Not signal-safe. */
#ifndef XAGENT_TOOLS_BASE_TEXT_H
#define XAGENT_TOOLS_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* A copy that is valid UTF-8 and has no control, line-breaking or direction-changing characters:
 * each offending byte becomes \xNN. Cleaning twice changes nothing. The caller frees it. */
__attribute__((returns_nonnull)) char *text_clean(const void *bytes, size_t size);

/* Decodes one character and returns its size, or 0 if the bytes are not valid UTF-8. */
size_t text_decode(const char *bytes, size_t size, uint32_t *character);

/* The terminal columns that clean text takes. */
size_t text_width(const char *text);

/* Writes clean text in at most `width` columns, dropping its middle if it must. Returns the
 * columns taken. */
size_t text_write_fitted(FILE *out, const char *text, size_t width);

/* Writes `lead`, then clean text broken at spaces, with later lines indented to match. */
void text_write_wrapped(FILE *out, const char *lead, const char *text, size_t width);

/* Shortens clean text in place to at most `size` bytes, which then end in "…". */
void text_cut(char *text, size_t size);

/* `patterns` ends with NULL. They and the flags are fnmatch's. */
bool text_matches_any(const char *text, const char *const *patterns, int flags);

bool text_ends_with(const char *text, const char *suffix);

/* What follows the last slash. */
const char *text_base_name(const char *path);

/* Drops "." and "folder/.." in place, without asking the file system. */
void text_simplify_path(char *path);

/* "s" unless `count` is 1. */
const char *text_plural(uint64_t count);

#endif
