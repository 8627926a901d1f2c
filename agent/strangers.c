#include "agent/strangers.h"

#include <fcntl.h>

#include "agent/adoption.h"
#include "agent/agent.h"
#include "agent/base/installed.h"
#include "agent/base/notes.h"
#include "agent/base/private_descriptors.h"
#include "agent/shared/string_buffer.h"
#include "agent/thread_life.h"

#define TASK_FOLDER "/proc/self/task"
#define SHORTEST_INTERVAL_NS (40 * NS_PER_MS)
/* A look that invites nobody is followed by a rest so many times as long as it took. */
enum { REST_FACTOR = 500 };
#define LONGEST_INTERVAL_NS (10 * NS_PER_SECOND)
/* A thread on its way into the wrapper's code, or out of it, uses less. */
#define INVITATION_NS NS_PER_MS
#define WORTH_NAMING_NS (20 * NS_PER_MS)
#define START_NAP_NS (500 * NS_PER_US)

enum { MAX_INVITATIONS = 256, MAX_NAMED = 6, MAX_START_NAPS = 20, NAME_SIZE = 16 };
/* In /proc/PID/stat. The flag is the kernel's PF_IO_WORKER. */
enum { STATE_FIELD = 3, FLAGS_FIELD = 9, BLOCKED_FIELD = 32, IS_IO_WORKER = 0x10 };

enum obstacle { NO_OBSTACLE, IN_KERNEL, BLOCKS_SIGNAL, NOT_OF_LIBC, CANNOT_TELL };

struct stranger {
    uint32_t tid;
    char state;
    char name[NAME_SIZE];
    enum obstacle obstacle;
};

/* The ids of the known threads as a look begins; without it, a look would take quadratic time. */
struct tid_set {
    uint32_t *slots; /* NULL if there was no memory */
    size_t size;     /* a power of two */
};

struct look {
    struct tid_set known;
    bool invites;
    bool has_invited;
    bool met_starting_thread;
    int64_t reading_ns; /* the CPU time of the task that read the folder */
    size_t named_count;
    struct stranger named[MAX_NAMED];
};

static struct {
    struct lock lock;
    _Atomic int64_t next_look_ns;
    bool has_excess; /* of threads, at the last look */
    size_t named_count;
    uint32_t named_tids[MAX_NAMED];
    _Atomic size_t invitation_count;
    struct invitation {
        uint32_t tid;
        struct timer timer;
    } invitations[MAX_INVITATIONS];
    /* The task that reads them has little stack. */
    _Alignas(8) char entries[4096];
    char status[1024];
} strangers;

static bool is_known(uint32_t tid) {
    FOR_EACH_HOST_THREAD(thread) {
        if (thread->tid == tid)
            return true;
    }
    return false;
}

static uint32_t *slot_of(const struct tid_set *set, uint32_t tid) {
    size_t index = (size_t)tid * 2 & (set->size - 1);
    while (set->slots[index] != 0 && set->slots[index] != tid)
        index = (index + 1) & (set->size - 1);
    return &set->slots[index];
}

static struct tid_set collect_known(void) {
    struct tid_set set = {.size = 1024};
    while (set.size < 4 * (size_t)track_count)
        set.size *= 2;
    set.slots = sys_map(set.size * sizeof *set.slots);
    size_t count = 0;
    FOR_EACH_HOST_THREAD(thread) {
        uint32_t tid = thread->tid;
        if (set.slots != NULL && count++ < set.size / 2)
            *slot_of(&set, tid) = tid;
    }
    return set;
}

static struct invitation *invitation_of(uint32_t tid) {
    for (size_t i = 0; i < strangers.invitation_count; i++)
        if (strangers.invitations[i].tid == tid)
            return &strangers.invitations[i];
    return NULL;
}

static void withdraw(struct invitation *invitation) {
    timer_remove(&invitation->timer);
    *invitation = strangers.invitations[--strangers.invitation_count];
}

static void withdraw_needless_invitations(void) {
    for (size_t i = strangers.invitation_count; i-- > 0;) {
        uint32_t tid = strangers.invitations[i].tid;
        if (sys_thread_cpu_ns(tid) < 0 || is_known(tid))
            withdraw(&strangers.invitations[i]);
    }
}

