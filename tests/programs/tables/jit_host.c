/* Loads the JIT in argv[1] as a plugin, and passes argv[2] to it. With no arguments, it fails if a
 * probe finds one of an unwinder's functions, as it is linked against none. */
#include <dlfcn.h>
#include <stddef.h>

extern void __register_frame(void *table) __attribute__((weak));
extern void __register_frame_info(void *table, void *object) __attribute__((weak));

int main(int argc, char **argv) {
    if (argc == 1)
        return __register_frame != NULL || __register_frame_info != NULL ||
               dlsym(RTLD_DEFAULT, "__register_frame") != NULL;
    int (*run_jit)(const char *) = dlsym(dlopen(argv[1], RTLD_NOW), "run_jit");
    return run_jit(argv[2]) != 0;
}
