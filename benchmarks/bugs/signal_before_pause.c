/* Signal race: the signal comes between the test of its flag and pause(), which never returns. */
#include "bug.h"

static volatile sig_atomic_t is_ready;

static void note_ready(int signo)
{
    is_ready = signo;
}

int main(void)
{
    sigset_t ready, unblocked;
    sigemptyset(&ready);
    sigaddset(&ready, SIGUSR1);
    signal(SIGUSR1, note_ready);
    if (MENDED)
        sigprocmask(SIG_BLOCK, &ready, &unblocked);
    if (fork() == 0) {
        work(100000);
        return kill(getppid(), SIGUSR1);
    }
    while (!is_ready) {
        if (MENDED)
            sigsuspend(&unblocked);
        else
            pause();
    }
    wait(NULL);
}
