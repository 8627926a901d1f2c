#include "agent/sources/heap/resident.h"

#include <fcntl.h>

#include "agent/base/private_descriptors.h"
#include "agent/recorder/journal.h"
#include "agent/recorder/track.h"

#define RUNNING_INTERVAL_NS (30 * NS_PER_MS)
#define WAITING_INTERVAL_NS (250 * NS_PER_MS)

enum { STATM_SIZE = 96 };

/* What makes a reading before a wait due sooner: the live heap has changed by this part, and by so
 * many bytes. Filling those takes much longer than a reading. */
enum { NOTABLE_CHANGE_DIVISOR = 16, NOTABLE_CHANGE_BYTES = 4 << 20 };

static _Atomic int64_t last_reading_ns;
static _Atomic int64_t live_bytes_at_wait; /* as of the last reading before one */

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
    last_reading_ns = now_ns;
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
    int64_t last_ns = last_reading_ns;
    if (now_ns - last_ns >= RUNNING_INTERVAL_NS &&
        atomic_compare_exchange_strong(&last_reading_ns, &last_ns, now_ns))
        resident_note(now_ns);
}

bool resident_is_due_before_wait(int64_t now_ns) {
    int64_t live_bytes = journal_live_bytes();
    int64_t change = live_bytes - live_bytes_at_wait;
    if (now_ns - last_reading_ns < WAITING_INTERVAL_NS &&
        MAX(change, -change) < MAX(live_bytes / NOTABLE_CHANGE_DIVISOR, NOTABLE_CHANGE_BYTES))
        return false;
    live_bytes_at_wait = live_bytes;
    return true;
}
