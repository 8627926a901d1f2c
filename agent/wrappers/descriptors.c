/* To the host, the recording's descriptor is not open: closing it fails, and a dup2 onto it gets
 * the number. It must survive, as the file may be out of reach after setuid or chroot. */
#include <unistd.h>

#include "agent/process.h"
#include "agent/recorder/descriptor.h"
#include "agent/wrappers/wrapper.h"

int close_range(unsigned first, unsigned last, int flags);
void closefrom(int first);

static bool is_agents(int fd) {
    return agent_is_installed() && descriptor_is(fd);
}

long wrapper_close(int fd) {
    wrapper_forget_signalfds((unsigned)fd, (unsigned)fd);
    return is_agents(fd) ? -EBADF : 0;
}

EXPORT int close(int fd) {
    long error = wrapper_close(fd);
    return error != 0 ? (int)wrapper_result(error) : NEXT(close)(fd);
}

static long close_all(unsigned first, unsigned last, unsigned flags) {
    return arch_system_call(SYS_close_range, first, last, flags, 0, 0, 0);
}

long wrapper_close_range(unsigned first, unsigned last, unsigned flags) {
    if (flags == 0)
        wrapper_forget_signalfds(first, last);
    unsigned ours = (unsigned)descriptor_number();
    if (ours < first || ours > last || !is_agents((int)ours))
        return close_all(first, last, flags);
    long error = ours > first ? close_all(first, ours - 1, flags) : 0;
    return error == 0 && ours < last ? close_all(ours + 1, last, flags) : error;
}

EXPORT_SINCE_2_34(int, close_range, (unsigned first, unsigned last, int flags)) {
    return (int)wrapper_result(wrapper_close_range(first, last, (unsigned)flags));
}

EXPORT_SINCE_2_34(void, closefrom, (int first)) {
    int ours = descriptor_number();
    first = MAX(first, 0);
    wrapper_forget_signalfds((unsigned)first, INT32_MAX);
    if (ours >= first && is_agents(ours)) {
        if (ours > first && close_all((unsigned)first, (unsigned)ours - 1, 0) != 0)
            for (int fd = first; fd < ours; fd++)
                SYS(SYS_close, fd);
        first = ours + 1;
    }
    NEXT(closefrom)(first);
}

void wrapper_free_number(int fd) {
    if (is_agents(fd))
        process_move_descriptor();
}

EXPORT int dup(int from) {
    return wrapper_note_descriptor(NEXT(dup)(from), wrapper_is_signalfd(from));
}

EXPORT int dup2(int from, int to) {
    wrapper_free_number(to);
    return wrapper_note_descriptor(NEXT(dup2)(from, to), wrapper_is_signalfd(from));
}

EXPORT int dup3(int from, int to, int flags) {
    wrapper_free_number(to);
    return wrapper_note_descriptor(NEXT(dup3)(from, to, flags), wrapper_is_signalfd(from));
}
