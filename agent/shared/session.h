/* How the processes of one tree find their recording: the first one, or `xagent record`, names it
 * in a variable that the others inherit. No side effects. All but session_init and session_parse
 * is signal-safe. */
#ifndef XAGENT_AGENT_SHARED_SESSION_H
#define XAGENT_AGENT_SHARED_SESSION_H

#include <sys/stat.h>

#include "agent/shared/settings.h"

#define SESSION_VARIABLE "XAGENT_SESSION"

/* `xagent start` and `stop` speak through mode bits of the recording that mean nothing on a data
 * file. Only its owner can set them, and each writer sees them in a call that it makes anyway. */
enum {
    SESSION_MODE_STOPPED = S_ISVTX,
    /* Counts requests from 1 to 7 and round again, so that a process that was idle meanwhile does
     * not take the latest for one that it has obeyed, or for none. */
    SESSION_MODE_COUNT = S_IXUSR | S_IXGRP | S_IXOTH,
    SESSION_MODE_REQUESTS = SESSION_MODE_STOPPED | SESSION_MODE_COUNT,
};

/* What a seccomp filter that an earlier image installed might kill for. */
enum { SESSION_SANDBOX_FORBIDS_PROBE = 1, SESSION_SANDBOX_FORBIDS_AGENT = 2 };

enum { SESSION_TEXT_SIZE = PATH_MAX + 400 };

/* What a process has recorded of its CPU clocks, which run on across an exec. */
struct session_handover {
    uint64_t pid;
    uint64_t thread_cpu_ns;
    uint64_t process_cpu_ns;
};

struct session {
    uint64_t output_hash; /* a descendant with another XAGENT_OUTPUT starts its own session */
    uint64_t start_ns;    /* CLOCK_REALTIME; the delay and the duration count from it */
    uint64_t descriptor;  /* where the recording may have been inherited; 0 if nowhere */
    uint64_t device;
    uint64_t inode;
    uint64_t announced; /* the pid of the process that gave the warnings of start-up, or 0 */
    struct session_handover handover;
    uint64_t sandbox; /* SESSION_SANDBOX_* */
    uint64_t is_paused;
    uint64_t requests_seen; /* the SESSION_MODE_REQUESTS last obeyed */
    uint64_t schedule_step; /* how many of the delay and the duration have run out */
    /* Absolute. %p and %e stay in it if each process writes its own file, and % is always
     * doubled. Empty if the recording could not be created. */
    char pattern[PATH_MAX];
};

struct session_names {
    const char *program;
    int pid;
};

/* Starts a session for these settings. Returns false if the path is too long. */
bool session_init(struct session *session, const struct settings *settings,
                  const struct session_names *names);

/* Whether a process with these settings belongs to this inherited session. */
bool session_fits(const struct session *session, const struct settings *settings);

bool session_has_file_per_process(const struct session *session);

/* The file that this process writes, before rotation adds a number. */
bool session_path(const struct session *session, const struct session_names *names,
                  char path[PATH_MAX]);
void session_set_path(struct session *session, const char *path);

/* Writes NAME=VALUE, with `handover` in place of the session's own. */
void session_format(const struct session *session, const struct session_handover *handover,
                    char out[SESSION_TEXT_SIZE]);
bool session_parse(const char *value, struct session *session);

#endif
