// Signals that reads and writes raise.
#include "tasks.h"

int main(void)
{
    struct channel broken = make_pipe();
    MUST(close(broken.reader));
    on_signal(SIGPIPE, count_signal, 0);
    FAILS(write(broken.writer, "x", 1), EPIPE);
    CHECK(signals_seen == 1);

    struct channel watched = make_socket_pair(SOCK_STREAM);
    on_signal(SIGIO, count_signal, 0);
    MUST(fcntl(watched.reader, F_SETOWN, getpid()));
    MUST(fcntl(watched.reader, F_SETFL, O_ASYNC));
    put(watched.writer, "x");
    CHECK(signals_seen == 2);
    signal(SIGIO, SIG_IGN);
    return ok();
}
