/* Finds and opens the files to read. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_INPUT_H
#define XAGENT_TOOLS_READER_INPUT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "tools/base/arena.h"
#include "tools/base/string_list.h"

enum input_kind { INPUT_RECORDING, INPUT_FOLDED, INPUT_PPROF, INPUT_PERF_SCRIPT };

struct input {
    const char *path;
    int descriptor;       /* seekable; -1 while the file is closed */
    uint64_t size;        /* when it was opened, or last measured */
    enum input_kind kind; /* see input_kind.h */
    bool is_copy;         /* of a pipe, which cannot be opened again */
    ino_t inode;
};

bool input_is_folder(const char *path);

/* Appends the paths of a folder's recordings (*.xag) in natural order; if it has none, of its
 * folded text, or else its pprof files, or else its perf script text. Empty files are passed over
 * with a warning. The arena owns the paths. Says why if it finds none. */
bool input_list_folder(const char *folder, struct arena *arena, struct string_list *paths);

/* Opens a file, or "-" for stdin. It never waits for a pipe that has no writer, and refuses devices
 * and empty files. Says why if it fails. Call input_close either way. */
bool input_open(struct input *input, const char *path);

/* The same input, with a descriptor of its own. Says why if it fails; call input_close either way.
 */
bool input_duplicate(struct input *input, const struct input *original);

/* A folder may hold more files than a process may have open, so they are put aside between uses. */
void input_put_aside(struct input *input);
bool input_take_up(struct input *input);

/* Brings the size of an open input up to date. Says why if it fails, or if the file has shrunk. */
bool input_measure(struct input *input);

void input_close(struct input *input);

#endif
