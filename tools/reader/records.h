/* Decodes the records of one chunk into a profile. For reader/ only. Not signal-safe.
 *
 * docs/format.md gives the bytes. The rules for making a profile of them stand with the code:
 * samples.h (stacks), presences.h and waits.h (wall time), heap.h, locks.h and stuck.h,
 * scripts.h, module_exports.h, pack_reader.h and chunks.h (damage). These are the rules for the
 * other records:
 * - THREAD: the latest name counts. It is the kernel's, or up to 64 bytes of an interpreter's. A
 *   thread's clock may have fallen back from that of its process.
 * - COUNTERS: CPU time and handler time are written once, under whichever event is current, and
 *   hold for every profile. The weight of a lost sample is in an unsampled entry.
 * - NOTE: notes are repeated in each epoch and each process.
 * - END: an image whose last chunk has none was killed, or is still running. Frees are written
 *   while sampling is stopped too, so chunks may follow such an END, each closed by another.
 * - CHILDREN and COMMAND: their CPU time, less what was recorded, shows that processes are
 *   missing from the recording. COMMAND covers what no recorded parent lived to write; it is in
 *   the run's last file, and is not used if fewer files were read than it counts. The resident
 *   size is there because taking a large process down costs time that the process cannot record.
 * - PROCESS: arguments of over 4,096 bytes have their middle replaced by the argument "...".
 *   They are empty if they were left out. Pieces of several runs can share a name.
 *
 * Samples of an event whose PROCESS or EVENT record was lost are left out, with a warning. The
 * one exception is a chunk of version 1 when the inputs name no more than one event: its samples
 * are taken to be of that event. */
#ifndef XAGENT_TOOLS_READER_RECORDS_H
#define XAGENT_TOOLS_READER_RECORDS_H

#include "tools/reader/chunk_state.h"
#include "tools/reader/chunks.h"

/* Returns false at a record that breaks the format. Those before it have been added. */
bool records_read(struct chunk_state *state, struct cursor *records);

struct process_survey {
    uint64_t start_real_ns;
    const char *events[FORMAT_MAX_EVENTS]; /* by id; NULL where there is none */
};

/* Decodes the PROCESS and EVENT records that open an epoch, without adding them. False for a chunk
 * that does not start so. */
bool records_survey(struct builder *builder, const struct chunk *chunk,
                    struct process_survey *survey);

#endif
