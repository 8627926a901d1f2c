/* libgcc's functions by which a JIT registers unwind tables. Each has libgcc's version and no
 * default one, so only code that was linked against libgcc_s gets here, and a probe finds what it
 * would find without the agent. They are no more signal-safe than libgcc's own. They ask the loader
 * for the real function, which clears an error that dlerror has not yet reported.
 *
 * libgcc's functions call each other, and may get here again. That also brings the tables of a JIT
 * that has found them with dlsym. */
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "agent/base/agent_stack.h"
#include "agent/code/exports.h"
#include "agent/code/jit_tables.h"
#include "agent/wrappers/wrapper.h"

#ifdef __GLIBC__
#define VERSION_GCC "GCC_3.0"
#ifdef __x86_64__
#define VERSION_GCC_OLDEST VERSION_GCC
#else
#define VERSION_GCC_OLDEST "GLIBC_2.0"
#endif

struct definition {
    const char *name;
    void *address;
};

static int find_in_libgcc(struct dl_phdr_info *object, size_t size, void *argument) {
    (void)size;
    struct definition *definition = argument;
    if (strstr(object->dlpi_name, "libgcc") == NULL)
        return 0;
    struct elf_image image;
    elf_image_read(object->dlpi_phdr, object->dlpi_phnum, object->dlpi_addr, &image);
    struct exports exports = exports_of(&image);
    definition->address = (void *)exports_find(&exports, definition->name).start;
    return definition->address != NULL;
}

/* dladdr would also search all of the object's symbols, of which LLVM has many. */
static int name_owner(struct dl_phdr_info *object, size_t size, void *argument) {
    (void)size;
    struct definition *owner = argument;
    struct elf_image image;
    elf_image_read(object->dlpi_phdr, object->dlpi_phnum, object->dlpi_addr, &image);
    owner->name = object->dlpi_name;
    return (uintptr_t)owner->address - image.span.start < image.span.end - image.span.start;
}

static void *find_in_scope_of(void *caller, const char *name) {
    struct definition owner = {.address = caller};
    if (dl_iterate_phdr(name_owner, &owner) == 0 || owner.name[0] == '\0')
        return NULL;
    void *handle = NEXT(dlopen)(owner.name, RTLD_LAZY | RTLD_NOLOAD);
    if (handle == NULL)
        return NULL;
    void *address = dlsym(handle, name);
    NEXT(dlclose)(handle);
    return address;
}

/* The function that the caller would get without the agent. A plugin's unwinder is often outside
 * the global scope, and can be unloaded, so only a global one is remembered. After a tail call the
 * caller is unknown, but the version says that it was linked against libgcc. */
static void *find_next(struct definition *global, void *caller) {
    if (global->address != NULL)
        return global->address;
    int saved_errno = errno;
    struct definition found = {global->name, dlsym(RTLD_NEXT, global->name)};
    global->address = found.address;
    if (found.address == NULL)
        found.address = find_in_scope_of(caller, found.name);
    if (found.address == NULL) {
        dl_iterate_phdr(find_in_libgcc, &found);
        dlerror();
    }
    errno = saved_errno;
    return found.address;
}

static void add_table(void *table) {
    jit_tables_add((uintptr_t)table, false);
}

static void add_list(void *list) {
    jit_tables_add((uintptr_t)list, true);
}

static void remove_either(void *address) {
    jit_tables_remove((uintptr_t)address);
}

/* The function of libgcc's that this thread is in. Its table has been seen. */
static __thread void *entered;

/* Those that return nothing are passed on as if they did, which is the same on both machines. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own */
#define WRAP_FRAMES(name, since, note, parameters, arguments)                                 \
    EXPORT_VERSION(void *, name, VERSION_##since, parameters) {                               \
        static struct definition global = {#name, NULL};                                      \
        void *outer = entered;                                                                \
        void *next = find_next(&global, outer != NULL ? outer : __builtin_return_address(0)); \
        if (outer == NULL && agent_is_installed())                                            \
            agent_stack_call_or_borrow(note, table);                                          \
        entered = next;                                                                       \
        void *result = next != NULL ? ((void *(*)parameters)next)arguments : NULL;            \
        entered = outer;                                                                      \
        return result;                                                                        \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

WRAP_FRAMES(__register_frame, GCC_OLDEST, add_table, (void *table), (table))
WRAP_FRAMES(__register_frame_info, GCC_OLDEST, add_table, (void *table, void *object),
            (table, object))
WRAP_FRAMES(__register_frame_info_bases, GCC, add_table,
            (void *table, void *object, void *text, void *data), (table, object, text, data))
WRAP_FRAMES(__register_frame_table, GCC_OLDEST, add_list, (void *table), (table))
WRAP_FRAMES(__register_frame_info_table, GCC_OLDEST, add_list, (void *table, void *object),
            (table, object))
WRAP_FRAMES(__register_frame_info_table_bases, GCC, add_list,
            (void *table, void *object, void *text, void *data), (table, object, text, data))
WRAP_FRAMES(__deregister_frame, GCC_OLDEST, remove_either, (void *table), (table))
WRAP_FRAMES(__deregister_frame_info, GCC_OLDEST, remove_either, (void *table), (table))
WRAP_FRAMES(__deregister_frame_info_bases, GCC, remove_either, (void *table), (table))
#endif
