// The child of vfork borrows its parent's memory until it exits, execs or is killed.
#include "tasks.h"

static volatile int written;

static __attribute__((noinline)) int borrow(int ending)
{
    pid_t child = vfork();
    if (child == 0) {
        written++;
        if (ending == 0)
            execl("./missing", "missing", NULL);
        if (ending == 1)
            exec_self("child");
        if (ending == 2)
            kill(getpid(), SIGKILL);
        _exit(4);
    }
    CHECK(written == ending + 1);
    return status_of(child);
}

int main(int argc, UNUSED char **argv)
{
    if (argc > 1)
        return 5 + written;
    CHECK(borrow(0) == 4);
    CHECK(borrow(1) == 5);
    CHECK(borrow(2) == 128 + SIGKILL);
    return ok();
}
