/* The agent's own, hidden copies of the memory functions, which lz4 and the compiler call too.
 * Those of the host may be a sanitizer's or a tracer's, and so not fit for a signal handler. */
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)
void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
int memcmp(const void *left, const void *right, size_t size);
size_t strlen(const char *text);
size_t strnlen(const char *text, size_t most);
int strcmp(const char *left, const char *right);
#pragma GCC visibility pop

typedef struct __attribute__((packed, may_alias)) {
    uint64_t words[2];
} block;

/* Copies upwards, which memmove relies on. */
void *memcpy(void *to, const void *from, size_t size) {
    size_t done = 0;
    for (; size - done >= sizeof(block); done += sizeof(block))
        *(block *)((char *)to + done) = *(const block *)((const char *)from + done);
    for (; done < size; done++)
        ((char *)to)[done] = ((const char *)from)[done];
    return to;
}

void *memmove(void *to, const void *from, size_t size) {
    if ((uintptr_t)to - (uintptr_t)from >= size)
        return memcpy(to, from, size);
    while (size-- > 0)
        ((char *)to)[size] = ((const char *)from)[size];
    return to;
}

void *memset(void *to, int byte, size_t size) {
    uint64_t word = (uint8_t)byte * UINT64_C(0x0101010101010101);
    size_t done = 0;
    for (; size - done >= sizeof(block); done += sizeof(block))
        *(block *)((char *)to + done) = (block){{word, word}};
    for (; done < size; done++)
        ((char *)to)[done] = (char)byte;
    return to;
}

int memcmp(const void *left, const void *right, size_t size) {
    for (size_t i = 0; i < size; i++) {
        int difference = ((const uint8_t *)left)[i] - ((const uint8_t *)right)[i];
        if (difference != 0)
            return difference;
    }
    return 0;
}

size_t strlen(const char *text) {
    size_t length = 0;
    while (text[length] != '\0')
        length++;
    return length;
}

size_t strnlen(const char *text, size_t most) {
    size_t length = 0;
    while (length < most && text[length] != '\0')
        length++;
    return length;
}

int strcmp(const char *left, const char *right) {
    for (; *left != '\0' && *left == *right; left++)
        right++;
    return (uint8_t)*left - (uint8_t)*right;
}
