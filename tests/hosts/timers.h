/* For hosts that look for what ended threads have left behind. */
#ifndef HOSTS_TIMERS_H
#define HOSTS_TIMERS_H

#include "host.h"

/* The process's POSIX timers and perf events. */
static inline int count_timers_and_events(void) {
    const char *const marks[][2] = {{"/proc/self/timers", "ID:"},
                                    {"/proc/self/maps", "perf_event"}};
    int count = 0;
    for (int i = 0; i < COUNT(marks); i++) {
        FILE *file = fopen(marks[i][0], "r");
        for (char line[512]; file != NULL && fgets(line, sizeof line, file) != NULL;)
            count += strstr(line, marks[i][1]) != NULL && strstr(line, "ClockID") == NULL;
        if (file != NULL)
            fclose(file);
    }
    return count;
}

#endif
