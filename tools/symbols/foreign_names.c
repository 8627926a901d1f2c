#include "tools/symbols/foreign_names.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/memory.h"

/* libiberty cannot be stopped inside a D name, whose length may double with each back reference. */
enum { MAX_D_SIZE = 2048, MAX_D_BACK_REFERENCES = 32 };

static const char FORTRAN_LETTERS[] = "abcdefghijklmnopqrstuvwxyz0123456789_";

static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static char *name_d(const char *symbol) {
    size_t references = 0;
    for (const char *next = symbol; *next != '\0'; next++)
        references += *next == 'Q';
    if (strlen(symbol) > MAX_D_SIZE || references > MAX_D_BACK_REFERENCES)
        return NULL;
    return dlang_demangle(symbol, DMGL_DLANG);
}

/* MODULE, the separator and PROCEDURE. Compilers put both names in lower case. */
static char *name_fortran(const char *module, const char *separator) {
    const char *end = strstr(module, separator);
    if (end == NULL || !islower((unsigned char)module[0]) ||
        module + strspn(module, FORTRAN_LETTERS) < end)
        return NULL;
    const char *procedure = end + strlen(separator);
    if (procedure[0] == '\0' || procedure[strspn(procedure, FORTRAN_LETTERS)] != '\0')
        return NULL;
    return memory_format("%.*s::%s", (int)(end - module), module, procedure);
}

/* The length without the number that makes each function's symbol unique; 0 if there is none. */
static size_t without_stamp(const char *path) {
    const char *stamp = strrchr(path, '_');
    if (stamp == NULL || stamp[1] == '\0' || stamp[1 + strspn(stamp + 1, "0123456789")] != '\0')
        return 0;
    return (size_t)(stamp - path);
}

/* `Module__name_123`. From OCaml 5.1 on, the last separator is `.` or `$`. An operator's
 * characters are written as `$` and two hexadecimal digits. */
static char *name_ocaml(const char *path) {
    size_t stampless = without_stamp(path);
    size_t length = stampless > 0 ? stampless : strlen(path);
    char *name = memory_zeroed(length + 1, 1);
    size_t size = 0;
    for (size_t i = 0; i < length; i++) {
        if (path[i] == '$' && i + 2 < length && path[i + 1] >= '2' && path[i + 1] <= '7' &&
            isxdigit((unsigned char)path[i + 2])) {
            name[size++] = (char)strtol((char[]){path[i + 1], path[i + 2], '\0'}, NULL, 16);
            i += 2;
        } else if (path[i] == '_' && i + 2 < length && path[i + 1] == '_') {
            name[size++] = '.';
            i++;
        } else {
            name[size++] = (char)(path[i] == '$' ? '.' : path[i]);
        }
    }
    const char *last = strrchr(name, '.');
    if (last != NULL && (stampless > 0 || strcmp(last, ".entry") == 0))
        return name;
    free(name);
    return NULL;
}

char *foreign_name_of_ada(const char *symbol) {
    char *name = ada_demangle(symbol, DMGL_GNAT);
    if (name[0] != '<') /* which is how it gives up */
        return name;
    free(name);
    return NULL;
}

char *foreign_name(const char *symbol) {
    const char *rest;
    if (after(symbol, "_D") != NULL)
        return name_d(symbol);
    if ((rest = after(symbol, "__")) != NULL)
        return name_fortran(rest, "_MOD_");
    if ((rest = after(symbol, "_QM")) != NULL) /* flang */
        return name_fortran(rest, "P");
    if ((rest = after(symbol, "caml")) != NULL && isupper((unsigned char)rest[0]))
        return name_ocaml(rest);
    return NULL;
}

char *foreign_name_shorten(const char *name) {
    char *result = memory_copy_string(name);
    size_t size = 0;
    size_t depth = 0;
    for (const char *next = name; *next != '\0'; next++) {
        if (*next == '(') {
            depth++;
        } else if (depth > 0) {
            depth -= *next == ')';
        } else if (*next == ' ' && next > name && next[-1] == ')') {
            next += strcspn(next, ".") - 1; /* a method's `const` or `shared` */
        } else if (*next != '!' || next[1] != '(') {
            result[size++] = *next;
        }
    }
    result[size] = '\0';
    return result;
}
