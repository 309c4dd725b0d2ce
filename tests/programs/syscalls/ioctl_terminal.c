// Terminal requests, on a pseudo-terminal.
#include "check.h"

#include <pty.h>

// The kernel's struct termios is shorter than the C library's.
#define KERNEL_TERMIOS_SIZE 36

int main(void)
{
    int master, slave;
    MUST(openpty(&master, &slave, NULL, NULL, NULL));
    MUST(ioctl(master, TIOCGPTN, GUARDED(int)));
    void *settings = guarded(KERNEL_TERMIOS_SIZE);
    MUST(ioctl(slave, TCGETS, settings));
    MUST(ioctl(slave, TCSETSW, settings));
    MUST(ioctl(master, TIOCSWINSZ, &(struct winsize){.ws_row = 24, .ws_col = 91}));
    struct winsize *size = GUARDED(struct winsize);
    CHECK(ioctl(slave, TIOCGWINSZ, size) == 0 && size->ws_col == 91);
    MUST(ioctl(master, TIOCGPGRP, GUARDED(pid_t)));
    MUST(ioctl(slave, TIOCOUTQ, GUARDED(int)));
    MUST(ioctl(slave, TIOCGETD, GUARDED(int)));
    MUST(tcflush(slave, TCIOFLUSH));
    MUST(tcdrain(slave));
    FAILS(ioctl(slave, TCGETS, BAD_POINTER), EFAULT);
    FAILS(ioctl(make_pipe().reader, TCGETS, guarded(KERNEL_TERMIOS_SIZE)), ENOTTY);
    return ok();
}
