// Signals that are read instead of handled.
#include "tasks.h"

#include <sys/signalfd.h>

static void send_later(void)
{
    nap();
    MUST(sigqueue(getppid(), SIGUSR1, (union sigval){.sival_int = 5}));
}

int main(void)
{
    sigset_t set = only(SIGUSR1);
    mask(SIG_BLOCK, SIGUSR1);
    pid_t child = start_child(send_later);
    siginfo_t *info = GUARDED(siginfo_t);
    CHECK(sigwaitinfo(&set, info) == SIGUSR1 && info->si_pid == child && info->si_int == 5);
    CHECK(status_of(child) == 0);
    FAILS(sigtimedwait(&set, GUARDED(siginfo_t), MILLISECONDS(2)), EAGAIN);

    int fd = MUST(signalfd(-1, &set, 0));
    child = start_child(send_later);
    struct signalfd_siginfo *record = guarded(2 * sizeof *record);
    CHECK(read(fd, record, 2 * sizeof *record) == sizeof *record);
    CHECK((pid_t)record->ssi_pid == child && record->ssi_int == 5 && status_of(child) == 0);
    return ok();
}
