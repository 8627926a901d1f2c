/* The loader keeps a list of its objects for debuggers. This reads it as a debugger would, through
 * reads that cannot fault, into a snapshot that a sequence count guards.
 *
 * Objects also leave without a call of dlclose: iconv's converters, and those of a dlopen that
 * failed. So one that came after start-up is checked to be still in the list at each use. */
#include "agent/code/loader_list.h"

#include <dlfcn.h>

#include "agent/base/lock.h"
#include "agent/base/sys.h"
#include "agent/code/elf_image.h"

enum { MAX_OBJECTS = 4096, SPINS_FOR_SNAPSHOT = 1000 };

struct entry {
    struct loaded_object object;
    uintptr_t bias;
    const void *dynamic_section;
    bool is_from_start_up;
};

static struct {
    const struct link_map *program;
    _Atomic unsigned sequence; /* odd while the snapshot changes */
    unsigned generation;
    size_t count;
    struct entry entries[MAX_OBJECTS];
} list;

static bool read_link(const struct link_map *address, struct link_map *copy) {
    return address != NULL && sys_read_memory((uintptr_t)address, copy, sizeof *copy);
}

static bool describes(const struct entry *entry, const struct link_map *copy) {
    return entry->bias == copy->l_addr && entry->dynamic_section == copy->l_ld;
}

/* Freed memory may still look like a link, but its predecessor no longer leads to it. */
static bool is_still_listed(const struct entry *entry, struct link_map *copy) {
    struct link_map previous = {0};
    return read_link(entry->object.link_map, copy) && describes(entry, copy) &&
           read_link(copy->l_prev, &previous) && previous.l_next == entry->object.link_map;
}

/* A library is linked at address 0, so its header lies at its bias. */
static struct entry read_entry(const struct link_map *address, const struct link_map *copy) {
    struct elf_image image = {0};
    if (!elf_image_read_mapped(copy->l_addr, copy->l_addr, &image))
        image.span = (struct unwind_range){0};
    return (struct entry){.object = {image.span.start, image.span.end, address},
                          .bias = copy->l_addr,
                          .dynamic_section = copy->l_ld};
}

static void refresh(unsigned generation) {
    unsigned sequence = list.sequence & ~1U;
    if (!atomic_compare_exchange_strong(&list.sequence, &sequence, sequence + 1))
        return;
    struct link_map copy = {0};
    size_t count = 0;
    const struct link_map *address = read_link(list.program, &copy) ? copy.l_next : NULL;
    for (; count < MAX_OBJECTS && read_link(address, &copy); address = copy.l_next, count++) {
        struct entry *entry = &list.entries[count];
        if (count >= list.count || entry->object.link_map != address || !describes(entry, &copy))
            *entry = read_entry(address, &copy);
    }
    list.count = count;
    list.generation = generation;
    list.sequence = sequence + 2;
}

void loader_list_init(void) {
    struct link_map *program = NULL;
    if (dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &program) != 0)
        return;
    list.program = program;
    refresh(0);
    for (size_t index = 0; index < list.count; index++)
        list.entries[index].is_from_start_up = true;
}

static bool holds(const struct entry *entry, uintptr_t address) {
    return address >= entry->object.start && address < entry->object.end;
}

/* Copies the entry that holds the address, or else the last. False if the snapshot is of no use. */
static bool search(uintptr_t address, unsigned generation, struct entry *entry) {
    for (int spin = 0; spin < SPINS_FOR_SNAPSHOT; spin++) {
        unsigned sequence = list.sequence;
        if (sequence % 2 != 0)
            continue;
        size_t count = list.generation == generation ? MIN(list.count, MAX_OBJECTS) : 0;
        size_t index = 0;
        while (index + 1 < count && !holds(&list.entries[index], address))
            index++;
        *entry = list.entries[index];
        atomic_thread_fence(memory_order_acquire);
        if (list.sequence == sequence)
            return count > 0;
    }
    return false;
}

/* False if the snapshot may be out of date for this address. */
static bool look_up(uintptr_t address, unsigned generation, struct entry *entry) {
    struct link_map copy = {0};
    if (!search(address, generation, entry))
        return false;
    if (holds(entry, address))
        return entry->is_from_start_up || is_still_listed(entry, &copy);
    return is_still_listed(entry, &copy) && (copy.l_next == NULL || list.count == MAX_OBJECTS);
}

bool loader_list_find(uintptr_t address, unsigned generation, struct loaded_object *object) {
    struct entry entry;
    if (!look_up(address, generation, &entry)) {
        refresh(generation);
        if (!look_up(address, generation, &entry))
            return false;
    }
    *object = entry.object;
    return holds(&entry, address);
}

void loader_list_after_fork(void) {
    if (list.sequence % 2 != 0) {
        list.count = 0;
        list.sequence++;
    }
}
