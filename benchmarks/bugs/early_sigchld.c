/* Signal race: a child ends, and is reaped by the handler, before it is in the table of jobs. */
#include "bug.h"

static volatile sig_atomic_t job;

static void reap(int signo)
{
    (void)signo;
    pid_t ended = wait(NULL);
    assert(ended == job);
    job = 0;
}

int main(void)
{
    sigset_t child, unblocked;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    signal(SIGCHLD, reap);
    sigprocmask(SIG_BLOCK, MENDED ? &child : NULL, &unblocked);
    pid_t pid = fork();
    if (pid == 0)
        return execlp("true", "true", NULL);
    job = pid;
    sigprocmask(SIG_BLOCK, &child, NULL);
    while (job != 0)
        sigsuspend(&unblocked);
}
