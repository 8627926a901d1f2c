#include "tools/profile/interpreter.h"

#include "tools/base/text.h"

/* Any other file that holds an interpreter has embedded it, and has code of its own too. */
static const char *const interpreter_files[] = {"python", "python[0-9]*", "libpython[0-9]*",
                                                "platform-python*", NULL};

static const char *const system_files[] = {"libc.*", "libc-[0-9]*", "libpthread[.-]*", "ld-*",
                                           NULL};

static const char *const api_functions[] = {"Py[A-Z_]*", "_Py[A-Z_]*", "_TAIL_CALL_*", NULL};

/* These two tell an embedded interpreter's code from its host's. What they miss keeps its row. */
static const char *const interpreter_sources[] = {
    "*Objects/*object.c",
    "*Objects/abstract.c",
    "*Objects/call.c",
    "*Objects/obmalloc.c",
    "*Objects/stringlib/*",
    "*Objects/clinic/*",
    "*Python/ceval*",
    "*Python/bltinmodule.c",
    "*Python/clinic/*",
    "*Python/import.c",
    "*Python/pythonrun.c",
    "*Include/internal/pycore_*",
    NULL,
};
static const char *const calling_functions[] = {
    "cfunction_call",
    "cfunction_vectorcall_*",
    "method_vectorcall*",
    "function_code_fastcall",
    "object_vacall",
    "slot_tp_*",
    "type_call",
    "gen_send_ex*",
    "gen_iternext",
    "builtin_exec*",
    "builtin_eval*",
    "run_mod",
    "run_eval_code_obj",
    "pyrun_file",
    "pythread_wrapper",
    "pymain_*",
    NULL,
};

static const char *const collector_functions[] = {
    "gc_collect_main*",       "gc_collect_with_callback*",
    "collect_with_callback*", "_PyGC_Collect*",
    "PyGC_Collect",           NULL,
};

static const char *const gil_functions[] = {"take_gil*", "drop_gil*", NULL};

static const char *const bundled_functions[] = {
    "deflate*",  "inflate*", "crc32*", "adler32*", "zng_*", "BZ2_*",     "lzma_*", "ZSTD_*",
    "sqlite3_*", "SSL_*",    "EVP_*",  "PKCS5_*",  "XML_*", "ffi_call*", "mpd_q*", NULL,
};

static const char *const helper_functions[] = {
    "*alloc",
    "*free",
    "*_alloc_*",
    "_int_*",
    "mem*",
    "__mem*",
    "str*",
    "__str*",
    "wcs*",
    "__wcs*",
    "wmem*",
    "__wmem*",
    "*tls_get_addr*",
    "*pthread_getspecific*",
    "__errno_location",
    "*@plt",
    NULL,
};

static const char *const condition_functions[] = {"*pthread_cond_*wait*", NULL};

bool interpreter_owns_module(const struct profile_module *module) {
    return text_matches_any(module->name, interpreter_files, 0);
}

static enum code_role role_in_interpreter(const struct profile_module *module,
                                          const struct profile_function *function) {
    if (text_matches_any(function->name, collector_functions, 0)) {
        return CODE_COLLECTOR;
    }
    if (text_matches_any(function->name, gil_functions, 0)) {
        return CODE_GIL;
    }
    if (text_matches_any(function->name, api_functions, 0)) {
        return CODE_API;
    }
    if (interpreter_owns_module(module)) {
        return text_matches_any(function->name, bundled_functions, 0) ? CODE_BUNDLED
                                                                      : CODE_INTERNAL;
    }
    bool is_known =
        text_matches_any(function->name, calling_functions, 0) ||
        (function->file != NULL && text_matches_any(function->file, interpreter_sources, 0));
    return is_known ? CODE_API : CODE_OTHER;
}

/* Without libc's debug file, the forms of memcpy and its kin that suit the CPU have no names. Nor
 * have some functions that wait, and a profile of waits needs to keep those. */
static enum code_role role_in_system(const struct profile *profile,
                                     const struct profile_function *function) {
    if (text_matches_any(function->name, condition_functions, 0)) {
        return CODE_CONDITION;
    }
    bool is_helper = function->named
                         ? text_matches_any(function->name, helper_functions, 0)
                         : !profile->event_type.includes_sleep && !profile->event_type.is_lock;
    return is_helper ? CODE_HELPER : CODE_SYSTEM;
}

static enum code_role role_of_function(const struct profile *profile,
                                       const struct profile_module *module,
                                       const struct profile_function *function) {
    if (module->holds_interpreter) {
        return role_in_interpreter(module, function);
    }
    if (text_matches_any(module->name, system_files, 0)) {
        return role_in_system(profile, function);
    }
    return interpreter_owns_module(module) ? CODE_SYSTEM : CODE_OTHER;
}

enum code_role interpreter_code_role(const struct profile *profile,
                                     const struct profile_location *location) {
    static const char *const trampolines[] = {"py::*", NULL};
    const struct profile_module *module = &profile->modules.items[location->module];
    const struct profile_function *functions = profile->functions.items;
    const struct profile_function *real =
        &functions[location->frames[location->frame_count - 1].function];
    switch (module->kind) {
    case PROFILE_MODULE_NONE:
        return CODE_MARK;
    case PROFILE_MODULE_KERNEL:
        return CODE_KERNEL;
    case PROFILE_MODULE_SCRIPT:
        return location->address < profile_script_address(PROFILE_SCRIPT_LOST, 0) ? CODE_SCRIPT_ROLE
                                                                                  : CODE_SCRIPT;
    case PROFILE_MODULE_JIT:
        return !real->named || text_matches_any(real->name, trampolines, 0) ? CODE_TRAMPOLINE
                                                                            : CODE_OTHER;
    default:
        break;
    }
    for (uint32_t depth = 0; depth + 1 < location->frame_count && module->holds_interpreter;
         depth++) {
        enum code_role role =
            role_in_interpreter(module, &functions[location->frames[depth].function]);
        if (role == CODE_COLLECTOR || role == CODE_GIL) {
            return role;
        }
    }
    return role_of_function(profile, module, real);
}
