/* Two libraries with different stack layouts take turns at the same address.
 * A true profile shows spin_marker half under plugin_one and half under plugin_two. */
#include "host.h"

#ifdef PLUGIN
#if PLUGIN == 1
#define ENTRY plugin_one
#define FRAME_WORDS 32
#else
#define ENTRY plugin_two
#define FRAME_WORDS 400
#endif
long ENTRY(long (*work)(long)) {
    volatile long frame[FRAME_WORDS];
    for (int i = 0; i < FRAME_WORDS; i++)
        frame[i] = PLUGIN;
    work(20 * MS);
    return frame[FRAME_WORDS - 1];
}
#else
int main(void) {
    const char *paths[] = {own_path(".plugin.so"), own_path(".plugin2.so")};
    const char *entries[] = {"plugin_one", "plugin_two"};
    void *previous_base = NULL;
    int reused = 0;
    for (int turn = 0; turn < 24; turn++) {
        void *plugin = load_plugin(paths[turn % 2]);
        long (*entry)(long (*)(long)) = find_symbol(plugin, entries[turn % 2]);
        Dl_info info;
        MUST(dladdr(entry, &info));
        reused += info.dli_fbase == previous_base;
        previous_base = info.dli_fbase;
        CHECK(entry(spin_marker) == turn % 2 + 1, "turn %d ran the wrong plugin", turn);
        MUST(dlclose(plugin) == 0);
    }
    CHECK(reused > 0, "the two plugins never shared an address");
    return pass();
}
#endif
