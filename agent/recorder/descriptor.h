/* The recording's one descriptor: kept out of the host's way, and found again if the host closes
 * it. The session says which file it must be. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_DESCRIPTOR_H
#define XAGENT_AGENT_RECORDER_DESCRIPTOR_H

#include <stdbool.h>
#include <sys/stat.h>

/* Signals need not be blocked for these. The number is -1 if there is none. */
int descriptor_number(void);
bool descriptor_is(int fd);
void descriptor_set_inheritable(bool is_inheritable);

/* The file's path, of PATH_MAX bytes. Whoever opens a file fills it in. */
char *descriptor_path(void);

/* Whether a child could open the recording by its path. */
bool descriptor_is_reachable(void);

/* For a new process image. It takes over the descriptor that the session names, if that is open. */
void descriptor_after_fork(void);
void descriptor_inherit(void);

/* Takes over a descriptor that was just opened, in place of the current one, or passes an error
 * on. Returns 0 or -errno. */
int descriptor_adopt(int opened);

/* Gives the file's status, and opens it again if need be. Returns 0 or -errno. */
int descriptor_check(struct stat *status);

/* The file's mode when it was last checked. */
unsigned descriptor_mode(void);

/* Frees the descriptor's number for the host. No writer may be at work. */
void descriptor_move_away(void);

#endif
