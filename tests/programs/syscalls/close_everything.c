// Daemons close or reuse every descriptor, so a recorder can keep none in the program.
#include "check.h"

int main(void)
{
    if (!SUPPORTED(close_range(3, ~0U, 0)))
        closefrom(3);
    for (int fd = 3; fd < 300; fd++)
        CHECK(open("/dev/zero", O_RDONLY) == fd);
    char *zeros = guarded(16);
    CHECK(read(299, zeros, 16) == 16 && is_filled(zeros, 16, 0));
    closefrom(3);
    FAILS(fcntl(299, F_GETFD), EBADF);
    return ok();
}
