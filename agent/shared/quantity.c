#include "agent/shared/quantity.h"

#include <ctype.h>
#include <stddef.h>
#include <strings.h>

#define SECOND UINT64_C(1000000000)
#define MAX_AMOUNT (UINT64_C(1) << 62)

static const struct unit {
    enum quantity_kind kind;
    char name[4];
    uint64_t factor;
} units[] = {
    {QUANTITY_COUNT, "", 1},
    {QUANTITY_COUNT, "k", 1000},
    {QUANTITY_COUNT, "m", 1000000},
    {QUANTITY_COUNT, "g", 1000000000},
    {QUANTITY_HERTZ, "", 1},
    {QUANTITY_HERTZ, "hz", 1},
    {QUANTITY_HERTZ, "k", 1000},
    {QUANTITY_HERTZ, "khz", 1000},
    {QUANTITY_NANOSECONDS, "", SECOND},
    {QUANTITY_NANOSECONDS, "ms", SECOND / 1000},
    {QUANTITY_NANOSECONDS, "s", SECOND},
    {QUANTITY_NANOSECONDS, "sec", SECOND},
    {QUANTITY_NANOSECONDS, "m", 60 * SECOND},
    {QUANTITY_NANOSECONDS, "min", 60 * SECOND},
    {QUANTITY_NANOSECONDS, "h", 3600 * SECOND},
    {QUANTITY_NANOSECONDS, "d", 86400 * SECOND},
    {QUANTITY_BYTES, "", 1},
    {QUANTITY_BYTES, "b", 1},
    {QUANTITY_BYTES, "k", 1 << 10},
    {QUANTITY_BYTES, "kb", 1 << 10},
    {QUANTITY_BYTES, "kib", 1 << 10},
    {QUANTITY_BYTES, "m", 1 << 20},
    {QUANTITY_BYTES, "mb", 1 << 20},
    {QUANTITY_BYTES, "mib", 1 << 20},
    {QUANTITY_BYTES, "g", 1 << 30},
    {QUANTITY_BYTES, "gb", 1 << 30},
    {QUANTITY_BYTES, "gib", 1 << 30},
};

/* Returns what follows the number, which is digits / divisor; NULL if there is none. */
static const char *parse_decimal(const char *text, uint64_t *digits, uint64_t *divisor) {
    bool has_digit = false;
    bool has_point = false;
    *digits = 0;
    *divisor = 1;
    for (text += *text == '+';; text++) {
        if (*text == '.' && !has_point) {
            has_point = true;
        } else if (isdigit((unsigned char)*text)) {
            if (*digits > MAX_AMOUNT / 10 || *divisor > MAX_AMOUNT / 10)
                return NULL;
            has_digit = true;
            *digits = *digits * 10 + (uint64_t)(*text - '0');
            *divisor *= has_point ? 10 : 1;
        } else if (*text != '_') {
            return has_digit ? text : NULL;
        }
    }
}

bool quantity_parse(const char *text, enum quantity_kind kind, uint64_t *amount) {
    uint64_t digits;
    uint64_t divisor;
    const char *unit_name = parse_decimal(text, &digits, &divisor);
    if (unit_name == NULL)
        return false;
    while (*unit_name == ' ')
        unit_name++;
    for (size_t i = 0; i < sizeof units / sizeof units[0]; i++) {
        if (units[i].kind != kind || strcasecmp(unit_name, units[i].name) != 0)
            continue;
        /* "1.000" may mean a thousand, so a plain count takes no fraction at all. */
        if (digits > MAX_AMOUNT / units[i].factor || (units[i].factor == 1 && divisor > 1))
            return false;
        *amount = digits * units[i].factor / divisor;
        return kind == QUANTITY_BYTES || digits * units[i].factor % divisor == 0;
    }
    return false;
}
