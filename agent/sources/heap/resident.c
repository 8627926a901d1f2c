#include "agent/sources/heap/resident.h"

#include <fcntl.h>

#include "agent/base/private_descriptors.h"
#include "agent/recorder/journal.h"
#include "agent/recorder/track.h"

#define INTERVAL_NS (250 * NS_PER_MS)

enum { STATM_SIZE = 96 };

static _Atomic int64_t next_ns;

/* The thread's, as the process's shows nothing once its first thread has ended. */
static void read_statm(void *text) {
    long fd = SYS(SYS_openat, AT_FDCWD, "/proc/thread-self/statm", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    SYS(SYS_read, fd, text, STATM_SIZE - 1);
    SYS(SYS_close, fd);
}

static uint64_t take_pages(const char **text) {
    uint64_t pages = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        pages = pages * 10 + (uint64_t)(**text - '0');
    *text += **text == ' ';
    return pages * sys_page_size();
}

void resident_note(int64_t now_ns) {
    char text[STATM_SIZE] = "";
    next_ns = now_ns + INTERVAL_NS;
    private_descriptors_call(read_statm, text, track_is_alone());
    const char *rest = text;
    take_pages(&rest); /* the address space */
    uint64_t resident = take_pages(&rest);
    uint64_t shared = take_pages(&rest);
    if (resident == 0 || !journal_lock())
        return;
    journal_add_memory(sys_monotonic_ns(), resident, resident - MIN(shared, resident));
    journal_unlock();
}

void resident_note_if_due(int64_t now_ns) {
    int64_t due_ns = next_ns;
    if (now_ns >= due_ns && atomic_compare_exchange_strong(&next_ns, &due_ns, now_ns + INTERVAL_NS))
        resident_note(now_ns);
}
