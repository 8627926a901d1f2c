#include "unwind/copied_table.h"

#include "unwind/memory.h"
#include "unwind/setup.h"

enum { RECORD_ALIGNMENT = 4, LARGEST_FUNCTION_PADDING = 64 };

bool unwind_has_index(const struct unwind_module *module) {
    const struct eh_frame_index_entry *entries = NULL;
    return eh_frame_open_index(module, &entries) > 0;
}

static bool describes_code_of(const struct unwind_module *module, const struct fde *fde) {
    uintptr_t start = fde->start + module->bias;
    return range_holds(module->code, start) && start - module->code.start <= UINT32_MAX &&
           fde->end > fde->start && fde->end - fde->start <= module->code.end - start;
}

/* Linkers leave the entries of discarded code in .debug_frame, as if its section lay at address 0.
 * They would hide the real code there. `discarded_end` follows such a run of entries. */
static bool is_discarded(const struct fde *fde, uintptr_t *discarded_end) {
    bool continues = *discarded_end != 0 && fde->start - *discarded_end < LARGEST_FUNCTION_PADDING;
    *discarded_end = fde->start == 0 || continues ? fde->end : 0;
    return *discarded_end != 0;
}

static void sift_down(struct unwind_index_entry *heap, size_t count, size_t parent) {
    struct unwind_index_entry sinking = heap[parent];
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && heap[child + 1].function > heap[child].function;
        if (heap[child].function <= sinking.function)
            break;
        heap[parent] = heap[child];
    }
    heap[parent] = sinking;
}

/* Heapsort, as qsort may allocate. */
static void sort(struct unwind_index_entry *entries, size_t count) {
    for (size_t parent = count / 2; parent-- > 0;)
        sift_down(entries, count, parent);
    while (count-- > 1) {
        struct unwind_index_entry largest = entries[0];
        entries[0] = entries[count];
        entries[count] = largest;
        sift_down(entries, count, 0);
    }
}

size_t unwind_index_section(const struct unwind_section *section,
                            const struct unwind_module *module,
                            struct unwind_index_entry *entries) {
    size_t count = 0;
    uintptr_t discarded_end = 0;
    /* An empty record is passed over, as objects may bring their own ends. */
    for (uintptr_t at = section->bytes.start; at < section->bytes.end;
         at = eh_frame_open_record(section, at).content.end) {
        struct fde fde;
        if (!eh_frame_read_fde(section, at, &fde) || is_discarded(&fde, &discarded_end) ||
            !describes_code_of(module, &fde))
            continue;
        if (entries != NULL)
            entries[count] = (struct unwind_index_entry){
                (uint32_t)(fde.start + module->bias - module->code.start),
                (uint32_t)(at - section->bytes.start)};
        count++;
    }
    if (entries != NULL)
        sort(entries, count);
    return count;
}

/* Whether a CIE's id, version and first letter are here. Those of compilers all have a 'z'. */
static bool looks_like_cie(const struct unwind_section *segment, uintptr_t at) {
    struct cursor cursor = cursor_at(segment->bytes, at + sizeof(uint32_t));
    return cursor_unsigned(&cursor, 4) == 0 && cursor_byte(&cursor) <= 4 &&
           cursor_byte(&cursor) == 'z';
}

/* Follows records for as long as they are sound, and counts the module's functions among them. */
static uintptr_t follow_records(const struct unwind_section *segment,
                                const struct unwind_module *module, uintptr_t start,
                                size_t *functions) {
    for (uintptr_t at = start;;) {
        struct frame_record record = eh_frame_open_record(segment, at);
        struct fde fde;
        if (record.content.failed ||
            (!record.is_cie && (record.cie < start || !eh_frame_read_fde(segment, at, &fde))))
            return at;
        *functions += !record.is_cie && describes_code_of(module, &fde);
        at = record.content.end;
    }
}

/* Data may look like a table, and a program may even embed another's. The real one is taken to be
 * the one that describes the most of this module's code. */
bool unwind_search_for_eh_frame(struct unwind_section *segment,
                                const struct unwind_module *module) {
    struct unwind_range best = {0};
    size_t most = 0;
    for (uintptr_t at = segment->bytes.start + -segment->address % RECORD_ALIGNMENT;
         at < segment->bytes.end; at += RECORD_ALIGNMENT) {
        if (!looks_like_cie(segment, at))
            continue;
        size_t functions = 0;
        uintptr_t end = follow_records(segment, module, at, &functions);
        if (functions > most) {
            best = (struct unwind_range){at, end};
            most = functions;
        }
        if (end > at)
            at += (end - at - 1) / RECORD_ALIGNMENT * RECORD_ALIGNMENT;
    }
    if (most == 0)
        return false;
    segment->address += best.start - segment->bytes.start;
    segment->bytes = best;
    return true;
}

static bool find_in(const struct unwind_copied_table *table, const struct unwind_module *module,
                    uintptr_t address, struct fde *fde) {
    const struct unwind_index_entry *entry = table->entries;
    for (size_t count = table->count; count > 1; count -= count / 2)
        if (entry[count / 2].function <= address - module->code.start)
            entry += count / 2;
    if (table->count == 0 ||
        !eh_frame_read_fde(&table->section, table->section.bytes.start + entry->record, fde))
        return false;
    fde->start += module->bias;
    fde->end += module->bias;
    return address >= fde->start && address < fde->end;
}

bool copied_table_find(const struct unwind_module *module, uintptr_t address, struct fde *fde) {
    if (unwind_known.find_copied_tables == NULL || !range_holds(module->code, address))
        return false;
    const struct unwind_copied_table *table = unwind_known.find_copied_tables(module);
    while (table != NULL && !find_in(table, module, address, fde))
        table = table->next;
    return table != NULL;
}