static bool invite(uint32_t tid) {
    if (invitation_of(tid) != NULL || strangers.invitation_count == MAX_INVITATIONS)
        return false;
    struct invitation invitation = {.tid = tid};
    if (timer_start(&invitation.timer, tid, (struct signal_origin){CAUSE_POLL, 0}, INVITATION_NS,
                    0) != 0) {
        timer_remove(&invitation.timer);
        return false;
    }
    strangers.invitations[strangers.invitation_count++] = invitation;
    return true;
}

static bool read_status(uint32_t tid) {
    char path[sizeof TASK_FOLDER + 32];
    struct string_buffer text = STRING_IN(path);
    string_add(&text, TASK_FOLDER "/");
    string_add_number(&text, tid);
    string_add(&text, "/stat");
    private_descriptors_read(path, strangers.status, sizeof strangers.status, true);
    return strangers.status[0] != '\0';
}

/* `fields` starts with the state. */
static uint64_t status_field(const char *fields, int wanted) {
    for (int field = STATE_FIELD; field < wanted && *fields != '\0'; fields++)
        field += *fields == ' ';
    return string_take_number(&fields);
}

/* Each thread of glibc's registers a list of robust mutexes. It also has thread-local storage, and
 * a stack with room for a signal. */
static enum obstacle obstacle_of(uint32_t tid, const char *fields) {
    if ((status_field(fields, FLAGS_FIELD) & IS_IO_WORKER) != 0)
        return IN_KERNEL;
    void *list = NULL;
    if (SYS(SYS_get_robust_list, tid, &list, &(size_t){0}) != 0)
        return CANNOT_TELL;
    if (list == NULL)
        return NOT_OF_LIBC;
    return (status_field(fields, BLOCKED_FIELD) & AGENT_SIGNAL_BIT) != 0 ? BLOCKS_SIGNAL
                                                                         : NO_OBSTACLE;
}

static bool examine(struct stranger *stranger) {
    if (!read_status(stranger->tid))
        return false;
    const char *name = NULL;
    const char *name_end = NULL; /* the name itself may hold parentheses */
    for (const char *next = strangers.status; *next != '\0'; next++) {
        if (*next == '(' && name == NULL)
            name = next + 1;
        else if (*next == ')')
            name_end = next;
    }
    if (name == NULL || name_end == NULL || name_end < name || name_end[1] == '\0')
        return false;
    struct string_buffer text = STRING_IN(stranger->name);
    string_add_bytes(&text, name, (size_t)(name_end - name));
    stranger->state = name_end[2];
    stranger->obstacle = obstacle_of(stranger->tid, name_end + 2);
    return stranger->state != 'Z' && stranger->state != 'X';
}

static void remember_to_name(struct look *look, const struct stranger *stranger) {
    for (size_t i = 0; i < strangers.named_count; i++)
        if (strangers.named_tids[i] == stranger->tid)
            return;
    if (strangers.named_count == MAX_NAMED)
        return;
    strangers.named_tids[strangers.named_count++] = stranger->tid;
    look->named[look->named_count++] = *stranger;
}

static void meet(struct look *look, uint32_t tid) {
    if (look->known.slots != NULL && *slot_of(&look->known, tid) == tid)
        return;
    struct stranger stranger = {.tid = tid};
    /* Only a thread of this process has a clock that can be read, whatever /proc is mounted. */
    int64_t cpu_ns = is_known(tid) ? -1 : sys_thread_cpu_ns(tid);
    if (cpu_ns < 0 || !examine(&stranger))
        return;
    if (stranger.obstacle == NO_OBSTACLE)
        look->has_invited |= look->invites && invite(tid);
    else if (cpu_ns >= WORTH_NAMING_NS && !thread_life_has_just_ended(tid))
        remember_to_name(look, &stranger);
    else if (cpu_ns < INVITATION_NS && stranger.state == 'R')
        look->met_starting_thread = true;
}

