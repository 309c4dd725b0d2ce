// Plain and bit-set waits, and every way for them to fail.
#include "tasks.h"

static int word;

static void *wait_for_bit(void *argument)
{
    CHECK(futex(&word, FUTEX_WAIT_BITSET_PRIVATE, 0, NULL, NULL, (long)argument) == 0);
    return NULL;
}

int main(void)
{
    FAILS(futex(&word, FUTEX_WAIT, 1, NULL, NULL, 0), EAGAIN);
    FAILS(futex(&word, FUTEX_WAIT, 0, MILLISECONDS(2), NULL, 0), ETIMEDOUT);
    FAILS(futex(&word, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 0, MILLISECONDS(0), NULL, 1),
          ETIMEDOUT);
    FAILS(futex(BAD_POINTER, FUTEX_WAIT, 0, NULL, NULL, 0), EFAULT);
    FAILS(futex((char *)&word + 1, FUTEX_WAKE, 1, NULL, NULL, 0), EINVAL);

    pthread_t first = start_thread(wait_for_bit, (void *)1),
              second = start_thread(wait_for_bit, (void *)2);
    while (MUST(futex(&word, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, NULL, NULL, 2)) == 0)
        nap();
    join(second);
    CHECK(pthread_tryjoin_np(first, NULL) == EBUSY);
    while (MUST(futex(&word, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0)) == 0)
        nap();
    join(first);
    return ok();
}
