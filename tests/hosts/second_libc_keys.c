/* A libc from dlmopen numbers its keys from 0 again, but keeps their values in the same place as
 * the first. Its new keys must be empty in the host's threads, and free to use there. */
#include "host.h"

#ifdef PLUGIN
void *plugin_run(void *unused) {
    static char value;
    pthread_key_t keys[8];
    for (int i = 0; i < COUNT(keys); i++) {
        MUST(pthread_key_create(&keys[i], NULL) == 0);
        CHECK(pthread_getspecific(keys[i]) == NULL, "new key %u has a value", keys[i]);
        MUST(pthread_setspecific(keys[i], &value) == 0);
    }
    spin_marker(30 * MS);
    return unused;
}
#else
int main(void) {
    void *plugin = dlmopen(LM_ID_NEWLM, own_path(".plugin.so"), RTLD_NOW);
    CHECK(plugin != NULL, "loading: %s", dlerror());
    void *(*run)(void *) = find_symbol(plugin, "plugin_run");
    join_thread(start_thread(run, NULL));
    run(NULL);
    return pass();
}
#endif
