#include "tools/push/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>

#include "agent/shared/piece_name.h"
#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/symbols/paths.h"

enum { QUIET_SECONDS = 2 };

static uint64_t to_ns(struct timespec time) {
    return (uint64_t)time.tv_sec * UNITS_NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static bool is_later_piece(const char *path, const char *earlier_path) {
    struct piece_name later = piece_name_parse(path, strlen(path));
    struct piece_name earlier = piece_name_parse(earlier_path, strlen(earlier_path));
    return earlier.number > 0 && later.number > earlier.number &&
           later.stem_length == earlier.stem_length &&
           memcmp(path, earlier_path, later.stem_length) == 0;
}

static int compare_pieces(const void *left_pointer, const void *right_pointer) {
    const char *left = ((const struct piece *)left_pointer)->path;
    const char *right = ((const struct piece *)right_pointer)->path;
    return strverscmp(left, right);
}

bool folder_is_piece_name(const char *name) {
    return name[0] != '.' && text_ends_with(name, PIECE_NAME_SUFFIX);
}

static void take_status(struct piece *piece, const struct stat *status) {
    piece->size = (uint64_t)status->st_size;
    piece->modified_ns = path_modified_ns(status);
    piece->changed_ns = to_ns(status->st_ctim);
}

static void add_piece(struct folder_listing *listing, const char *folder, const char *name) {
    char *path = memory_format("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        free(path);
        return;
    }
    struct piece piece = {.path = path, .inode = status.st_ino};
    take_status(&piece, &status);
    *ARRAY_APPEND(listing->pieces) = piece;
}

static void carry_marks(struct folder_listing *listing, const struct folder_listing *earlier) {
    for (size_t index = 0; index < earlier->pieces.count; index++) {
        const struct piece *old = &earlier->pieces.items[index];
        struct piece *piece = listing->pieces.count > 0
                                  ? bsearch(old, listing->pieces.items, listing->pieces.count,
                                            sizeof(*old), compare_pieces)
                                  : NULL;
        if (piece != NULL && piece->inode == old->inode) {
            piece->turn = old->turn;
            piece->was_sent = old->was_sent && old->size == piece->size;
            piece->is_settled =
                old->is_settled && old->size == piece->size && old->changed_ns == piece->changed_ns;
        } else if (!old->was_sent && old->size > 0 && !listing->is_quiet) {
            message_warning("%s was %s before it was sent. If the agent did that, %s", old->path,
                            piece != NULL ? "replaced" : "removed",
                            piece != NULL ? "push the file that now ends in .old, and record with "
                                            "XAGENT_ROTATE_TIME"
                                          : "raise XAGENT_KEEP");
        }
    }
}

bool folder_scan(struct folder_listing *listing, const char *folder, const char *also) {
    DIR *stream = opendir(folder);
    if (stream == NULL) {
        return message_error("cannot read the folder %s: %s", folder, strerror(errno));
    }
    struct folder_listing earlier = *listing;
    *listing = (struct folder_listing){.is_quiet = earlier.is_quiet};
    for (const struct dirent *entry; (entry = readdir(stream)) != NULL;) {
        if (folder_is_piece_name(entry->d_name) ||
            (also != NULL && strcmp(entry->d_name, also) == 0)) {
            add_piece(listing, folder, entry->d_name);
        }
    }
    closedir(stream);
    struct piece *pieces = listing->pieces.items;
    if (pieces != NULL) {
        qsort(pieces, listing->pieces.count, sizeof(*pieces), compare_pieces);
        for (size_t index = 0; index + 1 < listing->pieces.count; index++) {
            pieces[index].has_successor =
                is_later_piece(pieces[index + 1].path, pieces[index].path);
        }
    }
    carry_marks(listing, &earlier);
    folder_free(&earlier);
    return true;
}

void folder_look_again(struct piece *piece) {
    struct stat status;
    if (stat(piece->path, &status) == 0) {
        take_status(piece, &status);
    }
}

static bool writers_have_left(struct piece *piece, int descriptor) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    piece->is_closed = flock(descriptor, LOCK_EX | LOCK_NB) == 0;
    if (piece->is_closed) {
        flock(descriptor, LOCK_UN);
        return true;
    }
    /* Where locks do not work, as on NFS with a read-only descriptor, only time can tell. */
    return (piece->has_successor || errno != EWOULDBLOCK) &&
           to_ns(now) >= piece->modified_ns + QUIET_SECONDS * UNITS_NS_PER_SECOND;
}

bool folder_piece_is_finished(struct piece *piece, int descriptor) {
    struct stat status;
    bool is_finished = writers_have_left(piece, descriptor) || piece->is_due;
    if (is_finished && fstat(descriptor, &status) == 0) {
        take_status(piece, &status);
    }
    return is_finished;
}

void folder_free(struct folder_listing *listing) {
    for (size_t index = 0; index < listing->pieces.count; index++) {
        free(listing->pieces.items[index].path);
    }
    free(listing->pieces.items);
}
