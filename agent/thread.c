#include "agent/thread.h"

#include <sys/mman.h>

#include "agent/events.h"

enum {
    MAX_WARM_BLOCKS = 64,
    PART_ALIGNMENT = 16,
    /* Blocks share a mapping, of which the host has a limited number. The unused ones count against
     * ulimit -v and are resident after mlockall, so they stay a small part of the whole. */
    MAX_BLOCKS_A_MAPPING = 64,
    SPARE_BLOCKS_DIVISOR = 8,
    ADVICE_GUARD = 102, /* MADV_GUARD_INSTALL, since Linux 6.13 */
    MAX_GUARD_MAPPINGS = 256,
};

static struct {
    struct lock lock;
    struct thread *first;
    size_t count;
    char *unused; /* the rest of the newest mapping */
    size_t unused_count;
    size_t made_count;
} pool;

static size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

/* Where the sampler of an event lies in a block. The buffer follows the last: it is large, and is
 * touched only as far as it is used. */
static size_t offset_of_sampler(unsigned id) {
    size_t offset = round_up(sizeof(struct thread), PART_ALIGNMENT);
    for (unsigned earlier = 0; earlier < id; earlier++)
        offset += round_up(events.by_id[earlier].source->sampler_size, PART_ALIGNMENT);
    return offset;
}

static size_t block_size(void) {
    return offset_of_sampler(events.count) + sizeof(struct buffer);
}

/* A guard page, the stack, then the block. */
static size_t slot_size(void) {
    return sys_page_size() + AGENT_STACK_SIZE + round_up(block_size(), sys_page_size());
}

static bool map_slots(size_t count) {
    pool.unused = sys_map(count * slot_size());
    pool.unused_count = pool.unused != NULL ? count : 0;
    return pool.unused != NULL;
}

/* A guard that needs mprotect costs two mappings. The agent's own use of its stack is bounded, and
 * Go gives its handlers a quarter of the size with no guard, so a crowd of threads goes without. */
static void guard(char *page) {
    if (SYS(SYS_madvise, page, sys_page_size(), ADVICE_GUARD) != 0 &&
        pool.made_count < MAX_GUARD_MAPPINGS)
        SYS(SYS_mprotect, page, sys_page_size(), PROT_NONE);
}

/* The caller holds the pool's lock. */
static struct thread *make_block(void) {
    size_t count = MIN(1 + pool.made_count / SPARE_BLOCKS_DIVISOR, (size_t)MAX_BLOCKS_A_MAPPING);
    if (pool.unused_count == 0 && !map_slots(count) && !map_slots(1))
        return NULL;
    char *memory = pool.unused;
    pool.unused += slot_size();
    pool.unused_count--;
    guard(memory);
    pool.made_count++;
    char *block = memory + sys_page_size() + AGENT_STACK_SIZE;
    struct thread *thread = (struct thread *)block;
    for (unsigned id = 0; id < events.count; id++)
        thread->samplers[id] = (struct sampler *)(block + offset_of_sampler(id));
    thread->track.buffer = (struct buffer *)(block + offset_of_sampler(events.count));
    host_thread_add(&thread->host);
    return thread;
}

static struct thread *take_from_pool(void) {
    if (!lock_wait(&pool.lock, &(struct deadline){0}))
        return NULL;
    struct thread *thread = pool.first;
    if (thread != NULL) {
        pool.first = thread->next_free;
        pool.count--;
    } else {
        thread = make_block();
    }
    lock_release(&pool.lock);
    return thread;
}

struct thread *thread_take(const struct thread_launch *launch) {
    signal_mask mask = sys_change_mask(SIG_BLOCK, ~(signal_mask)0);
    struct thread *thread = take_from_pool();
    sys_change_mask(SIG_SETMASK, mask);
    if (thread == NULL)
        return NULL;
    track_count++;
    thread->launch = *launch;
    thread->host.mask = (struct host_mask){0};
    thread->host.is_adopted = launch->origin != THREAD_WRAPPED;
    return thread;
}

static void add_to_pool(struct thread *thread) {
    thread->next_free = pool.first;
    pool.first = thread;
    pool.count++;
}

void thread_give_back(struct thread *thread) {
    if (pool.count >= MAX_WARM_BLOCKS) {
        size_t kept = round_up(sizeof *thread, sys_page_size());
        SYS(SYS_madvise, thread_stack_bottom(thread), AGENT_STACK_SIZE, MADV_DONTNEED);
        SYS(SYS_madvise, (char *)thread + kept, block_size() - kept, MADV_DONTNEED);
    }
    signal_mask mask = sys_change_mask(SIG_BLOCK, ~(signal_mask)0);
    if (lock_wait(&pool.lock, &(struct deadline){0})) {
        add_to_pool(thread);
        lock_release(&pool.lock);
    }
    sys_change_mask(SIG_SETMASK, mask);
    track_count--;
}

void thread_forget_others(void) {
    lock_release(&pool.lock);
    pool.first = NULL;
    pool.count = 0;
    pool.unused_count = 0; /* another thread may have been changing it */
    track_count = 1;
    for (struct host_thread *host = host_thread_first(); host != NULL; host = host->next) {
        host->is_live = false;
        host->redeliveries_under_way = 0;
        lock_release(&thread_of(host)->track.lock);
        if (host != host_thread_self)
            add_to_pool(thread_of(host));
    }
}
