// A signal goes to the thread that it names, or else to one that does not block it.
#include "tasks.h"

static _Thread_local volatile int received;
static atomic_int ready;

static void note(int signo, UNUSED siginfo_t *info, UNUSED void *context)
{
    received = signo;
}

static void *spin_until(void *argument)
{
    mask(SIG_UNBLOCK, (long)argument);
    ready++;
    long spins = 0;
    while (!received)
        spins++;
    CHECK(received == (long)argument);
    say("%ld", spins);
    return NULL;
}

int main(void)
{
    on_signal(SIGUSR1, note, 0);
    on_signal(SIGUSR2, note, 0);
    mask(SIG_BLOCK, SIGUSR2);
    pthread_t named = start_thread(spin_until, (void *)SIGUSR1),
              willing = start_thread(spin_until, (void *)SIGUSR2);
    while (ready < 2)
        sched_yield();
    CHECK(pthread_kill(named, SIGUSR1) == 0);
    MUST(kill(getpid(), SIGUSR2));
    join(named);
    join(willing);
    CHECK(!received);
    return ok();
}
