// Reads change exactly the bytes that they return.
#include "check.h"

int main(void)
{
    int fd = make_file("data", "hello, world");
    char *buffer = guarded(32);
    CHECK(read(fd, buffer, 32) == 12 && holds(buffer, "hello, world") && buffer[12] == POISON);
    CHECK(read(fd, buffer, 32) == 0);
    CHECK(pwrite(fd, "W", 1, 7) == 1);
    buffer = guarded(5);
    CHECK(pread(fd, buffer, 5, 7) == 5 && holds(buffer, "World"));
    CHECK(lseek(fd, -5, SEEK_END) == 7);
    MUST(fsync(fd));
    MUST(fdatasync(fd));
    CHECK(posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL) == 0);
    MUST(close(fd));
    FAILS(read(fd, buffer, 1), EBADF);
    FAILS(open("missing", O_RDONLY), ENOENT);
    return ok();
}
