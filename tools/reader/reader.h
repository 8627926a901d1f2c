/* Reads a set of inputs into a builder: at once, or bit by bit while recordings grow.
 *
 *     reader_open(&reader, &builder, paths, count);
 *     while (watching) reader_poll(&reader, &builder);
 *     reader_finish(&reader, &builder);
 *     reader_free(&reader);
 *
 * Each call takes up every file where the last one stopped, and costs only the new bytes and the
 * frame that was torn. The sum equals one reading of the whole, with two limits: without a chosen
 * event, the first poll that finds a process settles it; and a time range counts from the earliest
 * start that is known when a sample is read. The live and peak profiles get their samples only in
 * reader_finish. Each function says why if it fails; after that only reader_free may follow. Not
 * signal-safe. */
#ifndef XAGENT_TOOLS_READER_READER_H
#define XAGENT_TOOLS_READER_READER_H

#include "tools/profile/builder.h"
#include "tools/reader/heap.h"
#include "tools/reader/locks.h"
#include "tools/reader/presences.h"

struct reader {
    ARRAY(struct recording) recordings; /* folded text uses only their `input` */
    struct presences presences;
    struct heap heap;
    struct locks locks;
    bool keeps_sizes; /* what the files have gained is not read */
};

/* Takes files, folders of them, and "-" for stdin. A folder is listed once, here. */
bool reader_open(struct reader *reader, struct builder *builder, const char *const *paths,
                 size_t count);

/* In place of reader_open, for another profile of the very bytes that `finished` has read, pipes
 * included. `finished` and its profile must outlive the new reader. */
bool reader_reopen(struct reader *reader, struct builder *builder, const struct reader *finished,
                   const struct profile *profile);

/* Adds the whole chunks that the recordings have gained, and waits for the rest of a torn one. As
 * any epoch may go on, the ids of all are kept. */
bool reader_poll(struct reader *reader, struct builder *builder);

/* Reads all that is left, folded text included, and warns of what is torn, damaged or left out. */
bool reader_finish(struct reader *reader, struct builder *builder);

/* In place of reader_finish: settles the profile's `event` and `events`, and reads no sample. */
bool reader_survey(struct reader *reader, struct builder *builder);

void reader_free(struct reader *reader);

#endif
