// Ignored signals reach a traced process and wake it, but the program must never see EINTR.
#include "tasks.h"

#include <sys/epoll.h>

static void exit_soon(void)
{
    nap();
}

int main(void)
{
    int epoll = MUST(epoll_create1(0));
    sigset_t set = only(SIGUSR1);
    signal(SIGALRM, SIG_IGN);
    // The waits are longer than the period: starting the timeout afresh would never end.
    alarm_every(4);
    pid_t child = start_child(exit_soon);
    CHECK(epoll_wait(epoll, GUARDED(struct epoll_event), 1, 15) == 0);
    CHECK(status_of(child) == 0);
    child = start_child(exit_soon);
    FAILS(sigtimedwait(&set, NULL, MILLISECONDS(15)), EAGAIN);
    CHECK(status_of(child) == 0);
    child = start_child(exit_soon);
    CHECK(nanosleep(MILLISECONDS(15), GUARDED(struct timespec)) == 0);
    CHECK(status_of(child) == 0);
    child = start_child(exit_soon);
    CHECK(poll(guarded_copy(&(struct pollfd){epoll, POLLIN, -1}, sizeof(struct pollfd)), 1, 15) ==
          0);
    CHECK(status_of(child) == 0);
    return ok();
}
