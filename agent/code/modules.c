/* The program, libc and the agent are never unloaded, and are known from the start. Any other
 * library is met in the handler, where the loader says which object holds the address. What that
 * object's headers said is cached by its place, and checked against its build id at each use, as
 * another library may have taken the place since. */
#include "agent/code/modules.h"

#include <string.h>
#include <sys/auxv.h>

#include "agent/base/lock.h"
#include "agent/base/sys.h"
#include "agent/code/loader.h"
#include "agent/code/module_files.h"
#include "agent/shared/string_buffer.h"

enum { PROGRAM, LIBC, AGENT, PERMANENT_COUNT };
enum { INDEX_BITS = 12, INDEX_SIZE = 1 << INDEX_BITS, MAX_PROBES = 8, SLOT_COUNT = 2048 };

struct placement {
    struct loaded_object object;
    struct unwind_module module;
    const uint64_t *build_id; /* NULL unless it lies in the first page, which any object maps */
    uint64_t mark;            /* the start of the build id, or else a hash of the name */
    unsigned generation;
};

static struct {
    struct unwind_module permanent[PERMANENT_COUNT];
    struct elf_image program;
    /* Slots fill in turn, so that few pages are touched. The index leads from an object's start to
     * its slot, and may be stale. Slot 0 stays empty. */
    _Atomic unsigned slots_taken;
    _Atomic uint16_t index[INDEX_SIZE];
    struct placement_slot {
        _Atomic unsigned sequence; /* odd while it changes */
        struct placement placement;
    } slots[SLOT_COUNT];
} modules;

static __thread bool holds_pin;

static bool holds_code_at(const struct unwind_module *module, uintptr_t address) {
    return address - module->code.start < module->code.end - module->code.start;
}

static int add_if_permanent(struct dl_phdr_info *object, size_t size, void *visited) {
    (void)size;
    struct elf_image image;
    elf_image_read(object->dlpi_phdr, object->dlpi_phnum, object->dlpi_addr, &image);
    if ((*(size_t *)visited)++ == 0) {
        image.module.id =
            module_files_add(&image, (const char *)getauxval(AT_EXECFN), FORMAT_MODULE_IS_PROGRAM);
        modules.permanent[PROGRAM] = image.module;
        modules.program = image;
    } else if (holds_code_at(&image.module, (uintptr_t)modules_init)) {
        image.module.id = module_files_add(&image, object->dlpi_name, FORMAT_MODULE_IS_AGENT);
        modules.permanent[AGENT] = image.module;
    } else if (string_ends_with(object->dlpi_name, "/libc.so.6")) {
        image.module.id = module_files_add(&image, object->dlpi_name, 0);
        modules.permanent[LIBC] = image.module;
    }
    return modules.permanent[AGENT].id != 0 && modules.permanent[LIBC].id != 0;
}

void modules_init(const char *working_directory) {
    module_files_init(working_directory);
    loader_init();
    dl_iterate_phdr(add_if_permanent, &(size_t){0});
}

static uint64_t mark_of(const struct placement *placement) {
    uint64_t mark;
    if (placement->build_id == NULL)
        return string_hash(placement->object.link_map->l_name);
    memcpy(&mark, placement->build_id, sizeof mark);
    return mark;
}

static bool find_cached(const struct placement_slot *slot, const struct loaded_object *object,
                        struct placement *placement) {
    unsigned sequence = slot->sequence;
    *placement = slot->placement;
    atomic_thread_fence(memory_order_acquire);
    return sequence % 2 == 0 && sequence == slot->sequence &&
           placement->object.start == object->start && placement->object.end == object->end &&
           placement->object.link_map == object->link_map &&
           (placement->build_id != NULL || placement->generation == loader_generation()) &&
           placement->mark == mark_of(placement);
}

static bool is_vdso(const struct loaded_object *object) {
    const char *name = object->link_map->l_name;
    return name[0] == '\0' || string_starts_with(name, "linux-vdso.so") ||
           string_starts_with(name, "linux-gate.so");
}

