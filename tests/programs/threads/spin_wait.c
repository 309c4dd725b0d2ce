// Threads that wait for each other without any call get on only if they are preempted.
#include "tasks.h"

static atomic_long turn;

static void *take_turns(void *argument)
{
    long spins = 0;
    for (long next = (long)argument; next < 10; next += 2) {
        while (turn != next)
            spins++;
        turn++;
    }
    say("%ld", spins);
    return NULL;
}

int main(void)
{
    run_threads(2, take_turns);
    CHECK(turn == 10);
    return ok();
}
