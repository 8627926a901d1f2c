#include "agent/recorder/origins.h"

#include <string.h>

#include "agent/base/sys.h"

enum { BUCKET_BITS = 16, SMALLEST_SIZE = 128, CLASS_COUNT = 9, SLAB_SIZE = 256 << 10 };

#define BUCKETS_SIZE (sizeof(struct origin *) << BUCKET_BITS)

_Static_assert(sizeof(struct origin) + BUFFER_MAX_ENTRY_SIZE <= SMALLEST_SIZE << (CLASS_COUNT - 1),
               "the deepest stack fits the largest class");

struct slab {
    struct slab *previous;
    size_t used;
};

static struct {
    struct origin **buckets;
    struct origin *free_lists[CLASS_COUNT];
    struct slab *slab;
} origins;

static struct origin *carve(size_t size) {
    if (origins.slab == NULL || origins.slab->used + size > SLAB_SIZE) {
        struct slab *slab = sys_map(SLAB_SIZE);
        if (slab == NULL)
            return NULL;
        *slab = (struct slab){origins.slab, sizeof *slab};
        origins.slab = slab;
    }
    origins.slab->used += size;
    return (struct origin *)((char *)origins.slab + origins.slab->used - size);
}

static struct origin *allocate(size_t size) {
    uint8_t size_class = 0;
    while ((size_t)SMALLEST_SIZE << size_class < size)
        size_class++;
    struct origin *origin = origins.free_lists[size_class];
    if (origin != NULL)
        origins.free_lists[size_class] = origin->next;
    else if ((origin = carve((size_t)SMALLEST_SIZE << size_class)) != NULL)
        origin->size_class = size_class;
    return origin;
}

static uint64_t hash_of(const struct writer_thread *thread, const struct buffer_entry *stack) {
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    const uint8_t *labels = (const uint8_t *)(stack->frames + stack->depth);
    uint64_t hash = (thread->serial + 1) * odd;
    for (size_t i = 0; i < stack->depth; i++)
        hash = ((hash ^ hash >> 32) + stack->frames[i]) * odd;
    for (size_t i = 0; i < stack->labels_size; i++)
        hash = (hash + labels[i]) * odd;
    return hash;
}

static bool is_equal(const struct origin *origin, const struct writer_thread *thread,
                     const struct buffer_entry *stack) {
    const struct buffer_entry *kept = origin_stack(origin);
    if (origin->thread.serial != thread->serial || kept->depth != stack->depth ||
        kept->labels_size != stack->labels_size || kept->stop != stack->stop)
        return false;
    for (size_t i = 0; i < stack->depth; i++)
        if (kept->frames[i] != stack->frames[i])
            return false;
    return memcmp(kept->frames + kept->depth, stack->frames + stack->depth, stack->labels_size) ==
           0;
}

static struct origin **bucket_of(uint64_t hash) {
    return &origins.buckets[hash >> (64 - BUCKET_BITS)];
}

static struct origin *add(uint64_t hash, const struct buffer_entry *stack) {
    struct origin *origin = allocate(sizeof *origin + buffer_entry_size(stack));
    if (origin == NULL)
        return NULL;
    memcpy(origin->entry, stack, buffer_entry_size(stack));
    origin->hash = hash;
    origin->references = 0;
    origin->next = *bucket_of(hash);
    *bucket_of(hash) = origin;
    return origin;
}

struct origin *origins_intern(const struct writer_thread *thread,
                              const struct buffer_entry *stack) {
    if (origins.buckets == NULL && (origins.buckets = sys_map(BUCKETS_SIZE)) == NULL)
        return NULL;
    uint64_t hash = hash_of(thread, stack);
    struct origin *origin = *bucket_of(hash);
    while (origin != NULL && (origin->hash != hash || !is_equal(origin, thread, stack)))
        origin = origin->next;
    if (origin == NULL && (origin = add(hash, stack)) == NULL)
        return NULL;
    origin->thread = *thread; /* its name may have changed */
    origin->references++;
    return origin;
}

void origins_release(struct origin *origin) {
    if (--origin->references > 0)
        return;
    struct origin **link = bucket_of(origin->hash);
    while (*link != origin)
        link = &(*link)->next;
    *link = origin->next;
    origin->next = origins.free_lists[origin->size_class];
    origins.free_lists[origin->size_class] = origin;
}

void origins_forget_all(void) {
    for (struct slab *slab = origins.slab, *previous; slab != NULL; slab = previous) {
        previous = slab->previous;
        SYS(SYS_munmap, slab, SLAB_SIZE);
    }
    if (origins.buckets != NULL)
        SYS(SYS_munmap, origins.buckets, BUCKETS_SIZE);
    memset(&origins, 0, sizeof origins);
}
