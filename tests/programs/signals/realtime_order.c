// Real-time signals queue: the lowest number first, and each number in the order sent.
#include "tasks.h"

static volatile int values[12];

static void note(UNUSED int signo, siginfo_t *info, UNUSED void *context)
{
    values[signals_seen++] = info->si_value.sival_int;
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = note, .sa_flags = SA_SIGINFO};
    sigfillset(&action.sa_mask);
    MUST(sigprocmask(SIG_BLOCK, &action.sa_mask, NULL));
    for (int i = 0; i < 3; i++)
        MUST(sigaction(SIGRTMIN + i, &action, NULL));
    for (int round = 0; round < 4; round++)
        for (int i = 2; i >= 0; i--)
            MUST(sigqueue(getpid(), SIGRTMIN + i, (union sigval){.sival_int = 4 * i + round}));
    MUST(sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL));
    CHECK(signals_seen == 12);
    for (int i = 0; i < 12; i++)
        CHECK(values[i] == i);
    return ok();
}
