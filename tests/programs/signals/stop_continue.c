// A stopped process makes no progress, in any thread, and its blocked calls go on afterwards.
#include "tasks.h"

static atomic_long *progress;
static struct channel channel;

static void *advance(UNUSED void *argument)
{
    for (;;)
        ++*progress;
    return NULL;
}

static void work(void)
{
    start_thread(advance, NULL);
    expect(channel.reader, "done");
}

int main(void)
{
    progress = (atomic_long *)map_anonymous(PAGE, MAP_SHARED);
    channel = make_pipe();
    pid_t child = start_child(work);
    for (int round = 0; round < 3; round++) {
        for (long before = *progress; *progress == before;)
            nap();
        int status;
        MUST(kill(child, SIGSTOP));
        CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status) &&
              WSTOPSIG(status) == SIGSTOP);
        long stopped_at = *progress;
        nap();
        CHECK(*progress == stopped_at);
        say("%ld", stopped_at);
        MUST(kill(child, SIGCONT));
        CHECK(waitpid(child, &status, WCONTINUED) == child && WIFCONTINUED(status));
    }
    put(channel.writer, "done");
    CHECK(status_of(child) == 0);
    return ok();
}
