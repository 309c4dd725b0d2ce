// Scattered reads that end in the middle of a buffer and skip empty ones.
#include "check.h"

static struct iovec *scatter(void)
{
    struct iovec parts[] = {{guarded(3), 3}, {NULL, 0}, {guarded(9), 9}, {guarded(4), 4}};
    return guarded_copy(parts, sizeof parts);
}

static void check_filled(const struct iovec *parts)
{
    CHECK(holds(parts[0].iov_base, "abc") && holds(parts[2].iov_base, "defg\xa5"));
    CHECK(is_filled(parts[3].iov_base, 4, POISON));
}

int main(void)
{
    int fd = make_file("data", "");
    struct iovec text[] = {{"ab", 2}, {"cdefg", 5}};
    CHECK(pwritev(fd, text, 2, 0) == 7);
    struct iovec *parts = scatter();
    CHECK(readv(fd, parts, 4) == 7);
    check_filled(parts);
    CHECK(preadv(fd, parts = scatter(), 4, 0) == 7);
    check_filled(parts);
    CHECK(pwritev2(fd, text, 2, 0, RWF_APPEND) == 7);
    CHECK(preadv2(fd, parts = scatter(), 4, 7, 0) == 7);
    check_filled(parts);
    struct channel pipe = make_pipe();
    CHECK(writev(pipe.writer, text, 2) == 7);
    CHECK(readv(pipe.reader, parts = scatter(), 4) == 7);
    check_filled(parts);
    FAILS(syscall(SYS_readv, fd, parts, INT_MAX), EINVAL);
    CHECK(writev(STDOUT_FILENO, (struct iovec[]){{"gath", 4}, {"ered\n", 5}}, 2) == 9);
    return ok();
}
