/* Loads a library with RTLD_DEEPBIND, which loads a copy of itself in the usual way, while another
 * thread loads and unloads a second copy. The copies must stay bound as the loader had it. */
#include "host.h"

#include <sys/sendfile.h>

#ifdef PLUGIN
void *neighbour;

void *bound_create(void) {
    return pthread_create;
}

__attribute__((constructor)) static void load_neighbour(void) {
    const char *path = getenv("NEIGHBOUR");
    if (path != NULL && unsetenv("NEIGHBOUR") == 0)
        neighbour = dlopen(path, RTLD_NOW);
}
#else
enum { PATH_SIZE = 32, ROUNDS = 200 };

static _Atomic int is_done;

static char *copy_plugin(char path[PATH_SIZE]) {
    int copy = memfd_create("copy", 0);
    MUST(sendfile(copy, open(own_path(".plugin.so"), O_RDONLY), NULL, 1 << 30) > 0);
    snprintf(path, PATH_SIZE, "/proc/self/fd/%d", copy);
    return path;
}

static void check_and_close(void *library) {
    CHECK(library != NULL, "loading: %s", dlerror());
    MUST(((void *(*)(void))find_symbol(library, "bound_create"))() == pthread_create);
    MUST(dlclose(library) == 0);
}

static void *keep_loading(void *path) {
    for (int i = 0; i < 10 * ROUNDS && !is_done; i++)
        check_and_close(dlopen(path, RTLD_LAZY));
    return NULL;
}

static void *load_deeply(const char *path) {
    void *plugin = dlopen(path, RTLD_NOW | RTLD_DEEPBIND);
    CHECK(plugin != NULL, "loading: %s", dlerror());
    return plugin;
}

int main(void) {
    char deep[PATH_SIZE], usual[PATH_SIZE];
    MUST(setenv("NEIGHBOUR", copy_plugin(usual), 1) == 0);
    void *plugin = load_deeply(copy_plugin(deep));
    check_and_close(*(void **)find_symbol(plugin, "neighbour"));
    MUST(dlclose(plugin) == 0);

    pthread_t loader = start_thread(keep_loading, usual);
    for (int i = 0; i < ROUNDS; i++)
        MUST(dlclose(load_deeply(deep)) == 0);
    is_done = 1;
    join_thread(loader);
    spin_marker(30 * MS);
    return pass();
}
#endif
