// An orphan gets its death signal and is adopted by the nearest subreaper.
#include "tasks.h"

static struct channel ready;

static void await_parent_death(void)
{
    MUST(prctl(PR_SET_PDEATHSIG, SIGTERM));
    put(ready.writer, "r");
    sleep_forever();
}

static void abandon_child(void)
{
    start_child(await_parent_death);
    expect(ready.reader, "r");
}

int main(void)
{
    ready = make_pipe();
    MUST(prctl(PR_SET_CHILD_SUBREAPER, 1));
    CHECK(status_of(start_child(abandon_child)) == 0);
    int status;
    MUST(wait(&status));
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    return ok();
}
