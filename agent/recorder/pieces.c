#include "agent/recorder/pieces.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "agent/recorder/recording.h"
#include "agent/shared/piece_name.h"
#include "agent/shared/string_buffer.h"

enum { MAX_ATTEMPTS = 16, MAX_DELETIONS = 4096 };

struct folder_entry {
    uint64_t inode;
    int64_t next_offset;
    uint16_t size;
    uint8_t type;
    char name[];
};

struct census {
    uint64_t oldest;
    uint64_t newest; /* 0 if there is no piece */
    uint64_t total_bytes;
    uint64_t newest_bytes;
};

static size_t stem_length(const char *base) {
    return strlen(base) -
           (string_ends_with(base, PIECE_NAME_SUFFIX) ? sizeof PIECE_NAME_SUFFIX - 1 : 0);
}

void pieces_path(const char *base, uint64_t number, char path[PATH_MAX]) {
    struct string_buffer text = string_in(path, PATH_MAX);
    string_add_bytes(&text, base, stem_length(base));
    string_add(&text, ".");
    string_add_padded(&text, number, PIECE_NAME_DIGITS);
    string_add(&text, PIECE_NAME_SUFFIX);
}

/* 0 if the name is not that of a piece. */
static uint64_t number_in(const char *name, const char *stem, size_t length) {
    struct piece_name piece = piece_name_parse(name, strlen(name));
    return piece.stem_length == length && memcmp(name, stem, length) == 0 ? piece.number : 0;
}

static void count_piece(struct census *census, long folder, const char *name, uint64_t number) {
    struct stat status = {0};
    if (recording.settings->keep_bytes > 0)
        SYS(SYS_newfstatat, folder, name, &status, AT_SYMLINK_NOFOLLOW);
    census->total_bytes += (uint64_t)status.st_size;
    census->oldest = MIN(census->oldest, number);
    if (number > census->newest) {
        census->newest = number;
        census->newest_bytes = (uint64_t)status.st_size;
    }
}

static long take_census(const char *base, struct census *census) {
    _Alignas(struct folder_entry) char buffer[PATH_MAX];
    size_t folder_length = strlen(base);
    while (folder_length > 0 && base[folder_length - 1] != '/')
        folder_length--;
    struct string_buffer folder_path = STRING_IN(buffer);
    string_add_bytes(&folder_path, base, folder_length);
    string_add(&folder_path, ".");
    long folder = SYS(SYS_openat, AT_FDCWD, buffer, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return folder;
    *census = (struct census){.oldest = UINT64_MAX};
    long size;
    while ((size = SYS(SYS_getdents64, folder, buffer, sizeof buffer)) > 0) {
        for (long offset = 0; offset < size;) {
            const struct folder_entry *entry = (const struct folder_entry *)(buffer + offset);
            uint64_t number =
                number_in(entry->name, base + folder_length, stem_length(base) - folder_length);
            if (number != 0)
                count_piece(census, folder, entry->name, number);
            offset += entry->size;
        }
    }
    SYS(SYS_close, folder);
    return size;
}

/* Leaves room for the new piece to grow, and never deletes the one before it. */
static void delete_oldest(const char *base, struct census census) {
    const struct settings *settings = recording.settings;
    uint64_t needed = census.total_bytes + MAX(settings->rotate_bytes, census.newest_bytes);
    uint64_t end = MIN(census.newest, census.oldest + MAX_DELETIONS);
    for (uint64_t number = census.oldest; number < end && needed > settings->keep_bytes; number++) {
        char path[PATH_MAX];
        struct stat status = {0};
        pieces_path(base, number, path);
        if (sys_stat(path, &status) == 0 && SYS(SYS_unlinkat, AT_FDCWD, path, 0) == 0)
            needed -= MIN(needed, (uint64_t)status.st_size);
    }
}

/* Intervals are aligned to the real-time clock, so that every process sees the same ends. */
uint64_t pieces_current_interval(void) {
    uint64_t rotate_ns = recording.settings->rotate_ns;
    return rotate_ns > 0 ? (uint64_t)sys_clock_ns(CLOCK_REALTIME_COARSE) / rotate_ns : 0;
}

static bool is_full_or_old(const struct stat *status) {
    const struct settings *settings = recording.settings;
    if (settings->rotate_bytes > 0 && (uint64_t)status->st_size >= settings->rotate_bytes)
        return true;
    return settings->rotate_ns > 0 &&
           pieces_current_interval() >
               (uint64_t)sys_timespec_ns(status->st_mtim) / settings->rotate_ns;
}

bool pieces_is_finished(const char *base, uint64_t number, const struct stat *status) {
    char next_path[PATH_MAX];
    pieces_path(base, number + 1, next_path);
    return status->st_nlink == 0 || is_full_or_old(status) ||
           sys_stat(next_path, &(struct stat){0}) == 0;
}

static long open_piece(const char *base, uint64_t number, int flags) {
    char path[PATH_MAX];
    pieces_path(base, number, path);
    long fd =
        SYS(SYS_openat, AT_FDCWD, path,
            O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | flags, S_IRUSR | S_IWUSR);
    if (fd >= 0)
        SYS(SYS_flock, fd, LOCK_SH | LOCK_NB);
    return fd;
}

static long open_unfinished(const char *base, uint64_t number) {
    long fd = open_piece(base, number, 0);
    struct stat status = {0};
    if (fd < 0 || (SYS(SYS_fstat, fd, &status) == 0 && S_ISREG(status.st_mode) &&
                   status.st_nlink == 1 && !is_full_or_old(&status)))
        return fd;
    SYS(SYS_close, fd);
    return -ESTALE;
}

int pieces_open(const char *base, uint64_t first_allowed, unsigned requests, uint64_t *number) {
    long fd = -EEXIST;
    for (int attempt = 0; attempt < MAX_ATTEMPTS && fd == -EEXIST; attempt++) {
        struct census census = {0};
        long error = take_census(base, &census);
        if (error < 0)
            return (int)error;
        *number = census.newest;
        if (census.newest >= first_allowed && (fd = open_unfinished(base, census.newest)) >= 0)
            break;
        /* Numbers never go back, even if someone has taken all the pieces away. */
        *number = MAX(census.newest + 1, first_allowed != PIECES_NEW ? first_allowed : 0);
        fd = open_piece(base, *number, O_CREAT | O_EXCL);
        if (fd < 0)
            continue;
        SYS(SYS_fchmod, fd, recording.settings->file_mode | requests);
        if (recording.settings->keep_bytes > 0)
            delete_oldest(base, census);
    }
    return (int)fd;
}
