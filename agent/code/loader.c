#include "agent/code/loader.h"

#include <dlfcn.h>
#include <stddef.h>

#include "agent/base/lock.h"
#include "agent/code/loader_list.h"

/* glibc's struct dl_find_object, which older headers lack. */
struct found_object {
    unsigned long long flags;
    void *start;
    void *end;
    struct link_map *link_map;
    void *eh_frame_hdr;
    unsigned long long reserved[7];
};

static struct {
    int (*find_object)(void *address, struct found_object *found);
    _Atomic unsigned generation;
    _Atomic int unloads;
    _Atomic int pins;
} loader;

void loader_init(void) {
#if defined(__GLIBC__) && !defined(XAGENT_WITHOUT_DL_FIND_OBJECT)
    loader.find_object = dlvsym(RTLD_DEFAULT, "_dl_find_object", "GLIBC_2.35");
#endif
    if (loader.find_object == NULL)
        loader_list_init();
}

bool loader_find(uintptr_t address, struct loaded_object *object) {
    if (loader.find_object == NULL)
        return loader_list_find(address, loader.generation, object);
    struct found_object found;
    if (loader.find_object((void *)address, &found) != 0)
        return false;
    *object = (struct loaded_object){(uintptr_t)found.start, (uintptr_t)found.end, found.link_map};
    return found.link_map != NULL;
}

void loader_begin_unload(void) {
    loader.unloads++;
    struct deadline deadline = {0};
    while (loader.pins > 0 && deadline_nap(&deadline))
        continue;
}

void loader_end_unload(void) {
    loader.generation++;
    if (loader.unloads > 0)
        loader.unloads--;
}

unsigned loader_generation(void) {
    return loader.generation;
}

bool loader_pin(void) {
    loader.pins++;
    if (loader.unloads == 0)
        return true;
    loader.pins--;
    return false;
}

void loader_unpin(void) {
    loader.pins--;
}

void loader_after_fork(void) {
    loader.pins = 0;
    loader.unloads = 0;
    loader_list_after_fork();
}
