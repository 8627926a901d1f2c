#include "tools/profile/own_code.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/text.h"
#include "tools/profile/interpreter.h"

/* By name, as a program may bring its own copy of them. */
static const char *const runtime_libraries[] = {
    "libc.*",        "libc-[0-9]*", "libpthread[.-]*", "libm[.-]*", "librt[.-]*",
    "libdl[.-]*",    "ld-*",        "libstdc++.*",     "libc++.*",  "libc++abi.*",
    "libgcc_s[.-]*", "libstd-*",    "libunwind*",      NULL,
};

/* A folder below these, such as /usr/lib/postgresql, belongs to one program. */
static const char *const system_libraries[] = {
    "/lib/*", "/lib64/*", "/lib/*-linux-*/*", "/usr/lib/*", "/usr/lib64/*", "/usr/lib/*-linux-*/*",
    NULL,
};

static const char *const runtime_sources[] = {
    "*/include/c++/*",      "/rustc/*",
    "/rust/deps/*",         "*/rustlib/src/*",
    "/usr/src/rustc-*",     "*library/std/src/*",
    "*library/core/src/*",  "*library/alloc/src/*",
    "/usr/include/*bits/*", "/usr/include/fortify/*",
    "/usr/lib/gcc/*",       NULL,
};

static const char *const system_sources[] = {"/usr/include/*", "*/.cargo/registry/*", NULL};

/* Templates and static libraries put these into the program's own file. */
static const char *const runtime_functions[] = {
    "std::*",    "__gnu_cxx::*", "__gthread_*", "__cxa_*", "<std::*", "<core::*",
    "<alloc::*", "<&std::*",     "__rust_*",    "*@plt",   "_start",  NULL,
};

/* A C++ program may have such namespaces too, so these count only for Rust's symbols. They tell
 * its standard library where there is no debug data. */
static const char *const rust_functions[] = {
    "core::*",
    "alloc::*",
    "hashbrown::*",
    "<hashbrown::*",
    "__rustc::*",
    "<[ui]8>::*",
    "<[uif][136][246]>::*",
    "<[ui]128>::*",
    "<[ui]size>::*",
    "<str>::*",
    "<char>::*",
    "<T as *",
    "<&T as *",
    "<&mut T as *",
    NULL,
};
static const char *const rust_symbols[] = {"_R*", "_ZN*17h????????????????E*", NULL};

/* Folded text has no symbols, and these names are unlikely in C++. */
static const char *const plain_rust_functions[] = {"core::ops::*", "core::ptr::*", "core::fmt::*",
                                                   "alloc::*", NULL};

static const char *const package_files[] = {"*/site-packages/*", "*/dist-packages/*", NULL};
static const char *const installed_files[] = {"*/lib/*", "*/lib64/*", "*/site-packages/*", NULL};
static const char *const standard_scripts[] = {"*/lib/python3*/*", "*/lib64/python3*/*",
                                               "<frozen *", NULL};

/* A package's command, such as bin/black, only calls the package. */
static enum code_origin script_origin(const char *file) {
    if (file == NULL) {
        return ORIGIN_RUNTIME;
    }
    if (text_matches_any(file, package_files, 0)) {
        return ORIGIN_PACKAGE_SCRIPT;
    }
    bool is_command = strstr(file, "/bin/") != NULL && !text_ends_with(file, ".py");
    return is_command || text_matches_any(file, standard_scripts, 0) ? ORIGIN_STANDARD_SCRIPT
                                                                     : ORIGIN_OWN;
}

/* Python and its packages bring their libraries along, to whatever folder they are installed in. */
static bool comes_with_python(const struct profile *profile, const struct profile_module *module) {
    if (profile->scripts.count == 0 || module->kind != PROFILE_MODULE_FILE ||
        profile->processes.items[module->process].runtime.status != FORMAT_RUNTIME_IS_READ) {
        return false;
    }
    return interpreter_owns_module(module) || text_matches_any(module->path, installed_files, 0);
}

/* As libpython3.11.so is to python3, where the program itself is little more than `main`. */
static bool is_named_after_program(const struct profile *profile,
                                   const struct profile_module *module) {
    static const char *const ends = "0123456789.-_";
    if (module->process >= profile->processes.count ||
        strncmp(module->name, "lib", strlen("lib")) != 0) {
        return false;
    }
    const char *program = profile->processes.items[module->process].name;
    const char *library = module->name + strlen("lib");
    size_t length = strcspn(program, ends);
    return length > 0 && length == strcspn(library, ends) && strncmp(program, library, length) == 0;
}

