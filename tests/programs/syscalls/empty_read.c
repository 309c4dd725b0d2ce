// A read of no bytes still reaches the driver, which may refuse it.
#include "check.h"

#include <sys/eventfd.h>

int main(void)
{
    int fd = MUST(eventfd(1, 0));
    char buffer[8];
    for (int i = 0; i < 3; i++)
        FAILS(read(fd, buffer, 0), EINVAL);
    return ok();
}
