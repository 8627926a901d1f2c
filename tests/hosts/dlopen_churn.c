/* Several threads load, call and unload the same library over and over. */
#include "host.h"

#ifdef PLUGIN
long plugin_call(long (*work)(long), long value) {
    return work(100) > 0 ? value + 1 : -1;
}
#else
static void *churn(void *arg) {
    char *path = own_path(".plugin.so");
    for (long i = 0; more_work(); i++) {
        void *plugin = load_plugin(path);
        long (*call)(long (*)(long), long) = find_symbol(plugin, "plugin_call");
        CHECK(call(spin_marker, i) == i + 1, "the plugin returned a wrong value");
        MUST(dlclose(plugin) == 0);
        /* Spend a fair share of the time inside the loader itself. */
        for (int j = 0; j < 20; j++)
            MUST(dlclose(load_plugin(path)) == 0 && dlsym(RTLD_DEFAULT, "getpid"));
    }
    free(path);
    return arg;
}

int main(void) {
    run_threads(3, churn);
    char *path = own_path(".plugin.so");
    CHECK(!dlopen(path, RTLD_NOW | RTLD_NOLOAD),
          "the plugin is still loaded after the last dlclose");
    return pass();
}
#endif