static enum code_origin module_origin(const struct profile *profile,
                                      const struct profile_module *module) {
    if (module->flags & FORMAT_MODULE_IS_PROGRAM) {
        return interpreter_owns_module(module) && comes_with_python(profile, module) ? ORIGIN_SYSTEM
                                                                                     : ORIGIN_OWN;
    }
    if (module->kind == PROFILE_MODULE_KERNEL ||
        (module->flags & (FORMAT_MODULE_IS_VDSO | FORMAT_MODULE_IS_AGENT)) ||
        text_matches_any(module->name, runtime_libraries, 0)) {
        return ORIGIN_RUNTIME;
    }
    if (comes_with_python(profile, module)) {
        return ORIGIN_SYSTEM;
    }
    bool is_shared = text_matches_any(module->path, system_libraries, FNM_PATHNAME) &&
                     !is_named_after_program(profile, module);
    return is_shared || module->kind == PROFILE_MODULE_LOST ? ORIGIN_SYSTEM : ORIGIN_OWN;
}

static bool is_of_rusts_library(const struct profile_function *function) {
    return text_matches_any(function->name, rust_functions, 0) &&
           text_matches_any(function->linkage_name, rust_symbols, 0);
}

enum code_origin own_code_origin(const struct own_code *own,
                                 const struct profile_location *location,
                                 const struct profile_frame *frame) {
    const struct profile_function *function = &own->profile->functions.items[frame->function];
    const char *file = function->file != NULL ? function->file : frame->file;
    if (location->mark != PROFILE_MARK_NONE) {
        return ORIGIN_MARK;
    }
    if (profile_is_script(own->profile, location->module)) {
        return script_origin(file);
    }
    if (own->modules[location->module] == ORIGIN_RUNTIME ||
        text_matches_any(function->name, runtime_functions, 0) || is_of_rusts_library(function) ||
        (file != NULL ? text_matches_any(file, runtime_sources, 0)
                      : text_matches_any(function->name, plain_rust_functions, 0))) {
        return ORIGIN_RUNTIME;
    }
    return file != NULL && text_matches_any(file, system_sources, 0)
               ? ORIGIN_SYSTEM
               : own->modules[location->module];
}

/* Of a stack that holds nothing but this location. */
static struct own_site site_within(const struct own_code *own,
                                   const struct profile_location *location) {
    struct own_site site = {.frame = location->frames};
    for (uint32_t depth = 0; depth < location->frame_count; depth++) {
        enum code_origin origin = own_code_origin(own, location, &location->frames[depth]);
        if (origin > site.origin) {
            site = (struct own_site){.frame = &location->frames[depth],
                                     .callee = depth > 0 ? &location->frames[depth - 1] : NULL,
                                     .origin = origin};
        }
    }
    return site;
}

/* A parent comes before its children, so its own site is known. */
static void find_sites(struct own_code *own, const struct own_site *by_location) {
    const struct profile *profile = own->profile;
    for (uint32_t stack = PROFILE_EMPTY_STACK + 1; stack < profile->stacks.count; stack++) {
        const struct profile_location *location = profile_stack_location(profile, stack);
        const struct own_site *outer = &own->sites[profile->stacks.items[stack].parent];
        struct own_site site = by_location[profile->stacks.items[stack].location];
        site.stack = stack;
        if (site.origin < outer->origin) {
            site = *outer;
            if (site.callee == NULL && location->mark == PROFILE_MARK_NONE) {
                site.callee = &location->frames[location->frame_count - 1];
            }
        }
        own->sites[stack] = site;
    }
}

void own_code_build(struct own_code *own, const struct profile *profile) {
    *own = (struct own_code){
        .profile = profile,
        .modules = memory_zeroed(profile->modules.count, sizeof(*own->modules)),
        .sites = memory_zeroed(profile->stacks.count, sizeof(*own->sites)),
    };
    for (size_t index = 0; index < profile->modules.count; index++) {
        own->modules[index] = module_origin(profile, &profile->modules.items[index]);
    }
    struct own_site *by_location = memory_zeroed(profile->locations.count, sizeof(*by_location));
    for (size_t index = 0; index < profile->locations.count; index++) {
        by_location[index] = site_within(own, &profile->locations.items[index]);
    }
    find_sites(own, by_location);
    free(by_location);
}

void own_code_free(struct own_code *own) {
    free(own->modules);
    free(own->sites);
}

char *own_code_place(const struct own_code *own, const struct own_site *site) {
    const struct profile *profile = own->profile;
    if (site->frame->file == NULL) {
        uint32_t module = profile_stack_location(profile, site->stack)->module;
        return memory_copy_string(profile->modules.items[module].name);
    }
    char *raw = memory_format("%s:%" PRIu32, text_base_name(site->frame->file), site->frame->line);
    char *place = text_clean(raw, strlen(raw));
    free(raw);
    return place;
}
