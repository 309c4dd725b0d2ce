// With SA_RESTART a call goes on after each handler, with its own arguments.
#include "tasks.h"

static struct channel channel;

static void feed_third_time(UNUSED int signo, UNUSED siginfo_t *info, UNUSED void *context)
{
    if (++signals_seen % 3 == 0)
        put(channel.writer, "late");
}

static void wait_for_food(void)
{
    expect(channel.reader, "late");
}

int main(void)
{
    channel = make_pipe();
    on_signal(SIGALRM, feed_third_time, SA_RESTART);
    alarm_every(5);
    wait_for_food();
    CHECK(signals_seen >= 3);

    pid_t child = start_child(wait_for_food);
    int *status = GUARDED(int);
    CHECK(waitpid(child, status, 0) == child && *status == 0);
    alarm_every(0);
    return ok();
}
