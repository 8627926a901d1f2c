#include "agent/sources/heap/resident.h"

#include "agent/base/private_descriptors.h"
#include "agent/recorder/journal.h"
#include "agent/recorder/track.h"
#include "agent/shared/string_buffer.h"

#define RUNNING_INTERVAL_NS (30 * NS_PER_MS)
#define WAITING_INTERVAL_NS (250 * NS_PER_MS)

enum { STATM_SIZE = 96 };

/* What makes a reading before a wait due sooner: the live heap has changed by this part, and by so
 * many bytes. Filling those takes much longer than a reading. */
enum { NOTABLE_CHANGE_DIVISOR = 16, NOTABLE_CHANGE_BYTES = 4 << 20 };

static _Atomic int64_t last_reading_ns;
static _Atomic int64_t live_bytes_at_wait; /* as of the last reading before one */

static uint64_t take_pages(const char **text) {
    return string_take_number(text) * sys_page_size();
}

void resident_note(int64_t now_ns) {
    char text[STATM_SIZE] = "";
    last_reading_ns = now_ns;
    /* The thread's, as the process's shows nothing once its first thread has ended. */
    private_descriptors_read("/proc/thread-self/statm", text, sizeof text, track_is_alone());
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
