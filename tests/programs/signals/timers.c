// POSIX timers, and the timers that count processor time.
#include "tasks.h"

static void tick(UNUSED int signo, siginfo_t *info, UNUSED void *context)
{
    CHECK(info->si_code == SI_TIMER && info->si_value.sival_int == 7);
    signals_seen++;
}

static void spin_until_signal(void)
{
    long spins = 0;
    while (!signals_seen)
        spins++;
    signals_seen = 0;
    say("%ld", spins);
}

int main(void)
{
    timer_t timer;
    on_signal(SIGUSR1, tick, 0);
    struct sigevent event = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1, .sigev_value.sival_int = 7};
    MUST(timer_create(CLOCK_MONOTONIC, &event, &timer));
    MUST(timer_settime(timer, 0, &(struct itimerspec){.it_value = *MILLISECONDS(2)}, NULL));
    spin_until_signal();
    MUST(timer_getoverrun(timer));

    struct itimerval soon = {.it_value.tv_usec = 1000};
    on_signal(SIGPROF, count_signal, 0);
    MUST(setitimer(ITIMER_PROF, &soon, NULL));
    spin_until_signal();
    on_signal(SIGVTALRM, count_signal, 0);
    MUST(setitimer(ITIMER_VIRTUAL, &soon, NULL));
    spin_until_signal();
    return ok();
}
