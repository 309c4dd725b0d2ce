// An ignored signal must not cut a blocking transfer short.
#include "tasks.h"

#include <sys/socket.h>

static int ends[2];
static char data[1 << 20];

static void send_all(void)
{
    signal(SIGALRM, SIG_IGN);
    alarm_every(1);
    CHECK(write(ends[1], data, sizeof data) == sizeof data);
    nap();
    put(ends[1], "!");
}

int main(void)
{
    static char received[sizeof data + 1];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    pid_t child = start_child(send_all);
    MUST(close(ends[1]));
    signal(SIGALRM, SIG_IGN);
    nap();
    alarm_every(1);
    CHECK(recv(ends[0], received, sizeof received, MSG_WAITALL) == sizeof received);
    CHECK(status_of(child) == 0);
    return ok();
}
