// The kernel writes a priority-inheriting lock's word while its owner is running.
#include "tasks.h"

static atomic_int word;

static long operate(int operation)
{
    return futex(&word, operation | FUTEX_PRIVATE_FLAG, 0, NULL, NULL, 0);
}

static void *contend(void *argument)
{
    MUST(operate((long)argument));
    CHECK((word & FUTEX_TID_MASK) == gettid());
    MUST(operate(FUTEX_UNLOCK_PI));
    return NULL;
}

static void *give_up(UNUSED void *argument)
{
    FAILS(operate(FUTEX_TRYLOCK_PI), EAGAIN);
    FAILS(futex(&word, FUTEX_LOCK_PI_PRIVATE, 0, MILLISECONDS(0), NULL, 0), ETIMEDOUT);
    FAILS(operate(FUTEX_UNLOCK_PI), EPERM);
    return NULL;
}

static void hand_over(long operation)
{
    CHECK(word == gettid());
    pthread_t waiter = start_thread(contend, (void *)operation);
    long spins = 0;
    while (!(word & FUTEX_WAITERS))
        spins++;
    MUST(operate(FUTEX_UNLOCK_PI));
    join(waiter);
    CHECK(word == 0);
    say("%ld", spins);
}

int main(void)
{
    if (!SUPPORTED(operate(FUTEX_TRYLOCK_PI)))
        return ok();
    FAILS(operate(FUTEX_LOCK_PI), EDEADLK);
    hand_over(FUTEX_LOCK_PI);
    if (SUPPORTED(operate(FUTEX_LOCK_PI2)))
        hand_over(FUTEX_LOCK_PI2);
    MUST(operate(FUTEX_LOCK_PI));
    join(start_thread(give_up, NULL));
    say("%x", word);
    return ok();
}
