/* Interrupts a library's shapes_run at random instructions, and compares each walk with libgcc's.
 * It stands in for single-stepping on architectures that lack it.
 * Usage: unwind_sample_test [LIBRARY]... */
#include "tests/unit/check.h"
#include "tests/unit/unwind_space.h"

#include <dlfcn.h>
#include <libgen.h>
#include <signal.h>
#include <sys/time.h>
#include <unwind.h>

enum { CAPACITY = 64, SAMPLES = 1500, INTERVAL_MICROSECONDS = 100 };

struct reference {
    uintptr_t addresses[CAPACITY];
    size_t depth;
    uintptr_t leaf;
};

static struct unwind_space space;
static volatile int samples;
static volatile bool is_running;
static volatile uintptr_t caller;
static size_t frames_compared;

static _Unwind_Reason_Code collect(struct _Unwind_Context *context, void *argument) {
    struct reference *reference = argument;
    uintptr_t address = _Unwind_GetIP(context);
    if (address != 0 && (reference->depth > 0 || address == reference->leaf))
        reference->addresses[reference->depth++] = address;
    return address == caller || reference->depth == CAPACITY ? _URC_END_OF_STACK : _URC_NO_REASON;
}

static void on_alarm(int number, siginfo_t *info, void *context) {
    (void)number, (void)info;
    if (!is_running)
        return;
    unwind_frame frames[CAPACITY];
    struct unwind_result result = unwind_walk(&space, context, frames, CAPACITY);
    if (!test_space_is_whole(result))
        fprintf(stderr, "stop %d at %llx\n", result.stop,
                (unsigned long long)frames[result.depth - 1]);
    CHECK(test_space_is_whole(result));
    /* libgcc stops early where there is no table. */
    struct reference reference = {.leaf = test_space_address(frames[0])};
    _Unwind_Backtrace(collect, &reference);
    for (size_t i = 0; i < reference.depth; i++)
        CHECK(i < result.depth && test_space_address(frames[i]) == reference.addresses[i]);
    frames_compared += reference.depth;
    samples++;
    is_running = false;
}

static __attribute__((noinline)) void sample_library(const char *path) {
    caller = (uintptr_t)__builtin_return_address(0);
    void *library = dlopen(path, RTLD_LAZY);
    CHECK(library != NULL);
    void (*run)(void) = (void (*)(void))dlsym(library, "shapes_run");
    space = test_space();
    for (samples = 0; samples < SAMPLES;) {
        is_running = true;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, INTERVAL_MICROSECONDS}}, NULL);
        while (is_running)
            run();
    }
}

int main(int argc, char **argv) {
    test_space_init(test_space_mode());
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = on_alarm, .sa_flags = SA_SIGINFO}, NULL);
    if (argc == 1) {
        char path[4096];
        snprintf(path, sizeof path, "%s/unwind_shapes.no-tables-gcc-O2.so", dirname(argv[0]));
        sample_library(path);
    }
    for (int i = 1; i < argc; i++)
        sample_library(argv[i]);
    CHECK(frames_compared > SAMPLES);
    return 0;
}
