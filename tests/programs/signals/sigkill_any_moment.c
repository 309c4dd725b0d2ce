// Whatever a victim stored in shared memory before SIGKILL must be there in the replay too.
#include "tasks.h"

#include <sys/random.h>

static atomic_long *progress;

static void compute(void)
{
    for (;;)
        ++*progress;
}

static void make_calls(void)
{
    for (;;) {
        getrandom(progress + 1, 8, 0);
        ++*progress;
    }
}

static void change_mappings(void)
{
    for (;;) {
        MUST(munmap(map_anonymous(PAGE, MAP_PRIVATE), PAGE));
        ++*progress;
    }
}

static void take_signals(void)
{
    on_signal(SIGUSR1, count_signal, 0);
    for (;;) {
        raise(SIGUSR1);
        ++*progress;
    }
}

static void *advance(UNUSED void *argument)
{
    ++*progress;
    return NULL;
}

static void start_threads(void)
{
    for (;;)
        run_threads(2, advance);
}

static void exec_and_sleep(void)
{
    exec_self("sleep");
}

int main(int argc, UNUSED char **argv)
{
    if (argc > 1)
        sleep_forever();
    void (*victims[])(void) = {compute,      make_calls,    change_mappings,
                               take_signals, start_threads, exec_and_sleep};
    progress = (atomic_long *)map_anonymous(PAGE, MAP_SHARED);
    for (size_t i = 0; i < 3 * COUNT(victims); i++) {
        pid_t child = start_child(victims[i % COUNT(victims)]);
        if (i >= COUNT(victims))
            usleep(arc4random_uniform(3000));
        MUST(kill(child, SIGKILL));
        CHECK(status_of(child) == 128 + SIGKILL);
        show(progress, 2 * sizeof *progress);
    }
    return ok();
}
