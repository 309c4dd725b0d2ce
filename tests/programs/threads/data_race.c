// Lost updates and the order of turns differ from run to run, but not in a replay.
#include "tasks.h"

#define THREADS 4
#define ROUNDS 5000

static volatile long counter, history;
static atomic_long exact;

static void *race(void *argument)
{
    for (int i = 0; i < ROUNDS; i++) {
        counter = counter + 1;
        history = history * 31UL + (long)argument;
        exact++;
    }
    return NULL;
}

int main(void)
{
    run_threads(THREADS, race);
    CHECK(exact == THREADS * ROUNDS && counter <= exact);
    say("%ld %lx", counter, history);
    return ok();
}
