/* Contention with known answers. The argument names a case; each prints, for the functions that
 * wait or hold, the nanoseconds that it has measured itself. */
#include "tests/hosts/locks.h"

#include <threads.h>

#define KEEP __attribute__((noipa))
#define NO_TAIL_CALL __asm__ volatile("")

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

#define TIMED(call)               \
    ({                            \
        int64_t start = now_ns(); \
        call;                     \
        now_ns() - start;         \
    })

/* Three threads hold one mutex for 1, 2 and 6 ms at a time. */
enum { TURNS = 60 };
static struct turn {
    int64_t asked, taken;
    long ms;
} turns[3 * TURNS];
static int turn_count;

__attribute__((always_inline)) static inline void *take_turns(long ms) {
    for (int i = 0; i < TURNS; i++) {
        int64_t asked = now_ns();
        pthread_mutex_lock(&first);
        turns[turn_count++] = (struct turn){asked, now_ns(), ms};
        usleep(ms * MS);
        pthread_mutex_unlock(&first);
        usleep(300);
    }
    return NULL;
}

#define HOLDER(ms)                              \
    KEEP static void *hold_##ms(void *unused) { \
        (void)unused;                           \
        return take_turns(ms);                  \
    }
HOLDER(1)
HOLDER(2)
HOLDER(6)

/* A hold lasts until the next one begins. */
static void three_holders(void) {
    pthread_t threads[] = {start_thread(hold_1, NULL), start_thread(hold_2, NULL),
                           start_thread(hold_6, NULL)};
    for (int i = 0; i < COUNT(threads); i++)
        join_thread(threads[i]);
    int64_t caused[7] = {0};
    for (struct turn *wait = turns; wait < turns + turn_count; wait++)
        for (struct turn *hold = turns; hold < wait; hold++)
            if (hold[1].taken > wait->asked)
                caused[hold->ms] +=
                    hold[1].taken - (hold->taken > wait->asked ? hold->taken : wait->asked);
    printf("hold_1 %ld\nhold_2 %ld\nhold_6 %ld\n", caused[1], caused[2], caused[6]);
}

/* Each form of each lock, with one holder and one waiter. */
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spin_lock;
static pthread_mutex_t robust, inheriting, recursive;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static mtx_t c11;

static void let_waiter_wait(void) {
    sem_post(&is_held);
    usleep(30 * MS);
}

