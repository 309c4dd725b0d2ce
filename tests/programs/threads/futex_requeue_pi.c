// One thread's call takes a lock on behalf of another.
#include "tasks.h"

static atomic_int condition, lock;

static void *wait_for_lock(UNUSED void *argument)
{
    MUST(futex(&condition, FUTEX_WAIT_REQUEUE_PI_PRIVATE, 0, NULL, &lock, 0));
    CHECK((lock & FUTEX_TID_MASK) == gettid());
    MUST(futex(&lock, FUTEX_UNLOCK_PI_PRIVATE, 0, NULL, NULL, 0));
    return NULL;
}

int main(void)
{
    if (!SUPPORTED(futex(&condition, FUTEX_CMP_REQUEUE_PI_PRIVATE, 1, NULL, &lock, 0)))
        return ok();
    for (int held = 0; held < 2; held++) {
        lock = held ? gettid() : 0;
        pthread_t waiter = start_thread(wait_for_lock, NULL);
        while (MUST(futex(&condition, FUTEX_CMP_REQUEUE_PI_PRIVATE, 1, (void *)1, &lock, 0)) == 0)
            nap();
        say("%x", lock);
        if (held)
            MUST(futex(&lock, FUTEX_UNLOCK_PI_PRIVATE, 0, NULL, NULL, 0));
        join(waiter);
        CHECK(lock == 0);
    }
    return ok();
}
