/* Numbers as people read and type them. Results are returned by value: pass `.text` to printf.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_BASE_UNITS_H
#define XAGENT_TOOLS_BASE_UNITS_H

#include <stdbool.h>
#include <stdint.h>

#define UNITS_NS_PER_US UINT64_C(1000)
#define UNITS_NS_PER_SECOND UINT64_C(1000000000)

struct units_text {
    char text[32];
};

struct units_text units_count(uint64_t count);       /* 1,234,567 */
struct units_text units_duration(uint64_t ns);       /* 1.23 s, 45.6 ms */
struct units_text units_bytes(uint64_t bytes);       /* 512 B, 45.6 MiB */
struct units_text units_date(uint64_t unix_ns);      /* 2024-01-31 12:00:00 UTC */
double units_percent(uint64_t part, uint64_t whole); /* 0 of an empty whole */

/* Reads `1.5`, `1.5s`, `200 ms` and the like; a bare number is seconds. */
bool units_parse_duration(const char *text, uint64_t *ns);

#endif
