// Buffers that are shorter than the program claims.
#include "check.h"

int main(void)
{
    // Only the bytes that exist are touched, so the claim does no harm.
    int fd = make_file("short", "abc");
    char *buffer = guarded(3);
    CHECK(syscall(SYS_read, fd, buffer, PAGE) == 3 && holds(buffer, "abc"));
    struct channel pipe = make_pipe();
    put(pipe.writer, "def");
    buffer = guarded(3);
    CHECK(syscall(SYS_read, pipe.reader, buffer, PAGE) == 3 && holds(buffer, "def"));

    // A transfer stops at the hole, and the file offset with it.
    fd = make_filled_file("long", 3 * PAGE, 'x');
    buffer = guarded(PAGE);
    CHECK(syscall(SYS_read, fd, buffer, 3 * PAGE) == PAGE && is_filled(buffer, PAGE, 'x'));
    CHECK(lseek(fd, 0, SEEK_CUR) == PAGE);
    CHECK(syscall(SYS_write, fd, buffer, 2 * PAGE) == PAGE);

    CHECK(access(guarded_copy("short", sizeof "short"), F_OK) == 0);
    FAILS(access(guarded_copy("short", strlen("short")), F_OK), EFAULT);
    return ok();
}
