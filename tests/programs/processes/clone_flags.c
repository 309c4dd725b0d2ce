// Processes that share only memory, or only descriptors.
#include "tasks.h"

static volatile int shared;

static int store_value(UNUSED void *argument)
{
    shared = 1;
    while (shared != 2)
        continue;
    return 6;
}

static int duplicate_stdout(UNUSED void *argument)
{
    shared = 3;
    return dup2(STDOUT_FILENO, 50) != 50;
}

int main(void)
{
    char *stack = map_alone(16 * PAGE) + 16 * PAGE;
    pid_t child = MUST(clone(store_value, stack, CLONE_VM | SIGCHLD, NULL));
    while (shared != 1)
        continue;
    shared = 2;
    CHECK(status_of(child) == 6);

    // Without an exit signal, only __WALL and __WCLONE wait for it.
    child = MUST(clone(duplicate_stdout, stack, CLONE_FILES, NULL));
    FAILS(waitpid(child, NULL, 0), ECHILD);
    CHECK(status_of(child) == 0 && shared == 2);
    put(50, "through the child's descriptor\n");

    // A tracer is not told of such a child, unless it takes care.
    child = MUST(clone(duplicate_stdout, stack, CLONE_UNTRACED | SIGCHLD, NULL));
    CHECK(status_of(child) == 0);
    return ok();
}
