/* The loader keeps a list of its objects for debuggers. This reads it as a debugger would, through
 * reads that cannot fault, into a snapshot. The snapshot grows when an address is not in it and the
 * list has grown, and is read anew after a dlclose. A sequence count guards its readers. */
#include "agent/loader_list.h"

#include <dlfcn.h>

#include "agent/base/lock.h"
#include "agent/base/sys.h"
#include "agent/elf_image.h"

enum { MAX_OBJECTS = 4096, SPINS_FOR_SNAPSHOT = 1000 };

static struct {
    const struct link_map *first;
    const struct link_map *last_read;
    _Atomic unsigned sequence; /* odd while the snapshot changes */
    unsigned generation;
    size_t count;
    struct loaded_object objects[MAX_OBJECTS];
} list;

void loader_list_init(void) {
    struct link_map *program = NULL;
    if (dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &program) == 0)
        list.first = program;
}

static const struct link_map *next_in_list(const struct link_map *link_map) {
    const struct link_map *next = NULL;
    return sys_read_memory((uintptr_t)&link_map->l_next, &next, sizeof(uintptr_t)) ? next : NULL;
}

/* A library is linked at address 0, so its header lies at its bias. */
static void read_new_objects(void) {
    const struct link_map *link_map;
    while (list.count < MAX_OBJECTS && (link_map = next_in_list(list.last_read)) != NULL) {
        uintptr_t bias = 0;
        struct elf_image image = {0};
        if (!sys_read_memory((uintptr_t)&link_map->l_addr, &bias, sizeof bias))
            break;
        if (!elf_image_read_mapped(bias, bias, &image))
            image.span = (struct unwind_range){0};
        list.objects[list.count++] =
            (struct loaded_object){image.span.start, image.span.end, link_map};
        list.last_read = link_map;
    }
}

static void refresh(unsigned generation) {
    unsigned sequence = list.sequence & ~1U;
    if (!atomic_compare_exchange_strong(&list.sequence, &sequence, sequence + 1))
        return;
    if (list.last_read == NULL || list.generation != generation) {
        list.count = 0;
        list.last_read = list.first;
        list.generation = generation;
    }
    read_new_objects();
    list.sequence = sequence + 2;
}

static bool search(uintptr_t address, unsigned generation, struct loaded_object *object) {
    for (int spin = 0; spin < SPINS_FOR_SNAPSHOT; spin++) {
        unsigned sequence = list.sequence;
        if (sequence % 2 != 0)
            continue;
        size_t index = list.generation == generation ? MIN(list.count, MAX_OBJECTS) : 0;
        bool is_found = false;
        while (index > 0 && !is_found) {
            *object = list.objects[--index];
            is_found = address >= object->start && address < object->end;
        }
        atomic_thread_fence(memory_order_acquire);
        if (list.sequence == sequence)
            return is_found;
    }
    return false;
}

bool loader_list_find(uintptr_t address, unsigned generation, struct loaded_object *object) {
    if (list.first == NULL)
        return false;
    if (search(address, generation, object))
        return true;
    const struct link_map *last_read = list.last_read;
    if (last_read != NULL && list.generation == generation && next_in_list(last_read) == NULL)
        return false;
    refresh(generation);
    return search(address, generation, object);
}

void loader_list_after_fork(void) {
    if (list.sequence % 2 != 0) {
        list.last_read = NULL;
        list.count = 0;
        list.sequence++;
    }
}
