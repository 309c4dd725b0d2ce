// The child of a threaded process has one thread, and memory as of that moment.
#include "tasks.h"

static atomic_long counter;
static atomic_bool finished;

static void *nothing(UNUSED void *argument)
{
    return NULL;
}

static void look(void)
{
    long frozen = counter;
    run_threads(1, nothing);
    CHECK(gettid() == getpid() && counter == frozen);
    say("%ld", frozen);
}

static void *fork_twice(UNUSED void *argument)
{
    for (int i = 0; i < 2; i++)
        CHECK(status_of(start_child(look)) == 0);
    finished = true;
    return NULL;
}

int main(void)
{
    pthread_t forker = start_thread(fork_twice, NULL);
    while (!finished)
        counter++;
    join(forker);
    return ok();
}
