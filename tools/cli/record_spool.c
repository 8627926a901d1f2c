#include "tools/cli/record_spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "tools/base/memory.h"
#include "tools/base/message.h"
#include "tools/push/state_file.h"

#define PIECES_PREFIX "pieces-"

enum { MOST_RUNS_AT_ONCE = 4096, FOLDER_DEPTH = 2 };

/* Docker and Kubernetes leave /dev/shm writable under a read-only root. */
static const char *choose_place(void) {
    static const char *const places[] = {"/tmp", "/var/tmp", "/dev/shm"};
    const char *named = getenv("TMPDIR");
    if (named != NULL && named[0] != '\0')
        return named;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (access(places[i], W_OK | X_OK) == 0)
            return places[i];
    return places[0];
}

/* Anyone can guess the name, and so may have made the folder. -1 if it is not ours or not free. */
static int lock_if_ours(const char *folder) {
    struct stat status;
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || (flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &status) == 0 &&
                   status.st_nlink > 0 && status.st_uid == geteuid() &&
                   (status.st_mode & (S_IRWXG | S_IRWXO) & ~(mode_t)(S_IXGRP | S_IXOTH)) == 0))
        return fd;
    close(fd);
    return -1;
}

static bool claim_folder(struct record_spool *spool, const char *place, uint64_t hash) {
    for (int slot = 1; slot <= MOST_RUNS_AT_ONCE; slot++) {
        char *folder = memory_format("%s/xagent-spool-%u-%08" PRIx32 "-%d", place, geteuid(),
                                     (uint32_t)(hash ^ hash >> 32), slot);
        int error = mkdir(folder, S_IRWXU) == 0 ? EEXIST : errno;
        if (error == EEXIST && (spool->lock = lock_if_ours(folder)) >= 0) {
            spool->folder = folder;
            return true;
        }
        free(folder);
        errno = error;
        if (error != EEXIST)
            break;
    }
    return false;
}

static int is_for_pieces(const struct dirent *entry) {
    return strncmp(entry->d_name, PIECES_PREFIX, strlen(PIECES_PREFIX)) == 0;
}

/* A service that starts as root often goes on as another user, who must be able to add pieces. Only
 * the service is told the random name, and nobody else can list the folder around it. */
static bool open_pieces(struct record_spool *spool) {
    struct dirent **found = NULL;
    int count = scandir(spool->folder, &found, is_for_pieces, alphasort);
    spool->pieces = memory_format("%s/%s", spool->folder,
                                  count > 0 ? found[0]->d_name : PIECES_PREFIX "XXXXXX");
    for (int i = 0; i < count; i++)
        free(found[i]);
    free(found);
    spool->is_from_earlier_run = count > 0;
    spool->is_for_any_user = geteuid() == 0;
    return (count > 0 || mkdtemp(spool->pieces) != NULL) &&
           (!spool->is_for_any_user || (chmod(spool->pieces, S_ISVTX | ACCESSPERMS) == 0 &&
                                        fchmod(spool->lock, S_IRWXU | S_IXGRP | S_IXOTH) == 0));
}

static bool add_private_folder(struct record_spool *spool) {
    char *folder = memory_format("%s/private", spool->folder);
    spool->link = memory_format("%s/pieces", folder);
    spool->state_path = memory_format("%s/state", folder);
    unlink(spool->link);
    bool is_made = (mkdir(folder, S_IRWXU) == 0 || errno == EEXIST) &&
                   symlink(spool->pieces, spool->link) == 0;
    free(folder);
    return is_made;
}

bool record_spool_claim(struct record_spool *spool, const char *identity) {
    const char *place = choose_place();
    char *absolute = realpath(place, NULL);
    bool is_claimed =
        (absolute != NULL && claim_folder(spool, absolute, state_file_hash(identity)) &&
         open_pieces(spool) && add_private_folder(spool)) ||
        message_error("--push needs a folder for what is not sent yet, and cannot make one in %s: "
                      "%s. Set TMPDIR to a folder that can be written",
                      place, strerror(errno));
    free(absolute);
    return is_claimed;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind;
    if (walk->level <= FOLDER_DEPTH) /* what lies deeper is not ours */
        remove(path);
    return 0;
}

void record_spool_release(struct record_spool *spool, bool stays) {
    if (spool->folder == NULL)
        return;
    if (!stays)
        nftw(spool->folder, remove_entry, FOLDER_DEPTH + 1, FTW_DEPTH | FTW_PHYS);
    close(spool->lock);
    free(spool->folder);
    free(spool->pieces);
    free(spool->link);
    free(spool->state_path);
    *spool = (struct record_spool){0};
}
