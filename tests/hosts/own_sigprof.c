/* A program with its own SIGPROF handler and profiling timer gets its own ticks and no others. */
#include "host.h"

static volatile sig_atomic_t ticks, foreign;

static void on_tick(int sig, siginfo_t *info, void *context) {
    (void)sig, (void)context;
    ticks++;
    foreign += info->si_code != SI_KERNEL;
}

static void set_timer(long us) {
    struct itimerval timer = {{0, us}, {0, us}};
    MUST(setitimer(ITIMER_PROF, &timer, NULL) == 0);
}

int main(void) {
    set_handler(SIGPROF, on_tick, SA_RESTART);
    spin_marker(60 * MS);
    CHECK(ticks == 0, "%d ticks before the timer was started", ticks);

    set_timer(20 * MS);
    spin_marker(300 * MS);
    /* The kernel charges this timer by sampling, so wait for ticks and do not check their rate. */
    for (int i = 0; ticks < 5; i++) {
        CHECK(i < 1000, "the timer's ticks do not arrive");
        spin_marker(10 * MS);
    }
    struct itimerval now;
    MUST(getitimer(ITIMER_PROF, &now) == 0);
    CHECK(now.it_interval.tv_sec == 0 && now.it_interval.tv_usec == 20 * MS,
          "the timer's interval was changed");
    set_timer(0);
    int counted = ticks;
    CHECK(foreign == 0, "%d ticks did not come from the timer", foreign);

    spin_marker(60 * MS);
    CHECK(ticks == counted, "%d ticks after the timer was stopped", ticks - counted);
    return pass();
}
