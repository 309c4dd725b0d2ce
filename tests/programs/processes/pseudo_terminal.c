// A child in its own session reads a line from its terminal, then gets a resize and Ctrl-C.
#include "tasks.h"

#include <pty.h>

static void converse(void)
{
    on_signal(SIGWINCH, count_signal, SA_RESTART);
    CHECK(tcgetpgrp(STDIN_FILENO) == getpid() && tcgetsid(STDIN_FILENO) == getpid());
    put(STDOUT_FILENO, "?");
    expect(STDIN_FILENO, "line\n");
    while (!signals_seen)
        nap();
    put(MUST(open("/dev/tty", O_WRONLY)), "!");
    sleep_forever();
}

static void read_until(int master, char wanted)
{
    for (char byte = 0; byte != wanted;)
        CHECK(read(master, &byte, 1) == 1);
}

int main(void)
{
    int master;
    pid_t child = MUST(forkpty(&master, NULL, NULL, NULL));
    if (child == 0)
        converse();
    read_until(master, '?');
    put(master, "line\n");
    MUST(ioctl(master, TIOCSWINSZ, &(struct winsize){.ws_row = 30, .ws_col = 100}));
    read_until(master, '!');
    put(master, "\3");
    CHECK(status_of(child) == 128 + SIGINT);
    return ok();
}
