#include "agent/shared/piece_name.h"

enum { SUFFIX_LENGTH = sizeof PIECE_NAME_SUFFIX - 1 };

static bool has_suffix(const char *name, size_t length) {
    bool matches = length >= SUFFIX_LENGTH;
    for (size_t index = 0; matches && index < SUFFIX_LENGTH; index++)
        matches = name[length - SUFFIX_LENGTH + index] == PIECE_NAME_SUFFIX[index];
    return matches;
}

struct piece_name piece_name_parse(const char *name, size_t length) {
    const struct piece_name none = {0};
    if (!has_suffix(name, length))
        return none;
    size_t end = length - SUFFIX_LENGTH;
    size_t start = end;
    while (start > 0 && name[start - 1] >= '0' && name[start - 1] <= '9')
        start--;
    bool is_padded = name[start] == '0';
    size_t most_digits = is_padded ? PIECE_NAME_DIGITS : PIECE_NAME_MAX_DIGITS;
    if (end - start < PIECE_NAME_DIGITS || end - start > most_digits || start == 0 ||
        name[start - 1] != '.')
        return none;
    uint64_t number = 0;
    for (size_t index = start; index < end; index++)
        number = number * 10 + (uint64_t)(name[index] - '0');
    return number > 0 ? (struct piece_name){number, start - 1, is_padded} : none;
}
