// A size of 0 asks for the length: the result is then positive although nothing was written.
#include "check.h"

#include <sys/xattr.h>

int main(void)
{
    int fd = make_file("data", "");
    if (!SUPPORTED(setxattr("data", "user.colour", "green", 5, 0)))
        return ok();
    char *value = guarded(5);
    CHECK(syscall(SYS_getxattr, "data", "user.colour", BAD_POINTER, 0L) == 5);
    CHECK(getxattr("data", "user.colour", value, 5) == 5 && holds(value, "green"));
    CHECK(lgetxattr("data", "user.colour", guarded(9), 9) == 5);
    CHECK(fgetxattr(fd, "user.colour", guarded(5), 5) == 5);
    FAILS(fgetxattr(fd, "user.colour", guarded(2), 2), ERANGE);
    ssize_t size = MUST(listxattr("data", NULL, 0));
    CHECK(listxattr("data", guarded(size), size) == size);
    CHECK(llistxattr("data", guarded(size), size) == size);
    CHECK(flistxattr(fd, guarded(size), size) == size);
    MUST(fremovexattr(fd, "user.colour"));
    FAILS(getxattr("data", "user.colour", value, 5), ENODATA);
    return ok();
}
