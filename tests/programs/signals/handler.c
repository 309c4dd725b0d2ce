// What a handler is told, and the whole frame that the kernel builds for it.
#include "tasks.h"

static volatile int expected_code;

static void inspect(int signo, siginfo_t *info, void *context)
{
    CHECK(signo == SIGUSR1 && info->si_code == expected_code && info->si_pid == getpid());
    CHECK(is_blocked(SIGUSR1));
    show(context, sizeof(ucontext_t));
    show(((ucontext_t *)context)->uc_mcontext.fpregs, 1024);
    signals_seen++;
}

int main(void)
{
    on_signal(SIGUSR1, inspect, 0);
    expected_code = SI_USER;
    CHECK(kill(getpid(), SIGUSR1) == 0 && signals_seen == 1);
    expected_code = SI_TKILL;
    CHECK(tgkill(getpid(), gettid(), SIGUSR1) == 0 && signals_seen == 2);
    CHECK(!is_blocked(SIGUSR1));

    struct sigaction action;
    on_signal(SIGUSR2, count_signal, SA_RESETHAND);
    CHECK(sigaction(SIGUSR2, NULL, &action) == 0 && action.sa_sigaction == count_signal);
    CHECK(raise(SIGUSR2) == 0 && signals_seen == 3);
    CHECK(sigaction(SIGUSR2, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
    FAILS(sigaction(SIGKILL, &action, NULL), EINVAL);
    return ok();
}
