// exec ends the other threads. Called from a second thread, it also takes over the leader's id.
#include "tasks.h"

static void *spin(UNUSED void *argument)
{
    spin_forever();
}

static void *doze(UNUSED void *argument)
{
    sleep_forever();
}

static void *replace(void *argument)
{
    exec_self(argument);
}

int main(int argc, char **argv)
{
    CHECK(gettid() == getpid());
    const char *stage = argc > 1 ? argv[1] : "from the leader";
    say("%s", stage);
    if (holds(stage, "done"))
        return ok();
    start_thread(spin, NULL);
    start_thread(doze, NULL);
    if (holds(stage, "from the leader"))
        exec_self("from another thread");
    if (holds(stage, "from another thread")) {
        start_thread(replace, "without a leader");
        sleep_forever();
    }
    start_thread(replace, "done");
    syscall(SYS_exit, 0);
    return 1;
}
