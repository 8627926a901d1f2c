/* The calls that wait for a disk or a file lock. They are wrapped so that their waits are counted
 * and named. In the default modes each is one test and a jump. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/wrappers/wrapper.h"

ssize_t __pread_chk(int fd, void *buffer, size_t size, off_t offset, size_t capacity);
ssize_t __pread64_chk(int fd, void *buffer, size_t size, off_t offset, size_t capacity);

/* clang-format off */
WRAP_WAIT(int, fsync, (int fd), (fd))
WRAP_WAIT(int, fdatasync, (int fd), (fd))
WRAP_WAIT(int, syncfs, (int fd), (fd))
WRAP_WAIT(int, sync_file_range, (int fd, off_t offset, off_t size, unsigned flags),
          (fd, offset, size, flags))
WRAP_WAIT(int, msync, (void *start, size_t size, int flags), (start, size, flags))
WRAP_WAIT(int, flock, (int fd, int operation), (fd, operation))
WRAP_WAIT(int, lockf, (int fd, int operation, off_t size), (fd, operation, size))
WRAP_WAIT(ssize_t, pread, (int fd, void *buffer, size_t size, off_t offset),
          (fd, buffer, size, offset))
WRAP_WAIT(ssize_t, pwrite, (int fd, const void *buffer, size_t size, off_t offset),
          (fd, buffer, size, offset))
WRAP_WAIT(ssize_t, preadv, (int fd, const struct iovec *parts, int count, off_t offset),
          (fd, parts, count, offset))
WRAP_WAIT(ssize_t, pwritev, (int fd, const struct iovec *parts, int count, off_t offset),
          (fd, parts, count, offset))
#ifdef __GLIBC__
WRAP_WAIT(int, lockf64, (int fd, int operation, off_t size), (fd, operation, size))
WRAP_WAIT(ssize_t, pread64, (int fd, void *buffer, size_t size, off_t offset),
          (fd, buffer, size, offset))
WRAP_WAIT(ssize_t, __pread_chk, (int fd, void *buffer, size_t size, off_t offset, size_t capacity),
          (fd, buffer, size, offset, capacity))
WRAP_WAIT(ssize_t, __pread64_chk,
          (int fd, void *buffer, size_t size, off_t offset, size_t capacity),
          (fd, buffer, size, offset, capacity))
WRAP_WAIT(ssize_t, pwrite64, (int fd, const void *buffer, size_t size, off_t offset),
          (fd, buffer, size, offset))
WRAP_WAIT(ssize_t, preadv64, (int fd, const struct iovec *parts, int count, off_t offset),
          (fd, parts, count, offset))
WRAP_WAIT(ssize_t, pwritev64, (int fd, const struct iovec *parts, int count, off_t offset),
          (fd, parts, count, offset))
#endif
/* clang-format on */
