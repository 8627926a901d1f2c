#include "tools/analysis/wait_sites.h"

#include <stdlib.h>
#include <string.h>

#include "tools/analysis/idle.h"
#include "tools/profile/own_code.h"

/* As in a page fault, or a system call that the program makes itself. */
static const char NO_CALL[] = "[no call]";

/* glibc's debug data knows `read` as `__GI___libc_read`. */
static const char *public_name(const char *name) {
    static const char *const prefixes[] = {"__GI_", "__libc_", "__new_", "_IO_new_", "_IO_", "_"};
    for (size_t index = 0; index < COUNT_OF(prefixes); index++) {
        size_t length = strlen(prefixes[index]);
        while (strncmp(name, prefixes[index], length) == 0 && name[length] != '\0') {
            name += length;
        }
    }
    return name;
}

/* The function by which the stack last entered libc or its like; NULL if it ends elsewhere. */
static const struct profile_frame *find_entry(const struct own_code *own, uint32_t stack) {
    const struct profile *profile = own->profile;
    const struct profile_frame *entry = NULL;
    for (uint32_t site = own->sites[stack].stack; stack != site;
         stack = profile->stacks.items[stack].parent) {
        const struct profile_location *location = profile_stack_location(profile, stack);
        if (location->mark != PROFILE_MARK_NONE) {
            continue;
        }
        if (profile_has_role(profile, location, PROFILE_SCRIPT_GIL)) {
            return location->frames;
        }
        if (own->modules[location->module] != ORIGIN_RUNTIME) {
            break;
        }
        entry = &location->frames[location->frame_count - 1];
    }
    return entry;
}

/* `syscall` says less than what called it, such as Rust's Mutex::lock. */
static const char *find_call(const struct own_code *own, uint32_t stack) {
    const struct profile_function *functions = own->profile->functions.items;
    const struct profile_frame *call = find_entry(own, stack);
    const struct own_site *site = &own->sites[stack];
    if (call == NULL || strcmp(functions[call->function].name, "syscall") == 0) {
        call = site->origin == ORIGIN_RUNTIME ? site->frame : site->callee;
    }
    return call != NULL ? public_name(functions[call->function].name) : NO_CALL;
}

/* A server may do all its waiting in one function, as PostgreSQL does in WaitEventSetWait. */
static bool tells_purpose(const struct profile_function *function) {
    return function->named && strcasestr(function->name, "wait") == NULL;
}

static const char *find_caller(const struct own_code *own, const struct own_site *site) {
    const struct profile *profile = own->profile;
    const struct profile_function *functions = profile->functions.items;
    if (site->frame->file != NULL || tells_purpose(&functions[site->frame->function])) {
        return NULL;
    }
    for (uint32_t stack = site->stack; stack != PROFILE_EMPTY_STACK;
         stack = profile->stacks.items[stack].parent) {
        const struct profile_location *location = profile_stack_location(profile, stack);
        const struct profile_function *function = &functions[location->frames->function];
        if (tells_purpose(function) &&
            own_code_origin(own, location, location->frames) == site->origin) {
            return function->name;
        }
    }
    return NULL;
}

static void add_wait(struct wait_sites *sites, struct intern_table *known,
                     const struct own_code *own, const struct profile_sample *sample,
                     bool is_idle) {
    const struct own_site *site = &own->sites[sample->stack];
    const char *call = find_call(own, sample->stack);
    const char *caller = find_caller(own, site);
    uint64_t identity[] = {(uintptr_t)caller, site->frame->function, site->frame->line, is_idle,
                           intern_id(&sites->calls, call, strlen(call))};
    uint32_t index = intern_id(known, identity, sizeof(identity));
    if (index == sites->list.count) {
        *ARRAY_APPEND(sites->list) = (struct wait_site){
            .frame = site->frame,
            .module = profile_stack_location(own->profile, site->stack)->module,
            .place = own_code_place(own, site),
            .caller = caller,
            .call = call,
            .is_idle = is_idle,
        };
    }
    sites->list.items[index].weight += sample->weight;
    profile_waits_add(&sites->list.items[index].waits, &sample->waits);
    *(is_idle ? &sites->idle : &sites->waiting) += sample->weight;
}

static int compare_sites(const void *left_pointer, const void *right_pointer) {
    const struct wait_site *left = left_pointer;
    const struct wait_site *right = right_pointer;
    if (left->weight != right->weight) {
        return left->weight > right->weight ? -1 : 1;
    }
    int by_place = strcmp(left->place, right->place);
    return by_place != 0 ? by_place : strcmp(left->call, right->call);
}

void wait_sites_build(struct wait_sites *sites, const struct profile *profile) {
    struct own_code own;
    struct idle idle;
    struct intern_table known = {0};
    own_code_build(&own, profile);
    idle_find(&idle, &own);
    *sites = (struct wait_sites){.idle_threads = idle.thread_count};
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        enum profile_mark mark = profile_stack_location(profile, sample->stack)->mark;
        if (profile_is_blocked(profile, sample->stack)) {
            add_wait(sites, &known, &own, sample, idle_has(&idle, sample));
        } else if (mark == PROFILE_MARK_READY) {
            sites->ready += sample->weight;
        } else if (mark == PROFILE_MARK_UNSAMPLED) {
            sites->unsampled += sample->weight;
        } else {
            sites->running += sample->weight;
        }
    }
    if (sites->list.count > 0) {
        qsort(sites->list.items, sites->list.count, sizeof(struct wait_site), compare_sites);
    }
    intern_free(&known);
    idle_free(&idle);
    own_code_free(&own);
}

void wait_sites_free(struct wait_sites *sites) {
    for (size_t index = 0; index < sites->list.count; index++) {
        free(sites->list.items[index].place);
    }
    free(sites->list.items);
    intern_free(&sites->calls);
}