#define FORM(name, hold, wait, release)                     \
    KEEP static void *hold_##name(void *unused) {           \
        hold;                                               \
        let_waiter_wait();                                  \
        release;                                            \
        usleep(10 * MS);                                    \
        return unused;                                      \
    }                                                       \
    KEEP static void wait_##name(void) {                    \
        pthread_t holder = start_holder(hold_##name, NULL); \
        printf(#name " %ld\n", TIMED(wait));                \
        release;                                            \
        join_thread(holder);                                \
    }
#define MUTEX_FORM(name, mutex, wait) \
    FORM(name, MUST(pthread_mutex_trylock(mutex) == 0), wait, pthread_mutex_unlock(mutex))
#define RWLOCK_FORM(name, hold, wait) \
    FORM(name, hold(&rwlock), wait, pthread_rwlock_unlock(&rwlock))
#define REAL_END after(CLOCK_REALTIME, 9000 * MS)
#define STEADY_END CLOCK_MONOTONIC, after(CLOCK_MONOTONIC, 9000 * MS)

MUTEX_FORM(timed, &first, pthread_mutex_timedlock(&first, REAL_END))
MUTEX_FORM(robust, &robust, pthread_mutex_lock(&robust))
MUTEX_FORM(inheriting, &inheriting, pthread_mutex_lock(&inheriting))
MUTEX_FORM(recursive, &recursive, pthread_mutex_lock(&recursive))
RWLOCK_FORM(write, pthread_rwlock_tryrdlock, pthread_rwlock_wrlock(&rwlock))
RWLOCK_FORM(timed_read, pthread_rwlock_trywrlock, pthread_rwlock_timedrdlock(&rwlock, REAL_END))
RWLOCK_FORM(timed_write, pthread_rwlock_wrlock, pthread_rwlock_timedwrlock(&rwlock, REAL_END))
FORM(spin, pthread_spin_lock(&spin_lock), pthread_spin_lock(&spin_lock),
     pthread_spin_unlock(&spin_lock))
FORM(c11, mtx_trylock(&c11), mtx_lock(&c11), mtx_unlock(&c11))
FORM(c11_timed, mtx_lock(&c11), mtx_timedlock(&c11, REAL_END), mtx_unlock(&c11))
#ifdef __GLIBC__
MUTEX_FORM(clock, &first, pthread_mutex_clocklock(&first, STEADY_END))
RWLOCK_FORM(clock_read, pthread_rwlock_wrlock, pthread_rwlock_clockrdlock(&rwlock, STEADY_END))
RWLOCK_FORM(clock_write, pthread_rwlock_rdlock, pthread_rwlock_clockwrlock(&rwlock, STEADY_END))
#endif

/* The condition wait lets the mutex go, and its own length is no contention. */
KEEP static void *hold_condition(void *unused) {
    pthread_mutex_lock(&first);
    let_waiter_wait();
    pthread_cond_timedwait(&condition, &first, after(CLOCK_REALTIME, 60 * MS));
    pthread_mutex_unlock(&first);
    return unused;
}

KEEP static void wait_condition(void) {
    pthread_t holder = start_holder(hold_condition, NULL);
    printf("condition %ld\n", TIMED(pthread_mutex_lock(&first)));
    pthread_mutex_unlock(&first);
    join_thread(holder);
}

KEEP static void *hold_timeout(void *unused) {
    pthread_mutex_lock(&first);
    let_waiter_wait();
    usleep(100 * MS);
    pthread_mutex_unlock(&first);
    return unused;
}

KEEP static void wait_timeout(void) {
    pthread_t holder = start_holder(hold_timeout, NULL);
    printf("timeout %ld\n", TIMED(pthread_mutex_timedlock(&first, after(CLOCK_REALTIME, 70 * MS))));
    join_thread(holder);
}

static void forms(void) {
    init_mutex(&robust, PTHREAD_MUTEX_NORMAL, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    init_mutex(&inheriting, PTHREAD_MUTEX_NORMAL, pthread_mutexattr_setprotocol,
               PTHREAD_PRIO_INHERIT);
    init_mutex(&recursive, PTHREAD_MUTEX_RECURSIVE, NULL, 0);
    MUST(pthread_spin_init(&spin_lock, 0) == 0 && mtx_init(&c11, mtx_timed) == thrd_success);
    void (*const cases[])(void) = {
        wait_timed, wait_robust,     wait_inheriting,  wait_recursive,
        wait_write, wait_timed_read, wait_timed_write, wait_spin,
        wait_c11,   wait_c11_timed,  wait_condition,   wait_timeout,
#ifdef __GLIBC__
        wait_clock, wait_clock_read, wait_clock_write,
#endif
    };
    for (int i = 0; i < COUNT(cases); i++)
        cases[i]();
}

/* The holder is in a child, where nobody waits. */
KEEP static void other_process(void) {
    struct {
        pthread_mutex_t mutex;
        sem_t is_held;
    } *shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    init_mutex(&shared->mutex, PTHREAD_MUTEX_NORMAL, pthread_mutexattr_setpshared,
               PTHREAD_PROCESS_SHARED);
    MUST(sem_init(&shared->is_held, 1, 0) == 0);
    pid_t child = fork();
    if (child == 0) {
        pthread_mutex_lock(&shared->mutex);
        sem_post(&shared->is_held);
        usleep(LONG_HOLD);
        exit(pthread_mutex_unlock(&shared->mutex));
    }
    sem_wait(&shared->is_held);
    printf("other_process %ld\n", TIMED(pthread_mutex_lock(&shared->mutex)));
    expect_exit(child, 0);
}

/* Very many short waits, and one long wait for another lock among them. */
static _Atomic int64_t storm_ns;

KEEP static void *wait_often(void *unused) {
    int64_t waited = 0;
    for (int64_t end = now_ns() + 700000000; now_ns() < end;) {
        if (pthread_mutex_trylock(&second) != 0)
            waited += TIMED(pthread_mutex_lock(&second));
        for (volatile int step = 0; step < 2000; step++)
            continue;
        pthread_mutex_unlock(&second);
    }
    storm_ns += waited;
    return unused;
}

static void storm(void) {
    pthread_t threads[4];
    for (int i = 0; i < COUNT(threads); i++)
        threads[i] = start_thread(wait_often, NULL);
    usleep(500 * MS);
    wait_timed();
    for (int i = 0; i < COUNT(threads); i++)
        join_thread(threads[i]);
    printf("often %ld\n", storm_ns);
}

static pthread_barrier_t both_hold;

__attribute__((always_inline)) static inline void lock_both(pthread_mutex_t *one,
                                                            pthread_mutex_t *other) {
    pthread_mutex_lock(one);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(other);
    NO_TAIL_CALL;
}

KEEP static void *lock_forwards(void *unused) {
    lock_both(&first, &second);
    return unused;
}

KEEP static void lock_backwards(void) {
    lock_both(&second, &first);
}

static void deadlock(void) {
    MUST(pthread_barrier_init(&both_hold, NULL, 2) == 0);
    start_thread(lock_forwards, NULL);
    lock_backwards();
}

/* The mutexes are first so busy that not every wait can be announced. */
static void *queue_often(void *unused) {
    for (int i = 0; i < 200; i++) {
        pthread_mutex_lock(&first);
        usleep(300);
        pthread_mutex_unlock(&first);
    }
    return unused;
}

static void *queue_and_lock_forwards(void *unused) {
    queue_often(unused);
    pthread_barrier_wait(&both_hold);
    return lock_forwards(unused);
}

static void inheriting_deadlock(void) {
    init_mutex(&first, PTHREAD_MUTEX_NORMAL, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
    init_mutex(&second, PTHREAD_MUTEX_NORMAL, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
    MUST(pthread_barrier_init(&both_hold, NULL, 2) == 0);
    start_thread(queue_and_lock_forwards, NULL);
    queue_often(NULL);
    pthread_barrier_wait(&both_hold);
    lock_backwards();
}

/* Both of these end in a jump. Only the first has held the mutex. */
KEEP __attribute__((optimize("O2", "optimize-sibling-calls"))) static void hold_to_the_end(void) {
    pthread_mutex_lock(&first);
    let_waiter_wait();
    pthread_mutex_unlock(&first);
}

KEEP __attribute__((optimize("O2", "optimize-sibling-calls"))) static void only_unlock(void) {
    pthread_mutex_unlock(&first);
}

KEEP static void only_lock(void) {
    pthread_mutex_lock(&first);
    NO_TAIL_CALL;
}

KEEP static void *call_holder(void *unused) {
    hold_to_the_end();
    return unused;
}

KEEP static void *hold_by_helpers(void *unused) {
    only_lock();
    let_waiter_wait();
    only_unlock();
    return unused;
}

static void wait_behind(void *(*body)(void *), const char *name) {
    pthread_t holder = start_holder(body, NULL);
    printf("%s %ld\n", name, TIMED(pthread_mutex_lock(&first)));
    pthread_mutex_unlock(&first);
    join_thread(holder);
}

static void tail_calls(void) {
    wait_behind(call_holder, "hold_to_the_end");
    wait_behind(hold_by_helpers, "hold_by_helpers");
}

/* Brief readers come and go during one long read. */
KEEP static void read_briefly(void) {
    pthread_rwlock_rdlock(&rwlock);
    pthread_rwlock_unlock(&rwlock);
    NO_TAIL_CALL;
}

KEEP static void *read_for_long(void *unused) {
    pthread_rwlock_rdlock(&rwlock);
    sem_post(&is_held);
    for (int i = 0; i < 20; i++) {
        usleep(5 * MS);
        read_briefly();
    }
    pthread_rwlock_unlock(&rwlock);
    return unused;
}

static void readers(void) {
    pthread_t reader = start_holder(read_for_long, NULL);
    printf("writer %ld\n", TIMED(pthread_rwlock_wrlock(&rwlock)));
    join_thread(reader);
}

/* A thread unlocks, and a child that came before the local waiter holds the mutex next. */
static void *wait_second(void *mutex) {
    printf("waiter %ld\n", TIMED(pthread_mutex_lock(mutex)));
    pthread_mutex_unlock(mutex);
    return NULL;
}

KEEP static void hand_to_child(void) {
    pthread_mutex_t *mutex =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    init_mutex(mutex, PTHREAD_MUTEX_NORMAL, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
    pthread_mutex_lock(mutex);
    pid_t child = fork();
    if (child == 0) {
        pthread_mutex_lock(mutex);
        usleep(300 * MS);
        exit(pthread_mutex_unlock(mutex));
    }
    /* Both are then in their third stage of waiting, and the child began its own first. */
    usleep(60 * MS);
    pthread_t waiter = start_thread(wait_second, mutex);
    printf("hand_to_child %ld\n", TIMED(usleep(220 * MS)));
    pthread_mutex_unlock(mutex);
    join_thread(waiter);
    expect_exit(child, 0);
}

/* Real-time waiters print their turn, and their priority once they have unlocked. */
static void *wait_in_real_time(void *name) {
    static int turn;
    struct sched_param priority = {.sched_priority = 1};
    MUST(pthread_setschedparam(pthread_self(), SCHED_FIFO, &priority) == 0);
    sem_post(&is_held);
    MUST(pthread_mutex_lock(&first) == 0);
    int own_turn = turn++;
    pthread_mutex_unlock(&first);
    MUST(sched_getparam(0, &priority) == 0);
    printf("%s_turn %d\n%s_priority %d\n", (char *)name, own_turn, (char *)name,
           priority.sched_priority);
    return NULL;
}

/* At the unlock, stages would have sent the early waiter to the back, but not yet the late one. */
static void real_time(void) {
    MUST(pthread_mutex_lock(&first) == 0);
    pthread_t early = start_holder(wait_in_real_time, "early");
    usleep(35 * MS);
    pthread_t late = start_holder(wait_in_real_time, "late");
    usleep(35 * MS);
    pthread_mutex_unlock(&first);
    join_thread(early);
    join_thread(late);
}

static void ceiling(void) {
#ifdef __GLIBC__
    pthread_mutexattr_t attributes;
    MUST(pthread_mutexattr_init(&attributes) == 0 &&
         pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_PROTECT) == 0 &&
         pthread_mutexattr_setprioceiling(&attributes, 5) == 0 &&
         pthread_mutex_init(&first, &attributes) == 0);
#endif
    MUST(pthread_setschedparam(pthread_self(), SCHED_FIFO,
                               &(struct sched_param){.sched_priority = 1}) == 0);
    real_time();
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"three-holders", three_holders},
                 {"forms", forms},
                 {"storm", storm},
                 {"other-process", other_process},
                 {"tail-calls", tail_calls},
                 {"readers", readers},
                 {"hand-to-child", hand_to_child},
                 {"real-time", real_time},
                 {"ceiling", ceiling},
                 {"inheriting-deadlock", inheriting_deadlock},
                 {"deadlock", deadlock}};
    for (int i = 0; i < COUNT(cases); i++)
        if (count == 2 && strcmp(arguments[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    fail("no such case");
}
