/* A server that starts a thread for each connection to a Unix socket. The thread does about 1.5 ms
 * of fixed work and echoes a byte. One more connection after the last request ends the server.
 * Usage: request_threads SOCKET REQUESTS */
#include "tests/hosts/host.h"

#include <sys/socket.h>
#include <sys/un.h>

enum { ROUNDS = 15 };

static void *answer(void *argument) {
    int connection = (int)(intptr_t)argument;
    char byte;
    MUST(read(connection, &byte, 1) == 1);
    for (int round = 0; round < ROUNDS; round++)
        spin_marker(0);
    MUST(write(connection, &byte, 1) == 1);
    close(connection);
    return NULL;
}

static int listen_at(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    MUST(listener >= 0);
    MUST(bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
    MUST(listen(listener, SOMAXCONN) == 0);
    return listener;
}

int main(int argc, char **argv) {
    MUST(argc == 3);
    int listener = listen_at(argv[1]);
    for (int left = atoi(argv[2]); left > 0; left--) {
        int connection = accept(listener, NULL, NULL);
        MUST(connection >= 0);
        MUST(pthread_detach(start_thread(answer, (void *)(intptr_t)connection)) == 0);
    }
    MUST(accept(listener, NULL, NULL) >= 0);
    return 0;
}
