/* Turns machine code into text; the only user of Capstone. A listing starts as {0} and owns its
 * instructions until annotate_listing_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANNOTATE_DECODE_H
#define XAGENT_TOOLS_ANNOTATE_DECODE_H

#include "tools/base/memory.h"
#include "tools/symbols/symbols.h"

struct annotate_instruction {
    uint64_t address;
    size_t size;
    uint64_t target; /* of a direct call or jump; else 0 */
    char *text;
};

struct annotate_listing {
    ARRAY(struct annotate_instruction) instructions; /* ascending; they cover every byte */
};

/* False for a machine other than x86-64 and aarch64. */
bool annotate_decode(struct annotate_listing *listing, const struct symbol_code *code, bool intel);
void annotate_listing_free(struct annotate_listing *listing);

#endif
