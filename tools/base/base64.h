/* Base64, as in RFC 4648. Not signal-safe. */
#ifndef XAGENT_TOOLS_BASE_BASE64_H
#define XAGENT_TOOLS_BASE_BASE64_H

#include <stddef.h>

/* Results can be joined if the size of all but the last input is a multiple of this. */
enum { BASE64_GROUP_SIZE = 3 };

/* The caller frees the result. */
char *base64_encode(const void *bytes, size_t size);

#endif
