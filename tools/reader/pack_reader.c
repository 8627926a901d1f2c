#include "tools/reader/pack_reader.h"

#include <stdlib.h>

#include "tools/reader/cursor.h"
#include "tools/reader/pack_format.h"

/* The records from one MODULE record to the next. Ids hold within it. */
struct group {
    uint32_t module; /* PROFILE_NONE before the first group, and after a malformed record */
    uint64_t address;
    struct string_list strings;
    ARRAY(struct symbol_frame) functions;
};

static uint32_t module_id(struct pack_reader *reader, const void *key, size_t size) {
    uint32_t id = intern_id(&reader->keys, key, size);
    if (id == reader->warnings.count) {
        *ARRAY_APPEND(reader->warnings) = (struct string_list){0};
    }
    return id;
}

static void read_module(struct pack_reader *reader, struct group *group, struct cursor *body) {
    struct cursor key = cursor_take(body, cursor_number(body));
    group->module = module_id(reader, key.next, cursor_left(&key));
    group->address = 0;
    group->strings.count = 0;
    group->functions.count = 0;
}

static const char *read_text(struct pack_reader *reader, struct cursor *body) {
    struct cursor text = cursor_string_field(body);
    return arena_copy(&reader->arena, text.next, cursor_left(&text));
}

static const char *read_string_id(const struct group *group, struct cursor *body) {
    uint64_t id = cursor_field(body);
    if (id > group->strings.count) {
        cursor_fail(body);
    }
    return id == 0 || body->failed ? NULL : group->strings.items[id - 1];
}

static void read_function(struct group *group, struct cursor *body) {
    struct symbol_frame *function = ARRAY_APPEND(group->functions);
    function->name = read_string_id(group, body);
    function->full_name = read_string_id(group, body);
    function->linkage_name = read_string_id(group, body);
    function->definition_file = read_string_id(group, body);
    function->definition_line = (uint32_t)cursor_field(body);
    function->start = cursor_field(body);
    uint64_t flags = cursor_field(body);
    function->named = (flags & PACK_FUNCTION_NAMED) != 0;
    function->inlined = (flags & PACK_FUNCTION_INLINED) != 0;
    if (function->name == NULL || function->full_name == NULL || function->linkage_name == NULL) {
        cursor_fail(body);
    }
}

static void add_address(struct pack_reader *reader, const struct group *group,
                        const struct symbol_chain *chain) {
    size_t id = map_intern(&reader->chain_ids, group->module, group->address, reader->chains.count);
    struct packed_address *known =
        id == reader->chains.count ? ARRAY_APPEND(reader->chains) : &reader->chains.items[id];
    known->takes_candidates = pack_chain_detail(chain) > pack_chain_detail(&known->chain);
    if (known->takes_candidates) {
        known->chain = *chain;
        known->candidates.count = 0;
    }
}

static void add_candidate(struct pack_reader *reader, const struct group *group,
                          const struct symbol_chain *chain) {
    uint32_t id = map_find(&reader->chain_ids, group->module, group->address);
    if (id != MAP_ABSENT && reader->chains.items[id].takes_candidates) {
        *ARRAY_APPEND(reader->chains.items[id].candidates) = *chain;
    }
}

static void read_chain(struct pack_reader *reader, struct group *group, uint8_t kind,
                       struct cursor *body) {
    struct symbol_frame frames[PACK_MAX_FRAMES];
    group->address += cursor_field(body);
    uint64_t count = cursor_field(body);
    if (count == 0 || count > PACK_MAX_FRAMES) {
        cursor_fail(body);
    }
    for (size_t index = 0; index < count && !body->failed; index++) {
        uint64_t function = cursor_number(body);
        if (function >= group->functions.count) {
            cursor_fail(body);
            return;
        }
        frames[index] = group->functions.items[function];
        frames[index].file = read_string_id(group, body);
        frames[index].line = (uint32_t)cursor_field(body);
    }
    struct symbol_chain chain = {.count = count, .callee = read_string_id(group, body)};
    if (body->failed) {
        return;
    }
    chain.frames = arena_copy(&reader->arena, frames, count * sizeof(*frames));
    (kind == PACK_RECORD_ADDRESS ? add_address : add_candidate)(reader, group, &chain);
}

