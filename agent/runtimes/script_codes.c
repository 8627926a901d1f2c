#include "agent/runtimes/script_codes.h"

#include <stdatomic.h>
#include <string.h>

#include "agent/base/notes.h"
#include "agent/base/sys.h"

enum { MOST_CODES = WRITER_MAX_SCRIPT_CODES, TEXT_SIZE = 24 << 20, BUCKET_COUNT = 1 << 13 };

struct entry {
    uint64_t hash;
    uint32_t next; /* in its bucket */
    struct writer_script_code code;
};

/* Two threads that meet some code at once may both add it, which costs only an id. */
static struct store {
    _Atomic uint32_t end_id;
    _Atomic size_t text_size;
    _Atomic uint32_t buckets[BUCKET_COUNT];
    struct entry entries[MOST_CODES];
    char text[TEXT_SIZE];
} * store;

bool script_codes_init(void) {
    store = sys_map(sizeof *store);
    if (store == NULL)
        return false;
    store->entries[SCRIPT_CODES_UNNAMED].code = (struct writer_script_code){
        .language = FORMAT_LANGUAGE_PYTHON, .name = "[unnamed Python code]", .file = ""};
    store->end_id = SCRIPT_CODES_UNNAMED + 1;
    return true;
}

uint32_t script_codes_find(uint64_t hash) {
    uint32_t id = store->buckets[hash % BUCKET_COUNT];
    while (id != 0 && store->entries[id].hash != hash)
        id = store->entries[id].next;
    return id;
}

/* Code that is made at run time has a file such as <string>. It may fill only half of the room, so
 * that a program which makes it without end keeps the names of its own functions. */
static char *take_room(const char *file, size_t size, uint32_t *id) {
    size_t divisor = file[0] == '<' ? 2 : 1;
    if (store->end_id >= MOST_CODES / divisor || store->text_size + size > TEXT_SIZE / divisor)
        return NULL;
    *id = store->end_id++;
    size_t offset = atomic_fetch_add(&store->text_size, size);
    return *id < MOST_CODES && offset + size <= TEXT_SIZE ? store->text + offset : NULL;
}

uint32_t script_codes_add(uint64_t hash, const struct writer_script_code *code) {
    size_t name_size = strlen(code->name) + 1;
    size_t file_size = strlen(code->file) + 1;
    uint32_t id;
    char *text = take_room(code->file, name_size + file_size + code->line_table_size, &id);
    if (text == NULL) {
        NOTE_WARNING("Some Python functions are shown as [unnamed Python code]: the program ran "
                     "more different ones than there is room for.");
        return SCRIPT_CODES_UNNAMED;
    }
    struct entry *entry = &store->entries[id];
    uint8_t *line_table = (uint8_t *)text + name_size + file_size;
    *entry = (struct entry){.hash = hash, .code = *code};
    entry->code.name = memcpy(text, code->name, name_size);
    entry->code.file = memcpy(text + name_size, code->file, file_size);
    entry->code.line_table = line_table;
    if (!sys_copy_memory((uintptr_t)code->line_table, line_table, code->line_table_size))
        entry->code.line_table_kind = entry->code.line_table_size = 0;
    /* If another thread comes between these, one of the two is added again later. */
    entry->next = store->buckets[hash % BUCKET_COUNT];
    store->buckets[hash % BUCKET_COUNT] = id;
    return id;
}

const struct writer_script_code *script_codes_get(uint32_t id) {
    return &store->entries[id].code;
}
