// A burst from another process reaches a busy program complete and in order.
#include "tasks.h"

#define SIGNALS 100

static void note(UNUSED int signo, siginfo_t *info, UNUSED void *context)
{
    CHECK(info->si_value.sival_int == signals_seen++);
}

static void send_all(void)
{
    for (int i = 0; i < SIGNALS; i++)
        MUST(sigqueue(getppid(), SIGRTMIN, (union sigval){.sival_int = i}));
}

int main(void)
{
    on_signal(SIGRTMIN, note, 0);
    pid_t child = start_child(send_all);
    long spins = 0;
    while (signals_seen < SIGNALS)
        spins++;
    CHECK(status_of(child) == 0);
    say("%ld", spins);
    return ok();
}
