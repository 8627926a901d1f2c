/* The names that `xagent pack` left in a profile's recordings. What it returns points into it and
 * into the profile, and holds until pack_reader_free. For reader/ only. Not signal-safe.
 *
 * A candidate replaces the frames of its address in a stack whose caller names it as the callee.
 * The warnings that were given while packing are shown again. If a module was packed without
 * debug data and the reader has that data, the better names are used. */
#ifndef XAGENT_TOOLS_READER_PACK_READER_H
#define XAGENT_TOOLS_READER_PACK_READER_H

#include "tools/base/string_list.h"
#include "tools/profile/profile.h"
#include "tools/symbols/symbols.h"

struct packed_address {
    struct symbol_chain chain;
    ARRAY(struct symbol_chain) candidates;
    bool takes_candidates; /* those that follow belong to this chain, not to one passed over */
};

struct pack_reader {
    const struct profile *profile;
    struct intern_table keys;           /* a module's key, to its id here */
    ARRAY(struct string_list) warnings; /* by that id */
    struct map chain_ids;               /* by that id and an address */
    ARRAY(struct packed_address) chains;
    struct arena arena;
};

/* False if some records are malformed. The others can be used all the same. */
bool pack_reader_start(struct pack_reader *reader, const struct profile *profile);

/* Sets the chains of the addresses that were packed, and leaves the others alone. Returns the
 * warnings that were given when they were named. */
struct string_list pack_reader_find(struct pack_reader *reader, const struct profile_module *module,
                                    const uint64_t *addresses, size_t count,
                                    struct symbol_chain *chains);

void pack_reader_free(struct pack_reader *reader);

/* How much a chain says, to choose between two for one address. */
enum chain_detail {
    CHAIN_ABSENT,
    CHAIN_OFFSET,
    CHAIN_EXTENT,
    CHAIN_NAME,
    CHAIN_LINE,
    CHAIN_SCOPES
};
enum chain_detail pack_chain_detail(const struct symbol_chain *chain);

#endif
