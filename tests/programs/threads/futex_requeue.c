// Waiters move to a second word, which FUTEX_WAKE_OP then writes as it wakes them.
#include "tasks.h"

static int first, *second;

static void *wait_on_first(UNUSED void *argument)
{
    CHECK(futex(&first, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0) == 0);
    CHECK(*second == 12);
    return NULL;
}

int main(void)
{
    second = guarded_copy(&(int){5}, sizeof *second);
    pthread_t waiters[] = {start_thread(wait_on_first, NULL), start_thread(wait_on_first, NULL)};
    FAILS(futex(&first, FUTEX_CMP_REQUEUE_PRIVATE, 0, (void *)1, second, 9), EAGAIN);
    while (MUST(futex(&first, FUTEX_CMP_REQUEUE_PRIVATE, 0, (void *)1, second, 0)) == 0)
        nap();
    while (MUST(futex(&first, FUTEX_REQUEUE_PRIVATE, 0, (void *)1, second, 0)) == 0)
        nap();
    int add_seven = FUTEX_OP(FUTEX_OP_ADD, 7, FUTEX_OP_CMP_EQ, 5);
    CHECK(futex(&first, FUTEX_WAKE_OP_PRIVATE, 1, (void *)2, second, add_seven) == 2);
    join(waiters[0]);
    join(waiters[1]);
    return ok();
}
