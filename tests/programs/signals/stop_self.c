// A job stops itself, handles SIGCONT, and is killed while stopped.
#include "tasks.h"

static void job(void)
{
    // SIGTSTP does nothing in an orphaned process group, which the parent's may be.
    MUST(setpgid(0, 0));
    on_signal(SIGCONT, count_signal, 0);
    raise(SIGTSTP);
    CHECK(signals_seen == 1);
    raise(SIGSTOP);
}

static void expect_stop(pid_t child, int signo)
{
    siginfo_t *info = GUARDED(siginfo_t);
    MUST(waitid(P_PID, child, info, WSTOPPED | WEXITED));
    CHECK(info->si_code == CLD_STOPPED && info->si_status == signo);
}

int main(void)
{
    pid_t child = start_child(job);
    expect_stop(child, SIGTSTP);
    MUST(kill(child, SIGCONT));
    expect_stop(child, SIGSTOP);
    MUST(kill(child, SIGKILL));
    CHECK(status_of(child) == 128 + SIGKILL);
    return ok();
}
