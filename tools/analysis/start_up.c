#include "tools/analysis/start_up.h"

#include <stdlib.h>

#include "tools/base/text.h"

/* A libc without symbols has nameless frames this far in: _start, __libc_start_main and one more.
 */
enum { MOST_LIBC_LEVELS = 3 };

static const char *const start_up_functions[] = {
    "_start",
    "_start_c",
    "__libc_start_*",
    "libc_start_main_stage2",
    "clone",
    "clone3",
    "__clone*",
    "__GI___clone*",
    "thread_start",
    "start_thread",
    /* C++ */
    "execute_native_thread_routine",
    "std::thread::_State_impl*",
    "std::thread::_Invoker*",
    "std::__invoke*",
    "*std::__1::__thread_proxy*",
    /* Rust */
    "std::rt::lang_start*",
    "std::panic::catch_unwind*",
    "std::panicking::*",
    "*std::sys::*::thread_start",
    "*std::thread::*spawn_unchecked*",
    "*__rust_begin_short_backtrace*",
    "__rust_try",
    "*core::ops::function::*call_once*",
    "<alloc::boxed::Box*::call_once*",
    "<core::panic::*::call_once*",
    NULL,
};

/* Whatever calls these belongs to them: a stripped _start, or the `main` that rustc writes. */
static const char *const entries[] = {"__libc_start_main*", "std::rt::lang_start*", NULL};
static const char *const libc_files[] = {"libc.*", "libc-[0-9]*", "libpthread[.-]*", NULL};
static const char *const thread_libraries[] = {"libstdc++.*", NULL};

static bool calls_entry(const struct call_tree *tree, const struct call_node *node) {
    for (uint32_t child = node->first_child; child != CALL_TREE_ROOT;
         child = tree->nodes.items[child].next_sibling) {
        if (text_matches_any(tree->nodes.items[child].name, entries, 0)) {
            return true;
        }
    }
    return false;
}

static bool is_start_up(const struct call_tree *tree, const struct profile *profile,
                        const struct call_node *node, uint32_t level) {
    const struct profile_function *function = &profile->functions.items[node->function];
    const char *module = profile->modules.items[function->module].name;
    bool is_nameless_libc =
        !function->named && level <= MOST_LIBC_LEVELS &&
        (text_matches_any(module, libc_files, 0) || text_matches_any(module, thread_libraries, 0));
    return function->mark == PROFILE_MARK_NONE &&
           (is_nameless_libc || text_matches_any(node->name, start_up_functions, 0) ||
            calls_entry(tree, node));
}

bool *start_up_find(const struct call_tree *tree, const struct profile *profile) {
    bool *found = memory_zeroed(tree->nodes.count, sizeof(*found));
    uint32_t *levels = memory_zeroed(tree->nodes.count, sizeof(*levels)); /* below the process */
    for (uint32_t index = CALL_TREE_ROOT + 1; index < tree->nodes.count; index++) {
        const struct call_node *node = &tree->nodes.items[index];
        bool may_be_process =
            node->function == PROFILE_NONE || (profile->is_folded && node->depth == 1);
        levels[index] = levels[node->parent] + 1;
        found[index] = node->function != PROFILE_NONE &&
                       (levels[index] == 1 || found[node->parent]) &&
                       is_start_up(tree, profile, node, levels[index]);
        levels[index] -= may_be_process && !found[index];
    }
    free(levels);
    return found;
}
