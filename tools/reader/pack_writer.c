#include "tools/reader/pack_writer.h"

#include <stdlib.h>
#include <string.h>

/* A chunk is closed once it passes CHUNK_TARGET. The strings of one address, five to a frame, are
 * cut to ADDRESS_BUDGET in all, so no chunk passes the format's limit. */
enum {
    CHUNK_TARGET = FORMAT_MAX_CHUNK_SIZE / 4,
    ADDRESS_BUDGET = FORMAT_MAX_CHUNK_SIZE / 2,
    STRINGS_PER_FRAME = 5,
};

static void put_record(struct pack_writer *writer, uint8_t kind) {
    pack_put_bytes(&writer->chunk, &kind, 1);
    pack_put_string(&writer->chunk, writer->body.data.items, writer->body.data.count);
    writer->body.data.count = 0;
}

static void close_chunk(struct pack_writer *writer) {
    writer->failed |= !pack_put_frame(&writer->frames, &writer->chunk);
    writer->chunk.data.count = 0;
}

static void open_chunk(struct pack_writer *writer) {
    pack_put_chunk_header(&writer->chunk, writer->version, PACK_EPOCH, writer->sequence++);
}

/* Each chunk starts a group, so that it can be read whatever happens to the others. */
static void open_group(struct pack_writer *writer, const struct pack_bytes *key) {
    if (writer->chunk.data.count > CHUNK_TARGET) {
        close_chunk(writer);
    }
    if (writer->chunk.data.count == 0) {
        open_chunk(writer);
    }
    intern_free(&writer->strings);
    intern_free(&writer->functions);
    writer->strings = (struct intern_table){0};
    writer->functions = (struct intern_table){0};
    writer->address = 0;
    pack_put_string(&writer->body, key->data.items, key->data.count);
    put_record(writer, PACK_RECORD_MODULE);
}

static uint64_t string_id(struct pack_writer *writer, const char *text, size_t limit) {
    if (text == NULL) {
        return 0;
    }
    size_t size = strnlen(text, limit < FORMAT_MAX_STRING_SIZE ? limit : FORMAT_MAX_STRING_SIZE);
    size_t known = writer->strings.entries.count;
    uint32_t id = intern_id(&writer->strings, text, size);
    if (id == known) {
        pack_put_string(&writer->body, text, size);
        put_record(writer, PACK_RECORD_STRING);
    }
    return id + 1;
}

static uint64_t function_id(struct pack_writer *writer, const struct symbol_frame *frame,
                            size_t limit) {
    const char *texts[] = {frame->name, frame->full_name, frame->linkage_name,
                           frame->definition_file};
    uint64_t fields[] = {[COUNT_OF(texts)] = frame->definition_line,
                         frame->start,
                         (frame->named ? PACK_FUNCTION_NAMED : 0) |
                             (frame->inlined ? PACK_FUNCTION_INLINED : 0)};
    for (size_t index = 0; index < COUNT_OF(texts); index++) {
        fields[index] = string_id(writer, texts[index], limit);
    }
    size_t known = writer->functions.entries.count;
    uint32_t id = intern_id(&writer->functions, fields, sizeof(fields));
    if (id == known) {
        for (size_t index = 0; index < COUNT_OF(fields); index++) {
            pack_put_number(&writer->body, fields[index]);
        }
        put_record(writer, PACK_RECORD_FUNCTION);
    }
    return id;
}

static void put_chain(struct pack_writer *writer, uint8_t kind, uint64_t address,
                      const struct symbol_chain *chain) {
    uint64_t functions[PACK_MAX_FRAMES];
    uint64_t files[PACK_MAX_FRAMES];
    size_t limit = ADDRESS_BUDGET / STRINGS_PER_FRAME / chain->count;
    for (size_t index = 0; index < chain->count; index++) {
        functions[index] = function_id(writer, &chain->frames[index], limit);
        files[index] = string_id(writer, chain->frames[index].file, limit);
    }
    uint64_t callee = string_id(writer, chain->callee, limit);
    pack_put_number(&writer->body, address - writer->address);
    pack_put_number(&writer->body, chain->count);
    for (size_t index = 0; index < chain->count; index++) {
        pack_put_number(&writer->body, functions[index]);
        pack_put_number(&writer->body, files[index]);
        pack_put_number(&writer->body, chain->frames[index].line);
    }
    if (callee != 0) {
        pack_put_number(&writer->body, callee);
    }
    put_record(writer, kind);
    writer->address = address;
}

static void put_address(struct pack_writer *writer, const struct pack_bytes *key, uint64_t address,
                        const struct symbol_chain *chain) {
    put_chain(writer, PACK_RECORD_ADDRESS, address, chain);
    for (size_t index = 0; index < chain->candidate_count; index++) {
        if (writer->chunk.data.count > CHUNK_TARGET) {
            open_group(writer, key);
        }
        put_chain(writer, PACK_RECORD_CANDIDATE, address, &chain->candidates[index]);
    }
}

void pack_writer_add(struct pack_writer *writer, const struct profile *profile,
                     const struct module_names *names) {
    struct pack_bytes key = {0};
    pack_put_module_key(&key, profile, names->module);
    open_group(writer, &key);
    for (size_t index = 0; index < names->warnings.count + names->count; index++) {
        if (writer->chunk.data.count > CHUNK_TARGET) {
            open_group(writer, &key);
        }
        if (index < names->count) {
            put_address(writer, &key, names->addresses[index], &names->chains[index]);
        } else {
            const char *warning = names->warnings.items[index - names->count];
            pack_put_string(&writer->body, warning, strnlen(warning, FORMAT_MAX_STRING_SIZE));
            put_record(writer, PACK_RECORD_WARNING);
        }
    }
    free(key.data.items);
}

bool pack_writer_finish(struct pack_writer *writer) {
    if (writer->chunk.data.count > 0) {
        close_chunk(writer);
    }
    free(writer->chunk.data.items);
    free(writer->body.data.items);
    intern_free(&writer->strings);
    intern_free(&writer->functions);
    return !writer->failed;
}
