/* Preloaded into a single-threaded program, walks each sample in UNWIND_AUTO, in UNWIND_DWARF and
 * with plain unw_step in libunwind's local mode, and compares the three.
 * At exit it prints the counts to stderr. */
#define UNW_LOCAL_ONLY
#include "tests/unit/check.h"
#include "tests/unit/unwind_space.h"
#include "unwind/rule_learn.h"

#include <errno.h>
#include <libunwind.h>
#include <signal.h>
#include <time.h>

enum { CAPACITY = 2048, PAUSE_NANOSECONDS = 300000 };

static struct unwind_space space;
static timer_t timer;
static size_t compared, compared_frames, compared_scans, wrong_scans, mismatches;

/* Returns 0 if a frame has no table, as libunwind then guesses. */
static size_t walk_with_libunwind(void *context, uintptr_t *addresses) {
    unw_cursor_t cursor;
    CHECK(unw_init_local2(&cursor, context, UNW_INIT_SIGNAL_FRAME) == 0);
    size_t depth = 0;
    int status = 1;
    for (; status > 0 && depth < CAPACITY; status = unw_step(&cursor)) {
        unw_proc_info_t procedure;
        if (unw_get_proc_info(&cursor, &procedure) != 0 ||
            procedure.end_ip == procedure.start_ip + 1)
            return 0;
        unw_get_reg(&cursor, UNW_REG_IP, &addresses[depth++]);
    }
    return status == 0 ? depth : 0;
}

/* Where there is a table, it shows whether a scan of the code would have been right. */
static void compare_scan(uintptr_t pc, bool exact) {
    struct unwind_module module;
    CHECK(space.find_module(pc, false, &module));
    unwind_rule table = rule_learn(&space, &module, pc, exact, &(struct unwind_range){0});
    unwind_rule scan = rule_scan(&space, pc, exact, LONG_SCAN);
    if (rule_kind(table) != RULE_SP || rule_kind(scan) != RULE_SCANNED_SP)
        return;
    compared_scans++;
    /* Before a push of rbp and after its pop, the register is as good as the slot. */
    if (rule_base_offset(scan) == rule_base_offset(table) &&
        (rule_fp_slot(scan) == rule_fp_slot(table) || (exact && rule_fp_slot(scan) == 0)))
        return;
    wrong_scans++;
    dprintf(2, "scan differs in module %u at %lx: %lx, not %lx\n", module.id, pc - module.bias,
            scan, table);
}

static bool has_no_table(uintptr_t pc, bool exact) {
    struct unwind_module module;
    if (!space.find_module(pc, false, &module))
        return true;
    enum rule_kind kind =
        rule_kind(rule_learn(&space, &module, pc, exact, &(struct unwind_range){0}));
    return kind == RULE_NO_TABLE || kind == RULE_SCANNED_SP || kind == RULE_SCANNED_FP ||
           kind == RULE_RESCAN;
}

/* UNWIND_DWARF may stop sooner only at a frame for which our decoder finds no table either. */
static void compare_modes(void *context, const unwind_frame *frames, struct unwind_result result) {
    static unwind_frame others[CAPACITY];
    test_space_init(UNWIND_DWARF);
    struct unwind_result other = unwind_walk(&space, context, others, CAPACITY);
    test_space_init(UNWIND_AUTO);
    bool is_same = other.depth <= result.depth;
    for (size_t i = 0; is_same && i < other.depth; i++)
        is_same = test_space_address(others[i]) == test_space_address(frames[i]);
    unwind_frame last = others[other.depth - 1];
    if (is_same && (other.stop == UNWIND_STOP_NO_TABLE
                        ? has_no_table(test_space_address(last), last & UNWIND_FRAME_EXACT)
                        : other.stop == result.stop && other.depth == result.depth))
        return;
    mismatches++;
    dprintf(2, "the modes differ: stop %d at %lx, from %lx\n", other.stop, last, others[0]);
}

static void compare(void *context) {
    static uintptr_t addresses[CAPACITY];
    static unwind_frame frames[CAPACITY];
    test_space_refresh();
    struct unwind_result result = unwind_walk(&space, context, frames, CAPACITY);
    compare_modes(context, frames, result);
    size_t depth = walk_with_libunwind(context, addresses);
    if (depth == 0)
        return;
    size_t scanned = compared % 2 == 0 ? 0 : compared / 2 % depth;
    compare_scan(addresses[scanned], scanned == 0);
    size_t same = 0;
    while (same < depth && same < result.depth &&
           test_space_address(frames[same]) == addresses[same])
        same++;
    compared++;
    compared_frames += depth;
    if (same == depth && result.depth == depth && result.stop == UNWIND_STOP_COMPLETE)
        return;
    mismatches++;
    dprintf(2, "mismatch after frame %zu, %lx\n", same, same > 0 ? frames[same - 1] : 0);
}

static void arm(void) {
    timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, PAUSE_NANOSECONDS}}, NULL);
}

static void on_sample(int number, siginfo_t *info, void *context) {
    (void)number, (void)info;
    int saved_errno = errno;
    compare(context);
    arm();
    errno = saved_errno;
}

__attribute__((constructor)) static void start(void) {
    test_space_init(UNWIND_DWARF);
    test_space_init(UNWIND_AUTO);
    space = test_space();
    struct sigaction action = {.sa_sigaction = on_sample, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG};
    CHECK(sigaction(SIGURG, &action, NULL) == 0);
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    arm();
}

__attribute__((destructor)) static void finish(void) {
    signal(SIGURG, SIG_IGN);
    dprintf(2, "%s: %zu stacks, %zu frames, %zu mismatches; %zu scans, %zu wrong\n",
            program_invocation_short_name, compared, compared_frames, mismatches, compared_scans,
            wrong_scans);
}
