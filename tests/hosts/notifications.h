/* Each of these has libc call a function once, in a new thread. */
#ifndef HOSTS_NOTIFICATIONS_H
#define HOSTS_NOTIFICATIONS_H

#include "host.h"

#include <aio.h>
#include <mqueue.h>

static inline struct sigevent in_new_thread(void (*function)(union sigval), void *value) {
    return (struct sigevent){.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = function,
                             .sigev_value.sival_ptr = value};
}

static inline void notify_by_timer(struct sigevent event) {
    timer_t timer;
    MUST(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    MUST(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000}, NULL) == 0);
}

/* Returns 0 if the system has no message queues. */
static inline int notify_by_queue(struct sigevent event) {
    char name[64];
    snprintf(name, sizeof name, "/xagent-test-%d", getpid());
    mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600,
                          &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 1});
    if (queue < 0)
        return 0;
    MUST(mq_unlink(name) == 0 && mq_notify(queue, &event) == 0 && mq_send(queue, "", 1, 0) == 0);
    return 1;
}

static inline void notify_by_aio(struct aiocb *block, struct sigevent event) {
    static char byte;
    *block = (struct aiocb){.aio_fildes = open("/dev/zero", O_RDONLY),
                            .aio_buf = &byte,
                            .aio_nbytes = 1,
                            .aio_sigevent = event};
    MUST(aio_read(block) == 0);
}

#endif
