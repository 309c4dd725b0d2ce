// A blocked signal waits, merges with its repeats, and interrupts the calls that unblock it.
#include "tasks.h"

#include <sys/epoll.h>
#include <sys/select.h>

int main(void)
{
    on_signal(SIGUSR1, count_signal, SA_RESTART);
    mask(SIG_BLOCK, SIGUSR1);
    raise(SIGUSR1);
    raise(SIGUSR1);
    uint64_t *pending = GUARDED(uint64_t);
    CHECK(syscall(SYS_rt_sigpending, pending, 8) == 0 && *pending == 1 << (SIGUSR1 - 1));

    sigset_t others = only(SIGUSR2);
    FAILS(sigsuspend(&others), EINTR);
    CHECK(signals_seen == 1);
    raise(SIGUSR1);
    FAILS(ppoll(NULL, 0, NULL, &others), EINTR);
    raise(SIGUSR1);
    FAILS(pselect(0, NULL, NULL, NULL, NULL, &others), EINTR);
    raise(SIGUSR1);
    FAILS(epoll_pwait(MUST(epoll_create1(0)), GUARDED(struct epoll_event), 1, -1, &others), EINTR);
    CHECK(signals_seen == 4 && is_blocked(SIGUSR1) && !is_blocked(SIGUSR2));

    // Ignoring a signal discards it.
    raise(SIGUSR1);
    signal(SIGUSR1, SIG_IGN);
    CHECK(syscall(SYS_rt_sigpending, pending, 8) == 0 && *pending == 0);
    return ok();
}
