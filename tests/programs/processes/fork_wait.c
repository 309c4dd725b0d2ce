// A child gets a copy of memory, and each kind of wait reports on it.
#include "tasks.h"

static volatile int value = 1;

static void change_and_exit(void)
{
    CHECK(value == 1);
    value = 2;
    say("%d", getpid());
    _exit(3);
}

int main(void)
{
    pid_t child = start_child(change_and_exit);
    siginfo_t *info = GUARDED(siginfo_t);
    MUST(syscall(SYS_waitid, P_PID, child, info, WEXITED | WNOWAIT, GUARDED(struct rusage)));
    CHECK(info->si_pid == child && info->si_status == 3 && value == 1);
    int *status = GUARDED(int);
    CHECK(wait4(-1, status, 0, GUARDED(struct rusage)) == child && WEXITSTATUS(*status) == 3);

    child = MUST(syscall(SYS_fork));
    if (child == 0)
        sleep_forever();
    status = GUARDED(int);
    CHECK(waitpid(child, status, WNOHANG) == 0 && is_filled((char *)status, 4, POISON));
    info = GUARDED(siginfo_t);
    CHECK(waitid(P_ALL, 0, info, WEXITED | WNOHANG) == 0 && info->si_pid == 0);
    MUST(kill(child, SIGTERM));
    CHECK(status_of(child) == 128 + SIGTERM);
    FAILS(wait(NULL), ECHILD);
    return ok();
}
