// These calls rewrite their input: event bits, descriptor sets and the time left.
#include "check.h"

#include <sys/select.h>

int main(void)
{
    struct channel ready = make_pipe(), idle = make_pipe();
    put(ready.writer, "x");
    struct pollfd wanted[] = {{idle.reader, POLLIN, -1}, {ready.reader, POLLIN, -1}, {-1, 0, -1}};
    struct pollfd *fds = guarded_copy(wanted, sizeof wanted);
    CHECK(poll(fds, 3, -1) == 1 && !fds[0].revents && fds[1].revents == POLLIN && !fds[2].revents);
    fds = guarded_copy(wanted, sizeof wanted[0]);
    struct timespec *left = guarded_copy(MILLISECONDS(2), sizeof *left);
    CHECK(syscall(SYS_ppoll, fds, 1, left, NULL, 8) == 0 && !fds->revents && !left->tv_nsec);

    // The kernel touches only as many words of a set as the descriptors need.
    long both = 1L << ready.reader | 1L << idle.reader;
    long *set = guarded_copy(&both, sizeof both);
    struct timeval *timeout = guarded_copy(&(struct timeval){.tv_sec = 50}, sizeof *timeout);
    CHECK(syscall(SYS_select, 64, set, NULL, NULL, timeout) == 1 && *set == 1L << ready.reader);
    long *exceptions = guarded_copy(&both, sizeof both);
    left = guarded_copy(MILLISECONDS(2), sizeof *left);
    CHECK(syscall(SYS_pselect6, 64, NULL, NULL, exceptions, left, NULL) == 0 && *exceptions == 0);
    return ok();
}
