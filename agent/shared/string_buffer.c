#include "agent/shared/string_buffer.h"

#include <errno.h>
#include <string.h>

struct string_buffer string_in(char *buffer, size_t capacity) {
    buffer[0] = '\0';
    return (struct string_buffer){.bytes = buffer, .capacity = capacity};
}

void string_add_bytes(struct string_buffer *text, const char *bytes, size_t size) {
    size_t room = text->capacity - text->length - 1;
    if (size > room) {
        size = room;
        text->is_cut = true;
    }
    memcpy(text->bytes + text->length, bytes, size);
    text->length += size;
    text->bytes[text->length] = '\0';
}

void string_add(struct string_buffer *text, const char *string) {
    string_add_bytes(text, string, strlen(string));
}

static void add_digits(struct string_buffer *text, uint64_t number, unsigned base,
                       size_t least_digits) {
    char digits[20];
    size_t count = 0;
    for (; count < sizeof digits && (number > 0 || count < least_digits); number /= base)
        digits[sizeof digits - ++count] = "0123456789abcdef"[number % base];
    string_add_bytes(text, digits + sizeof digits - count, count);
}

void string_add_number(struct string_buffer *text, uint64_t number) {
    add_digits(text, number, 10, 1);
}

void string_add_padded(struct string_buffer *text, uint64_t number, size_t digits) {
    add_digits(text, number, 10, digits);
}

void string_add_hex(struct string_buffer *text, uint64_t number) {
    add_digits(text, number, 16, 1);
}

bool string_starts_with(const char *string, const char *prefix) {
    for (; *prefix != '\0'; prefix++, string++)
        if (*string != *prefix)
            return false;
    return true;
}

bool string_ends_with(const char *string, const char *suffix) {
    size_t length = strlen(string);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && string_starts_with(string + length - suffix_length, suffix);
}

uint64_t string_hash(const char *string) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (; *string != '\0'; string++)
        hash = (hash ^ (unsigned char)*string) * UINT64_C(0x100000001b3);
    return hash;
}

uint64_t string_take_number(const char **text) {
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (uint64_t)(**text - '0');
    *text += **text == ' ';
    return number;
}

const char *string_of_error(int error) {
    switch (error) {
    case EACCES:
        return "Permission denied";
    case EAGAIN:
        return "A limit on resources is reached";
    case EBUSY:
        return "Device or resource busy";
    case EDQUOT:
        return "Disk quota exceeded";
    case EEXIST:
        return "File exists";
    case EFBIG:
        return "The file size limit is reached";
    case EINVAL:
        return "Invalid argument";
    case EIO:
        return "Input/output error";
    case EISDIR:
        return "Is a directory";
    case ELOOP:
        return "Too many levels of symbolic links";
    case EMFILE:
    case ENFILE:
        return "Too many open files";
    case ENAMETOOLONG:
        return "File name too long";
    case ENOENT:
        return "No such file or directory";
    case ENOMEM:
        return "Out of memory";
    case ENOSPC:
        return "No space left on device";
    case ENOSYS:
        return "Function not implemented";
    case ENOTDIR:
        return "Not a directory";
    case ENXIO:
        return "It is a pipe, a socket or a device, not a file";
    case EPERM:
        return "Operation not permitted";
    case EROFS:
        return "Read-only file system";
    case ESTALE:
        return "The file was replaced";
    default:
        return "Unexpected error";
    }
}
