#include "tools/base/base64.h"

#include <stdint.h>

#include "tools/base/memory.h"

enum { GROUP_DIGITS = 4 };

char *base64_encode(const void *bytes, size_t size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *text = memory_zeroed(size / BASE64_GROUP_SIZE + 2, GROUP_DIGITS);
    char *end = text;
    for (size_t start = 0; start < size; start += BASE64_GROUP_SIZE) {
        uint32_t group = 0;
        for (size_t index = start; index < start + BASE64_GROUP_SIZE; index++) {
            group = group << 8 | (index < size ? ((const uint8_t *)bytes)[index] : 0);
        }
        for (size_t digit = 0; digit < GROUP_DIGITS; digit++) {
            *end++ = (char)(digit <= size - start ? digits[group >> (18 - 6 * digit) & 63] : '=');
        }
    }
    return text;
}
