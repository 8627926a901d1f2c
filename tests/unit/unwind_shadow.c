/* Preloaded into a real program, single-steps its main thread in bursts. It compares walks with the
 * calls that it has watched during the burst, which owe nothing to tables or to scans. */
#include "tests/unit/check.h"
#include "tests/unit/unwind_space.h"

#ifdef __x86_64__
#include <errno.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum { CAPACITY = 128, TRAP_FLAG = 0x100, LONGEST_INSTRUCTION = 15, SYSTEM_CALL = 0x050f };
enum { BURST_STEPS = 4000, PAUSE_NANOSECONDS = 1000 * 1000, SEEN_SIZE = 1 << 20 };

static struct unwind_space space;
static timer_t timer;
static struct {
    uintptr_t slot;
    uintptr_t return_address;
} calls[CAPACITY];
static size_t depth, steps_left, compared, cut, wrong;
static uintptr_t last_pc, last_sp;
static bool seen[SEEN_SIZE];

static void arm(void) {
    timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, PAUSE_NANOSECONDS}}, NULL);
}

static void watch_calls(uintptr_t pc, uintptr_t sp) {
    while (depth > 0 && calls[depth - 1].slot < sp)
        depth--;
    uintptr_t top = sp == last_sp - sizeof sp ? *(const uintptr_t *)sp : 0;
    if (pc != top && top > last_pc && top - last_pc <= LONGEST_INSTRUCTION && depth < CAPACITY) {
        calls[depth].slot = sp;
        calls[depth++].return_address = top;
    }
    last_pc = pc;
    last_sp = sp;
}

static void compare(const ucontext_t *context) {
    unwind_frame frames[CAPACITY];
    struct unwind_result result = unwind_walk(&space, context, frames, CAPACITY);
    compared++;
    for (size_t i = 1; i <= depth && i < result.depth; i++) {
        if (test_space_address(frames[i]) != calls[depth - i].return_address) {
            wrong++;
            dprintf(2, "wrong caller of %lx, from %lx\n", frames[i - 1], frames[0]);
            return;
        }
    }
    if (result.stop != UNWIND_STOP_COMPLETE) {
        cut++;
        dprintf(2, "cut at %lx, from %lx\n", frames[result.depth - 1], frames[0]);
    }
}

/* A burst ends before a system call, which might block the trap's signal or start a thread. */
static void on_step(int number, siginfo_t *info, void *argument) {
    (void)info;
    int saved_errno = errno;
    greg_t *registers = ((ucontext_t *)argument)->uc_mcontext.gregs;
    uintptr_t pc = (uintptr_t)registers[REG_RIP];
    if (number != SIGTRAP) {
        test_space_refresh();
        steps_left = BURST_STEPS;
        depth = 0;
        last_sp = 0;
        registers[REG_EFL] |= TRAP_FLAG;
    }
    watch_calls(pc, (uintptr_t)registers[REG_RSP]);
    if (depth > 0 && !seen[pc % SEEN_SIZE]) {
        seen[pc % SEEN_SIZE] = true;
        compare(argument);
    }
    if (--steps_left == 0 || *(const uint16_t *)pc == SYSTEM_CALL) {
        registers[REG_EFL] &= ~TRAP_FLAG;
        arm();
    }
    errno = saved_errno;
}

__attribute__((constructor)) static void start(void) {
    test_space_init(UNWIND_AUTO);
    space = test_space();
    struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG};
    event._sigev_un._tid = gettid();
    CHECK(sigaction(SIGURG, &action, NULL) == 0 && sigaction(SIGTRAP, &action, NULL) == 0);
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    arm();
}

__attribute__((destructor)) static void finish(void) {
    timer_delete(timer);
    dprintf(2, "%zu addresses, %zu cut, %zu wrong\n", compared, cut, wrong);
}
#endif
