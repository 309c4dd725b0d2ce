// Cancellation and setuid both work through signals that the C library keeps for itself.
#include "tasks.h"

static atomic_int cleaned, started;

static void clean(UNUSED void *argument)
{
    cleaned++;
}

static void *wait_for_cancel(void *argument)
{
    pthread_cleanup_push(clean, NULL);
    if (argument)
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    started++;
    if (argument)
        spin_forever();
    pause();
    pthread_cleanup_pop(false);
    return NULL;
}

int main(void)
{
    pthread_t threads[] = {start_thread(wait_for_cancel, NULL),
                           start_thread(wait_for_cancel, "spin")};
    while (started < 2)
        sched_yield();
    CHECK(pthread_cancel(threads[0]) == 0 && join(threads[0]) == PTHREAD_CANCELED);
    MUST(setuid(getuid()));
    CHECK(pthread_cancel(threads[1]) == 0 && join(threads[1]) == PTHREAD_CANCELED);
    CHECK(cleaned == 2);
    return ok();
}