static void read_folder(void *argument) {
    struct look *look = argument;
    int64_t start_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct entry {
        uint64_t inode;
        int64_t offset;
        uint16_t size;
        uint8_t type;
        char name[];
    };
    long folder = SYS(SYS_openat, AT_FDCWD, TASK_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    uint64_t reader = (uint64_t)SYS(SYS_gettid);
    long size;
    while ((size = SYS(SYS_getdents64, folder, strangers.entries, sizeof strangers.entries)) > 0) {
        for (long offset = 0; offset < size;) {
            const struct entry *entry = (const struct entry *)(strangers.entries + offset);
            const char *name = entry->name;
            uint64_t tid = string_take_number(&name);
            if (tid != 0 && tid != reader)
                meet(look, (uint32_t)tid);
            offset += entry->size;
        }
    }
    SYS(SYS_close, folder);
    look->reading_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

static void warn_of(const struct stranger *stranger) {
    static const char *const reasons[] = {
        [IN_KERNEL] = "is a worker of io_uring, which runs only in the kernel",
        [BLOCKS_SIGNAL] = "was started out of the agent's sight and blocks SIGURG, as libc's "
                          "helpers for aio and timers do",
        [NOT_OF_LIBC] = "does not come from glibc, and a thread from a bare system call may have "
                        "no room for a signal on its stack",
        [CANNOT_TELL] = "was started out of the agent's sight, and get_robust_list, which tells "
                        "whether it can take a signal, is denied",
    };
    NOTE_WARNING("A thread named \"", stranger->name, "\" is not sampled: it ",
                 reasons[stranger->obstacle], ". Its CPU time is [unsampled].");
}

/* The folder has a link for each thread, and two more. */
static bool may_have_strangers(void) {
    struct stat status;
    return sys_stat(TASK_FOLDER, &status) == 0 && status.st_nlink > track_count + 2;
}

/* The caller holds the lock. */
static struct look look_around(bool invites) {
    struct look look = {.invites = invites};
    withdraw_needless_invitations();
    if (may_have_strangers()) {
        look.known = collect_known();
        private_descriptors_call(read_folder, &look, false);
        if (look.known.slots != NULL)
            SYS(SYS_munmap, look.known.slots, look.known.size * sizeof *look.known.slots);
    }
    for (size_t i = 0; i < look.named_count; i++)
        warn_of(&look.named[i]);
    return look;
}

/* A thread that is starting or ending, or a brief task of the agent's, is gone by the next look. */
static bool is_excess_lasting(void) {
    bool had_excess = strangers.has_excess;
    strangers.has_excess = may_have_strangers();
    return (had_excess && strangers.has_excess) || strangers.invitation_count > 0;
}

void strangers_look_if_due(int64_t now_ns) {
    if (now_ns < strangers.next_look_ns || !lock_try(&strangers.lock))
        return;
    bool is_first = strangers.next_look_ns == 0;
    strangers.next_look_ns = now_ns + SHORTEST_INTERVAL_NS;
    if (!is_first && agent_is_sampling()) {
        int64_t start_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        adoption_reap();
        struct look look = is_excess_lasting() ? look_around(true) : (struct look){0};
        int64_t cost_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns + look.reading_ns;
        if (!look.has_invited)
            strangers.next_look_ns += MIN(cost_ns * REST_FACTOR, LONGEST_INTERVAL_NS);
    }
    lock_release(&strangers.lock);
}

void strangers_look_for_new(void) {
    for (int naps = 0; naps < MAX_START_NAPS && agent.phase != AGENT_OFF; naps++) {
        if (!lock_wait(&strangers.lock, &(struct deadline){0}))
            return;
        adoption_reap();
        bool must_wait = look_around(true).met_starting_thread;
        lock_release(&strangers.lock);
        if (!must_wait)
            return;
        struct timespec nap = sys_timespec(START_NAP_NS);
        SYS(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &nap, NULL);
    }
}

void strangers_name_remaining(void) {
    if (!lock_try(&strangers.lock))
        return;
    adoption_reap();
    if (sys_clock_ns(CLOCK_PROCESS_CPUTIME_ID) >= WORTH_NAMING_NS)
        look_around(false);
    lock_release(&strangers.lock);
}

bool strangers_accept_invitation(void) {
    if (!lock_wait(&strangers.lock, &(struct deadline){0}))
        return false;
    struct invitation *invitation = invitation_of((uint32_t)SYS(SYS_gettid));
    if (invitation != NULL)
        withdraw(invitation);
    lock_release(&strangers.lock);
    return invitation != NULL;
}

void strangers_withdraw_invitations(void) {
    if (!lock_wait(&strangers.lock, &(struct deadline){0}))
        return;
    while (strangers.invitation_count > 0)
        withdraw(&strangers.invitations[0]);
    lock_release(&strangers.lock);
}

void strangers_after_fork(void) {
    strangers.next_look_ns = 0;
    strangers.invitation_count = 0;
    strangers.named_count = 0;
    lock_release(&strangers.lock);
}
