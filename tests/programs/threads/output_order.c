// Lines from several threads replay in the order in which they were written.
#include "tasks.h"

static void *talk(void *argument)
{
    for (int i = 0; i < 25; i++)
        say("thread %ld, line %d", (long)argument, i);
    return NULL;
}

int main(void)
{
    run_threads(4, talk);
    return ok();
}
