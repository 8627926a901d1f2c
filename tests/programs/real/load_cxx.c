/* A C program that loads C++ libraries with RTLD_LOCAL, as Python does. With EARLY, it is a library
 * that does so in its constructor. */
#include <dlfcn.h>
#include <stdlib.h>

static void use(const char *path) {
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *block = plugin != NULL ? ((void *(*)(void))dlsym(plugin, "work"))() : NULL;
    if (block == NULL)
        abort();
    ((void (*)(void *))dlsym(plugin, "release"))(block);
}

#ifdef EARLY
__attribute__((constructor)) static void load_early(void) {
    use("./early.so");
}
#else
int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        use(argv[i]);
    return 0;
}
#endif
