// Handlers inside handlers, and two frames built before either handler runs.
#include "tasks.h"

static char order[32];
static volatile int length, depth;

static void note(int signo, UNUSED siginfo_t *info, UNUSED void *context)
{
    order[length++] = signo == SIGUSR1 ? '1' : '2';
}

static void recurse(int signo, UNUSED siginfo_t *info, UNUSED void *context)
{
    order[length++] = '(';
    if (++depth < 3)
        raise(signo);
    else
        raise(SIGUSR2);
    order[length++] = ')';
}

int main(void)
{
    on_signal(SIGUSR1, recurse, SA_NODEFER);
    on_signal(SIGUSR2, note, 0);
    raise(SIGUSR1);
    CHECK(strcmp(order, "(((2)))") == 0);

    on_signal(SIGUSR1, note, 0);
    sigset_t both = only(SIGUSR1);
    sigaddset(&both, SIGUSR2);
    MUST(sigprocmask(SIG_BLOCK, &both, NULL));
    raise(SIGUSR1);
    raise(SIGUSR2);
    MUST(sigprocmask(SIG_UNBLOCK, &both, NULL));
    CHECK(strcmp(order, "(((2)))21") == 0);
    return ok();
}
