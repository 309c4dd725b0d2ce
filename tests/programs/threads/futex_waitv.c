// A wait on several words at once.
#include "tasks.h"

static int words[2];
static atomic_bool woken;

static void *wake_second(UNUSED void *argument)
{
    while (!woken) {
        MUST(futex(&words[1], FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0));
        nap();
    }
    return NULL;
}

int main(void)
{
    struct futex_waitv waits[2];
    for (int i = 0; i < 2; i++)
        waits[i] = (struct futex_waitv){.uaddr = (uintptr_t)&words[i],
                                        .flags = FUTEX_32 | FUTEX_PRIVATE_FLAG};
    pthread_t waker = start_thread(wake_second, NULL);
    long index = syscall(SYS_futex_waitv, waits, 2, 0, NULL, 0);
    if (SUPPORTED(index))
        CHECK(index == 1);
    woken = true;
    join(waker);
    return ok();
}
