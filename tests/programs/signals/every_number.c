// No signal is reserved for the recorder: each can be handled, blocked and ignored.
#include "tasks.h"

static bool is_usable(int signo)
{
    return signo != SIGKILL && signo != SIGSTOP && (signo <= SIGSYS || signo >= SIGRTMIN);
}

int main(void)
{
    for (int signo = 1; signo <= SIGRTMAX; signo++) {
        if (!is_usable(signo))
            continue;
        signals_seen = 0;
        on_signal(signo, count_signal, 0);
        mask(SIG_BLOCK, signo);
        CHECK(kill(getpid(), signo) == 0 && signals_seen == 0);
        mask(SIG_UNBLOCK, signo);
        CHECK(signals_seen == 1);
        signal(signo, SIG_IGN);
        CHECK(kill(getpid(), signo) == 0 && signals_seen == 1);
    }
    return ok();
}
