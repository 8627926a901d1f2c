/* Sends what is new in one finished recording: each of its profiles, window by window, noting every
 * accepted upload in the state file. Not signal-safe. */
#ifndef XAGENT_TOOLS_PUSH_SENDER_H
#define XAGENT_TOOLS_PUSH_SENDER_H

#include "tools/profile/load_options.h"
#include "tools/push/destination.h"
#include "tools/push/folder.h"
#include "tools/push/state_file.h"

enum send_result {
    SEND_DONE,
    SEND_NOTHING_NEW,
    SEND_UNFINISHED,
    SEND_FAILED,    /* some or all of it cannot be sent as it is */
    SEND_REFUSED,   /* until someone mends the credentials, the address or the server */
    SEND_POSTPONED, /* the retries ran out */
    SEND_HALTED,    /* nothing more may be sent */
    SEND_RESULTS,
};

/* The caller fills it in, and owns all that it points to. */
struct sender {
    struct destination *destination;
    const struct load_options *loading; /* without an event, every profile is sent */
    struct state_file *state;
    uint64_t folder_hash;
    bool ends_on_stop;              /* else a request to stop ends only the retries */
    uint64_t most_retries;          /* of one upload */
    struct http_answer last_answer; /* set for each upload */
};

/* Says why if it fails. */
enum send_result sender_send(struct sender *sender, struct piece *piece);

#endif
