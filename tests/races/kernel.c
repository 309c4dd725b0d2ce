#include <signal.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "cases.h"

int message;
static int ends[2];

THREAD(send_token)
{
    long token = 1;
    message++;
    USE(write(ends[1], &token, sizeof token));
}
THREAD(send_early)
{
    long token = 1;
    USE(write(ends[1], &token, sizeof token));
    message++;
}
THREAD(receive_token)
{
    long token;
    USE(read(ends[0], &token, sizeof token));
    message++;
}
CASE(through_a_pipe)
{
    USE(pipe(ends));
    both(receive_token, send_token);
}
CASE(through_sockets)
{
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    both(receive_token, send_token);
}
CASE(through_an_eventfd)
{
    ends[0] = eventfd(0, 0);
    ends[1] = dup(ends[0]);
    both(receive_token, send_token);
}
CASE(racy_after_write)
{
    USE(pipe(ends));
    both(receive_token, send_early);
}

static void handle(int number)
{
    message = number;
}
THREAD(signal_itself)
{
    raise(SIGUSR1);
}
THREAD(look)
{
    USE(message);
}
CASE(racy_signal_handler)
{
    signal(SIGUSR1, handle);
    both(signal_itself, look);
}