static bool read_placement(const struct loaded_object *object, struct placement *placement) {
    struct elf_image image;
    *placement = (struct placement){.object = *object, .generation = loader_generation()};
    if (!elf_image_read_mapped(object->start, object->link_map->l_addr, &image) ||
        holds_code_at(&modules.permanent[PROGRAM], image.module.code.start))
        return false;
    placement->module = image.module;
    placement->module.id = module_files_add(&image, object->link_map->l_name,
                                            is_vdso(object) ? FORMAT_MODULE_IS_VDSO : 0);
    if (image.build_id_size >= sizeof(uint64_t) &&
        (uintptr_t)image.build_id + sizeof(uint64_t) - object->start <= sys_page_size())
        placement->build_id = (const uint64_t *)image.build_id;
    placement->mark = mark_of(placement);
    return true;
}

/* The index entry that leads to this address's slot, or else the one to give it. */
static _Atomic uint16_t *index_entry_for(uintptr_t start) {
    size_t home = start * UINT64_C(0x9e3779b97f4a7c15) >> (64 - INDEX_BITS);
    for (size_t probe = 0; probe < MAX_PROBES; probe++) {
        _Atomic uint16_t *entry = &modules.index[(home + probe) % INDEX_SIZE];
        unsigned number = *entry;
        if (number == 0 || modules.slots[number].placement.object.start == start)
            return entry;
    }
    return &modules.index[home];
}

static bool find_placement(const struct loaded_object *object, struct placement *placement) {
    _Atomic uint16_t *entry = index_entry_for(object->start);
    struct placement_slot *slot = &modules.slots[*entry];
    if (find_cached(slot, object, placement))
        return true;
    if (!read_placement(object, placement))
        return false;
    if (slot->placement.object.start != object->start) {
        uint16_t number = (uint16_t)(1 + modules.slots_taken++ % (SLOT_COUNT - 1));
        slot = &modules.slots[number];
        *entry = number;
    }
    unsigned sequence = slot->sequence & ~1U;
    if (atomic_compare_exchange_strong(&slot->sequence, &sequence, sequence + 1)) {
        slot->placement = *placement;
        slot->sequence = sequence + 2;
    }
    return true;
}

bool modules_find(uintptr_t address, bool guessed, struct unwind_module *module) {
    for (size_t i = 0; i < PERMANENT_COUNT; i++) {
        if (holds_code_at(&modules.permanent[i], address)) {
            *module = modules.permanent[i];
            return true;
        }
    }
    /* A library with a true frame on this stack is not being unloaded; a guess may hit any. */
    if (guessed && !holds_pin && !(holds_pin = loader_pin()))
        return false;
    struct loaded_object object;
    struct placement placement;
    if (!loader_find(address, &object) || !find_placement(&object, &placement))
        return false;
    *module = placement.module;
    return module->id != 0 && holds_code_at(module, address);
}

void modules_end_walk(void) {
    if (holds_pin)
        loader_unpin();
    holds_pin = false;
}

unwind_frame modules_frame_at(uintptr_t address, bool is_exact) {
    struct unwind_module module;
    if (!modules_find(address, true, &module))
        module = (struct unwind_module){0};
    modules_end_walk();
    return writer_frame(module.id, address - module.bias, is_exact);
}

static bool find_data(uintptr_t address, struct unwind_module *module) {
    *module = modules.permanent[PROGRAM];
    if (address >= modules.program.span.start && address < modules.program.span.end)
        return true;
    struct loaded_object object;
    struct placement placement;
    if (!(holds_pin || (holds_pin = loader_pin())) || !loader_find(address, &object) ||
        !find_placement(&object, &placement))
        return false;
    *module = placement.module;
    return module->id != 0;
}

unwind_frame modules_place_of_data(uintptr_t address) {
    struct unwind_module module;
    if (!find_data(address, &module))
        module = (struct unwind_module){0};
    modules_end_walk();
    return writer_frame(module.id, address - module.bias, false);
}

const struct elf_image *modules_program(void) {
    return &modules.program;
}

uint32_t modules_agent_id(void) {
    return modules.permanent[AGENT].id;
}

const char *modules_agent_path(void) {
    return modules_agent_id() != 0 ? module_files_get(modules_agent_id())->path : "libxagent.so";
}

bool modules_image_at(uintptr_t address, struct elf_image *image) {
    if (modules.permanent[PROGRAM].id == 0)
        return false;
    if (holds_code_at(&modules.permanent[PROGRAM], address)) {
        *image = modules.program;
        return true;
    }
    struct loaded_object object;
    return loader_find(address, &object) &&
           elf_image_read_mapped(object.start, object.link_map->l_addr, image);
}
