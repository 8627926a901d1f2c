#include "tools/base/text.h"

#include <fnmatch.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>

#include "tools/base/memory.h"

#define ELLIPSIS "..."
enum { ESCAPE_SIZE = 4, ELLIPSIS_WIDTH = sizeof(ELLIPSIS) - 1, LAST_CHARACTER = 0x10ffff };

size_t text_decode(const char *bytes, size_t size, uint32_t *character) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t first = (uint8_t)bytes[0];
    *character = first;
    if (first < 0x80) {
        return 1;
    }
    size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
    if (first < 0xc0 || first >= 0xf8 || length > size) {
        return 0;
    }
    uint32_t value = first & (0x7fU >> length);
    for (size_t index = 1; index < length; index++) {
        if ((bytes[index] & 0xc0) != 0x80) {
            return 0;
        }
        value = value << 6 | (bytes[index] & 0x3f);
    }
    bool is_surrogate = value >= 0xd800 && value <= 0xdfff;
    *character = value;
    return value < smallest[length] || value > LAST_CHARACTER || is_surrogate ? 0 : length;
}

static bool is_control(uint32_t character) {
    bool breaks_or_turns_lines = (character >= 0x2028 && character <= 0x202e) ||
                                 (character >= 0x2066 && character <= 0x2069);
    bool is_barred_from_xml = character == 0xfffe || character == 0xffff;
    return character < 0x20 || (character >= 0x7f && character < 0xa0) || breaks_or_turns_lines ||
           is_barred_from_xml;
}

char *text_clean(const void *bytes, size_t size) {
    const char *text = bytes;
    char *clean = memory_resize(NULL, size + 1, ESCAPE_SIZE);
    char *end = clean;
    for (size_t offset = 0; offset < size;) {
        uint32_t character;
        size_t length = text_decode(text + offset, size - offset, &character);
        if (length == 0 || is_control(character)) {
            end += sprintf(end, "\\x%02x", (uint8_t)text[offset++]);
        } else {
            end = mempcpy(end, text + offset, length);
            offset += length;
        }
    }
    *end = '\0';
    return clean;
}

/* The user's own locale may be C, in which wcwidth knows only ASCII. */
static size_t character_width(uint32_t character) {
    static locale_t unicode;
    if (character < 0x80) {
        return 1;
    }
    if (unicode == (locale_t)0) {
        unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    }
    locale_t previous = uselocale(unicode);
    int width = wcwidth((wchar_t)character);
    uselocale(previous);
    return width < 0 ? 1 : (size_t)width;
}

/* Steps over one character and returns its width. */
static size_t advance(const char **text) {
    uint32_t character;
    size_t length = text_decode(*text, strnlen(*text, sizeof(character)), &character);
    *text += length > 0 ? length : 1;
    return character_width(character);
}

size_t text_width(const char *text) {
    size_t width = 0;
    while (*text != '\0') {
        width += advance(&text);
    }
    return width;
}

size_t text_write_fitted(FILE *out, const char *text, size_t width) {
    size_t rest = text_width(text);
    if (rest <= width) {
        fputs(text, out);
        return rest;
    }
    size_t room = width > ELLIPSIS_WIDTH ? width - ELLIPSIS_WIDTH : 0;
    size_t head = 0;
    const char *next = text;
    while (head + 1 < room / 2) {
        head += advance(&next);
    }
    fwrite(text, 1, (size_t)(next - text), out);
    for (rest -= head; head + rest > room;) {
        rest -= advance(&next);
    }
    fprintf(out, ELLIPSIS "%s", next);
    return head + ELLIPSIS_WIDTH + rest;
}

void text_write_wrapped(FILE *out, const char *lead, const char *text, size_t width) {
    size_t indent = text_width(lead);
    size_t column = indent;
    fputs(lead, out);
    while (*text != '\0') {
        const char *end = text;
        size_t word = 0;
        while (*end != '\0' && *end != ' ') {
            word += advance(&end);
        }
        if (column > indent && column + 1 + word > width) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
        } else if (column > indent) {
            fputc(' ', out);
            column++;
        }
        fwrite(text, 1, (size_t)(end - text), out);
        column += word;
        text = end + strspn(end, " ");
    }
    fputc('\n', out);
}

void text_cut(char *text, size_t size) {
    if (strlen(text) > size) {
        size_t end = size - strlen("…");
        while ((text[end] & 0xc0) == 0x80) {
            end--;
        }
        memcpy(text + end, "…", sizeof("…"));
    }
}

bool text_matches_any(const char *text, const char *const *patterns, int flags) {
    while (*patterns != NULL && fnmatch(*patterns, text, flags) != 0) {
        patterns++;
    }
    return *patterns != NULL;
}

bool text_ends_with(const char *text, const char *suffix) {
    size_t size = strlen(text);
    return size >= strlen(suffix) && strcasecmp(text + size - strlen(suffix), suffix) == 0;
}

const char *text_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

void text_simplify_path(char *path) {
    char *start = path + (*path == '/');
    char *end = start;
    size_t removable = 0;
    for (const char *part = start; *part != '\0';) {
        size_t size = strcspn(part, "/");
        const char *next = part + size + (part[size] == '/');
        bool is_parent = size == 2 && strncmp(part, "..", size) == 0;
        if (is_parent && removable > 0) {
            char *slash = memrchr(start, '/', (size_t)(end - start));
            end = slash != NULL ? slash : start;
            removable--;
        } else if (size > 1 || (size == 1 && *part != '.')) {
            if (end > start) {
                *end++ = '/';
            }
            end = (char *)memmove(end, part, size) + size;
            removable += !is_parent;
        }
        part = next;
    }
    *end = '\0';
}

const char *text_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}
