// Pages past the end of a file raise SIGBUS, even private copies, and come back empty.
#include "faults.h"

int main(void)
{
    int fd = make_filled_file("data", 3 * PAGE, 'f');
    char *shared = map_file(fd, 4 * PAGE, MAP_SHARED),
         *private = map_file(fd, 3 * PAGE, MAP_PRIVATE);
    CHECK(signal_from(store, shared + 3 * PAGE) == SIGBUS);
    CHECK(fault.code == BUS_ADRERR && fault.address == shared + 3 * PAGE);
    FAILS(write(make_pipe().writer, shared + 3 * PAGE, 1), EFAULT);

    private[2 * PAGE] = 'p';
    MUST(ftruncate(fd, PAGE + 10));
    CHECK(shared[PAGE + 9] == 'f' && shared[PAGE + 10] == 0 && private[PAGE + 10] == 0);
    CHECK(signal_from(load, shared + 2 * PAGE) == SIGBUS);
    CHECK(signal_from(load, private + 2 * PAGE) == SIGBUS);
    MUST(truncate("data", 4 * PAGE));
    CHECK(is_filled(shared + 2 * PAGE, 2 * PAGE, 0) && private[2 * PAGE] == 0);

    MUST(open("data", O_WRONLY | O_TRUNC));
    CHECK(signal_from(load, shared) == SIGBUS);
    return ok();
}
