/* A linked library starts threads from its constructor, before main and before the
 * constructors of preloaded libraries. All the work is done on those threads. */
#include "host.h"

int plugin_join(void);

#ifdef PLUGIN
static pthread_t threads[2];

__attribute__((constructor)) static void start_early(void) {
    for (int i = 0; i < COUNT(threads); i++)
        threads[i] = start_thread(spinner, &threads[i]);
}

int plugin_join(void) {
    int finished = 0;
    for (int i = 0; i < COUNT(threads); i++)
        finished += join_thread(threads[i]) == &threads[i];
    return finished;
}
#else
int main(void) {
    int finished = plugin_join();
    CHECK(finished == 2, "%d of 2 early threads returned their result", finished);
    return pass();
}
#endif
