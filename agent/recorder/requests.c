#include "agent/recorder/requests.h"

#include "agent/recorder/descriptor.h"
#include "agent/recorder/output.h"
#include "agent/recorder/recording.h"

unsigned requests_latest(void) {
    return descriptor_mode() & SESSION_MODE_REQUESTS;
}

void requests_refresh(void) {
    output_check(&(struct stat){0});
}

/* A piece that another run began knows nothing of the requests that this one was given. */
void requests_carry_over(unsigned previous) {
    unsigned latest = requests_latest();
    if (latest == previous || (latest != 0 && previous == recording.session->requests_seen))
        return;
    SYS(SYS_fchmod, descriptor_number(), recording.settings->file_mode | previous);
    requests_refresh();
}
