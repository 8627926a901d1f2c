#include "tools/symbols/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char LIBRARY[] = "libdebuginfod.so.1";

struct debuginfod {
    void *client; /* NULL if there are no servers or no library */
    int (*find[DEBUGINFOD_KIND_COUNT])(void *client, const unsigned char *build_id, int size,
                                       char **path);
    void (*end)(void *client);
    bool unreachable;
};

static void start_client(struct symbol_context *context, struct debuginfod *debuginfod) {
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (urls == NULL || urls[strspn(urls, " ")] == '\0')
        return;
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    void *(*begin)(void) = NULL;
    if (library != NULL) {
        begin = dlsym(library, "debuginfod_begin");
        debuginfod->find[DEBUGINFOD_DEBUG_FILE] = dlsym(library, "debuginfod_find_debuginfo");
        debuginfod->find[DEBUGINFOD_BINARY] = dlsym(library, "debuginfod_find_executable");
        debuginfod->end = dlsym(library, "debuginfod_end");
    }
    if (begin != NULL && debuginfod->find[DEBUGINFOD_DEBUG_FILE] != NULL &&
        debuginfod->find[DEBUGINFOD_BINARY] != NULL && debuginfod->end != NULL)
        debuginfod->client = begin();
    if (debuginfod->client == NULL)
        context_warn(context,
                     "DEBUGINFOD_URLS is set, but %s cannot be loaded, so no debug files are "
                     "fetched. Install it (libdebuginfod1 on Debian).",
                     LIBRARY);
}

char *debuginfod_fetch(struct symbol_context *context, enum debuginfod_kind kind,
                       const uint8_t *build_id, size_t size) {
    if (context->debuginfod == NULL) {
        context->debuginfod = memory_zeroed(1, sizeof *context->debuginfod);
        start_client(context, context->debuginfod);
    }
    struct debuginfod *debuginfod = context->debuginfod;
    /* A size of 0 would make the library read the id as a string. */
    if (debuginfod->client == NULL || debuginfod->unreachable || size == 0)
        return NULL;
    char *path = NULL;
    int result = debuginfod->find[kind](debuginfod->client, build_id, (int)size, &path);
    if (result >= 0) {
        close(result);
        return path;
    }
    /* One timeout is enough: there may be hundreds of modules to go. */
    debuginfod->unreachable =
        result == -ETIME || result == -ECONNREFUSED || result == -EHOSTUNREACH;
    if (result != -ENOENT)
        context_warn(context,
                     "fetching from debuginfod failed (%s), so names and lines may be missing. "
                     "Check DEBUGINFOD_URLS.",
                     strerror(-result));
    return NULL;
}

void debuginfod_close(struct debuginfod *debuginfod) {
    if (debuginfod != NULL && debuginfod->client != NULL)
        debuginfod->end(debuginfod->client);
    free(debuginfod);
}
