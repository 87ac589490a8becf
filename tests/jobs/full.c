// A disk that has room for ROOM more bytes, to preload.

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t write(int file, const void* bytes, size_t count) {
    static size_t used;
    struct stat status;
    if (count && !fstat(file, &status) && S_ISREG(status.st_mode)) {
        const size_t room = atol(getenv("ROOM")) - used;
        if (!room) {
            errno = ENOSPC;
            return -1;
        }
        count = count < room ? count : room;
        used += count;
    }
    return syscall(SYS_write, file, bytes, count);
}
