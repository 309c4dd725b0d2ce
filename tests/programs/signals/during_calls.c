// Signals that land among quick calls neither repeat nor lose one, even if the handler calls too.
#include "tasks.h"

static int log_file;

static void append(UNUSED int signo, UNUSED siginfo_t *info, UNUSED void *context)
{
    put(log_file, "s");
    signals_seen++;
}

int main(void)
{
    int fd = make_file("data", "");
    log_file = make_file("log", "");
    on_signal(SIGALRM, append, 0);
    alarm_every(2);
    long written = 0;
    for (; signals_seen < 15; written++) {
        struct timespec now;
        put(fd, "x");
        MUST(clock_gettime(CLOCK_MONOTONIC, &now));
    }
    mask(SIG_BLOCK, SIGALRM);
    CHECK(lseek(fd, 0, SEEK_CUR) == written && lseek(log_file, 0, SEEK_CUR) == signals_seen);
    say("%ld", written);
    return ok();
}
