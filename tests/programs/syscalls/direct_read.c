// A read under O_DIRECT that meets the end of the file also writes after what it has read.
#include "check.h"

int main(void)
{
    MUST(fsync(make_file("short", "hello")));
    int fd = open("short", O_RDONLY | O_DIRECT);
    if (fd < 0 && errno == EINVAL)
        return ok(); // the file system cannot do it
    char *buffer = map_alone(2 * PAGE);
    struct iovec parts[] = {{buffer, PAGE}, {buffer + PAGE, PAGE}};
    for (int i = 0; i < 6; i++) {
        memset(buffer, POISON, 2 * PAGE);
        CHECK((i < 5 ? pread(fd, buffer, 2 * PAGE, 0) : preadv(fd, parts, 2, 0)) == 5);
        show(buffer, 2 * PAGE);
    }
    return ok();
}
