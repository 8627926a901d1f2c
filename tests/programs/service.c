/* A small service that uses xagent.h. It takes commands from its arguments, or else from stdin, and
 * answers each with a line: start, stop, flush, kill, fork, label KEY VALUE, clear, overflow, and
 * before, during or after with the milliseconds to work in that function; `thread` works in
 * `during` on a new thread. */
#include "tests/hosts/host.h"

#include "agent/xagent.h"

/* Each returns its own address, so that the compiler cannot merge them. */
#define PHASE(name)                                                      \
    static __attribute__((noinline)) void *name(void *milliseconds) {    \
        return spin_marker(atoi(milliseconds) * MS) > 0 ? (name) : NULL; \
    }
PHASE(before)
PHASE(during)
PHASE(after)

static char **arguments;

static char *next_word(char word[64]) {
    if (arguments == NULL)
        return scanf("%63s", word) == 1 ? word : NULL;
    return *arguments != NULL ? *arguments++ : NULL;
}

static int fill_labels(void) {
    int count = 0;
    for (char key[] = "a"; key[0] <= 'z'; key[0]++)
        count += xagent_set_label(key, "value");
    return count;
}

static int work(const char *command, char *milliseconds) {
    MUST(milliseconds != NULL);
    if (strcmp(command, "thread") == 0)
        return join_thread(start_thread(during, milliseconds)) != NULL;
    return (command[0] == 'b' ? before : command[0] == 'd' ? during : after)(milliseconds) != NULL;
}

static int obey(const char *command) {
    char key[64];
    char value[64];
    if (strcmp(command, "start") == 0)
        return xagent_start();
    if (strcmp(command, "stop") == 0)
        return xagent_stop();
    if (strcmp(command, "flush") == 0)
        return xagent_flush();
    if (strcmp(command, "kill") == 0)
        return raise(SIGKILL);
    if (strcmp(command, "fork") == 0)
        return fork() > 0;
    if (strcmp(command, "clear") == 0)
        return xagent_clear_labels();
    if (strcmp(command, "overflow") == 0)
        return fill_labels();
    const char *first = next_word(key);
    if (strcmp(command, "label") == 0)
        return xagent_set_label(first, next_word(value));
    return work(command, (char *)first);
}

int main(int argc, char **argv) {
    arguments = argc > 1 ? argv + 1 : NULL;
    char word[64];
    for (const char *command; (command = next_word(word)) != NULL;) {
        printf("%d\n", obey(command));
        fflush(stdout);
    }
    while (wait(NULL) > 0)
        continue;
    return 0;
}
