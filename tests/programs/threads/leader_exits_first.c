// The process lives on, and can still map files and take signals, after its first thread ends.
#include "tasks.h"

static pthread_t leader;

static void *outlive(UNUSED void *argument)
{
    join(leader);
    int fd = make_file("data", "mapped");
    CHECK(holds(map_file(fd, PAGE, MAP_SHARED), "mapped"));
    expect(fd, "mapped");
    put(MUST(dup(STDOUT_FILENO)), "still heard\n");
    on_signal(SIGUSR1, count_signal, 0);
    MUST(kill(getpid(), SIGUSR1));
    while (!signals_seen)
        sched_yield();
    ok();
    return NULL;
}

int main(void)
{
    leader = pthread_self();
    start_thread(outlive, NULL);
    pthread_exit(NULL);
}
