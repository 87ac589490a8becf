// A disk that is slow or that fills up, to preload. It affects writes to regular files alone.
//
//   DISK_DELAY_MS   how long each write takes
//   DISK_ROOM       how many bytes the process may write in all

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_regular(int file) {
    struct stat status;
    return fstat(file, &status) == 0 && S_ISREG(status.st_mode);
}

ssize_t write(int file, const void* bytes, size_t count) {
    static size_t used;
    if (count == 0 || !is_regular(file)) {
        return syscall(SYS_write, file, bytes, count);
    }

    const char* delay_ms = getenv("DISK_DELAY_MS");
    if (delay_ms) {
        usleep(1000 * atoi(delay_ms));
    }

    const char* room = getenv("DISK_ROOM");
    if (room) {
        const size_t left = atol(room) - used;
        if (left == 0) {
            errno = ENOSPC;
            return -1;
        }
        // As on a real disk, the last write that succeeds is cut short.
        count = count < left ? count : left;
        used += count;
    }
    return syscall(SYS_write, file, bytes, count);
}
