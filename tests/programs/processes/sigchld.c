// SIGCHLD comes once per child, from the child itself, and ignoring it reaps them.
#include "tasks.h"

static volatile pid_t sender;

static void note(UNUSED int signo, siginfo_t *info, UNUSED void *context)
{
    CHECK(info->si_code == CLD_EXITED && info->si_status == 0);
    sender = info->si_pid;
    signals_seen++;
}

int main(void)
{
    on_signal(SIGCHLD, note, 0);
    pid_t child = start_child(nap);
    long spins = 0;
    while (!signals_seen)
        spins++;
    CHECK(status_of(child) == 0 && sender == child && signals_seen == 1);
    say("%ld", spins);

    signal(SIGCHLD, SIG_IGN);
    start_child(nap);
    FAILS(wait(NULL), ECHILD);
    return ok();
}