static void read_record(struct pack_reader *reader, struct group *group, uint8_t kind,
                        struct cursor *body) {
    if (kind == PACK_RECORD_MODULE) {
        read_module(reader, group, body);
    } else if (group->module == PROFILE_NONE) {
        return;
    } else if (kind == PACK_RECORD_STRING) {
        *ARRAY_APPEND(group->strings) = read_text(reader, body);
    } else if (kind == PACK_RECORD_FUNCTION) {
        read_function(group, body);
    } else if (kind == PACK_RECORD_ADDRESS || kind == PACK_RECORD_CANDIDATE) {
        read_chain(reader, group, kind, body);
    } else if (kind == PACK_RECORD_WARNING) {
        *ARRAY_APPEND(reader->warnings.items[group->module]) = read_text(reader, body);
    }
}

bool pack_reader_start(struct pack_reader *reader, const struct profile *profile) {
    *reader = (struct pack_reader){.profile = profile};
    struct group group = {.module = PROFILE_NONE};
    bool sound = true;
    for (size_t index = 0; index < profile->packed.count; index++) {
        const struct profile_packed_record *record = &profile->packed.items[index];
        struct cursor body = {.next = record->body, .end = record->body + record->size};
        read_record(reader, &group, record->kind, &body);
        if (body.failed) {
            group.module = PROFILE_NONE;
            sound = false;
        }
    }
    free(group.strings.items);
    free(group.functions.items);
    return sound;
}

struct string_list pack_reader_find(struct pack_reader *reader, const struct profile_module *module,
                                    const uint64_t *addresses, size_t count,
                                    struct symbol_chain *chains) {
    struct pack_bytes key = {0};
    pack_put_module_key(&key, reader->profile, module);
    uint32_t id = module_id(reader, key.data.items, key.data.count);
    free(key.data.items);
    for (size_t index = 0; index < count; index++) {
        uint32_t chain = map_find(&reader->chain_ids, id, addresses[index]);
        if (chain != MAP_ABSENT) {
            const struct packed_address *packed = &reader->chains.items[chain];
            chains[index] = packed->chain;
            chains[index].candidates = packed->candidates.items;
            chains[index].candidate_count = packed->candidates.count;
        }
    }
    return reader->warnings.items[id];
}

void pack_reader_free(struct pack_reader *reader) {
    for (size_t index = 0; index < reader->warnings.count; index++) {
        free(reader->warnings.items[index].items);
    }
    free(reader->warnings.items);
    intern_free(&reader->keys);
    map_free(&reader->chain_ids);
    for (size_t index = 0; index < reader->chains.count; index++) {
        free(reader->chains.items[index].candidates.items);
    }
    free(reader->chains.items);
    arena_free(&reader->arena);
}

enum chain_detail pack_chain_detail(const struct symbol_chain *chain) {
    if (chain->count == 0) {
        return CHAIN_ABSENT;
    }
    for (size_t index = 0; index < chain->candidate_count; index++) {
        if (pack_chain_detail(&chain->candidates[index]) == CHAIN_SCOPES) {
            return CHAIN_SCOPES;
        }
    }
    const struct symbol_frame *real = &chain->frames[chain->count - 1];
    if (chain->count > 1 || real->definition_file != NULL) {
        return CHAIN_SCOPES;
    }
    if (real->file != NULL) {
        return CHAIN_LINE;
    }
    if (real->named) {
        return CHAIN_NAME;
    }
    return real->start != 0 ? CHAIN_EXTENT : CHAIN_OFFSET;
}
