#include "tools/cli/record_ledger.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/shared/piece_name.h"
#include "tools/base/text.h"
#include "tools/symbols/paths.h"

#define NEVER_SEEN UINT64_MAX

enum { LONGEST_GAP = 100000 }; /* beyond it, someone has put a file there */

uint64_t record_ledger_number(const struct record_ledger *ledger, const struct piece *piece) {
    const char *name = text_base_name(piece->path);
    struct piece_name parsed = piece_name_parse(name, strlen(name));
    return parsed.stem_length == strlen(ledger->stem) &&
                   memcmp(name, ledger->stem, parsed.stem_length) == 0
               ? parsed.number
               : 0;
}

static int compare_numbers(const void *number, const void *entry) {
    uint64_t left = *(const uint64_t *)number;
    uint64_t right = ((const struct ledger_entry *)entry)->number;
    return (left > right) - (left < right);
}

static struct ledger_entry *find(const struct record_ledger *ledger, uint64_t number) {
    return ledger->entries.count > 0
               ? bsearch(&number, ledger->entries.items, ledger->entries.count,
                         sizeof(struct ledger_entry), compare_numbers)
               : NULL;
}

bool record_ledger_is_given_up(const struct record_ledger *ledger, const struct piece *piece) {
    const struct ledger_entry *entry = find(ledger, record_ledger_number(ledger, piece));
    return entry != NULL && piece->size > 0 && entry->given_up_bytes == piece->size;
}

/* The agent skips no number, so a gap stands for pieces that came and went unseen. */
static struct ledger_entry *find_or_add(struct record_ledger *ledger, uint64_t number) {
    if (number > ledger->highest + LONGEST_GAP)
        ledger->highest = number - 1;
    while (ledger->highest < number)
        *ARRAY_APPEND(ledger->entries) =
            (struct ledger_entry){.number = ++ledger->highest, .size = NEVER_SEEN};
    return find(ledger, number);
}

/* Quiet about a folder that is gone, as the agent says that. */
static struct folder_listing list_pieces(const struct record_ledger *ledger) {
    struct folder_listing listing = {0};
    if (access(ledger->folder, R_OK) == 0)
        folder_scan(&listing, ledger->folder, NULL);
    return listing;
}

void record_ledger_open(struct record_ledger *ledger, const char *path,
                        bool counts_earlier_pieces) {
    *ledger = (struct record_ledger){.stem = memory_copy_string(text_base_name(path))};
    if (text_ends_with(ledger->stem, PIECE_NAME_SUFFIX))
        ledger->stem[strlen(ledger->stem) - strlen(PIECE_NAME_SUFFIX)] = '\0';
    ledger->folder = memory_format("%.*s", (int)MAX(text_base_name(path) - path - 1, 1), path);
    struct folder_listing listing = list_pieces(ledger);
    for (size_t i = 0; i < listing.pieces.count; i++) {
        uint64_t number = record_ledger_number(ledger, &listing.pieces.items[i]);
        if (number <= ledger->highest)
            continue;
        ledger->highest = number;
        if (counts_earlier_pieces)
            *ARRAY_APPEND(ledger->entries) =
                (struct ledger_entry){.number = number, .size = listing.pieces.items[i].size};
    }
    folder_free(&listing);
}

static void read_reports(struct record_ledger *ledger, int reports) {
    for (struct ledger_report report; read(reports, &report, sizeof report) == sizeof report;) {
        struct ledger_entry *entry = find_or_add(ledger, report.number);
        ledger->in_hand = report.is_in_hand ? report.number : 0;
        if (entry != NULL)
            entry->given_up_bytes = report.given_up_bytes;
        if (entry == NULL || report.sent_bytes == 0)
            continue;
        ledger->sent += entry->sent_bytes == 0;
        entry->sent_bytes = report.sent_bytes;
        if (entry->size == NEVER_SEEN)
            entry->size = report.sent_bytes;
    }
}

/* A process that holds the piece may yet add to it. None opens one that has a successor. */
static void delete_if_done(const char *path, const struct ledger_entry *entry) {
    struct stat status;
    const char *problem;
    int fd = path_open_regular(path, &status, &problem);
    if (fd < 0)
        return;
    if (flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &status) == 0 &&
        (uint64_t)status.st_size == entry->sent_bytes)
        unlink(path);
    close(fd);
}

static void count_fates(struct record_ledger *ledger) {
    size_t kept = 0;
    ledger->waiting = 0;
    for (size_t i = 0; i < ledger->entries.count; i++) {
        struct ledger_entry entry = ledger->entries.items[i];
        bool is_unsent = entry.size > entry.sent_bytes;
        if (entry.is_there || entry.number == ledger->in_hand) {
            ledger->waiting += is_unsent;
            entry.is_there = false;
            ledger->entries.items[kept++] = entry;
        } else if (is_unsent) {
            ledger->dropped++;
            ledger->last_dropped_ns = MAX(ledger->last_dropped_ns, entry.modified_ns);
        }
    }
    ledger->entries.count = kept;
}

void record_ledger_update(struct record_ledger *ledger, int reports, bool has_pusher,
                          bool deletes_sent_pieces) {
    /* Before the listing, so that each piece that they name is in it or gone. */
    read_reports(ledger, reports);
    if (!has_pusher)
        ledger->in_hand = 0;
    struct folder_listing listing = list_pieces(ledger);
    for (size_t i = 0; i < listing.pieces.count; i++) {
        const struct piece *piece = &listing.pieces.items[i];
        struct ledger_entry *entry = find_or_add(ledger, record_ledger_number(ledger, piece));
        if (entry == NULL)
            continue;
        entry->is_there = true;
        entry->size = piece->size;
        entry->modified_ns = piece->modified_ns;
        if (deletes_sent_pieces && piece->has_successor && entry->size == entry->sent_bytes &&
            entry->size > 0)
            delete_if_done(piece->path, entry);
    }
    folder_free(&listing);
    count_fates(ledger);
}

void record_ledger_close(struct record_ledger *ledger) {
    free(ledger->entries.items);
    free(ledger->stem);
    free(ledger->folder);
}
