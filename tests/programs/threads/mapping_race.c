// Threads get each other's freed addresses, so the order of their calls matters.
#include "tasks.h"

static void *churn(void *argument)
{
    uintptr_t sum = 0;
    for (int i = 1; i <= 30; i++) {
        volatile char *pages = map_anonymous(i * PAGE, MAP_PRIVATE);
        CHECK(pages[0] == 0);
        pages[0] = (long)argument + 1;
        sched_yield();
        CHECK(pages[0] == (long)argument + 1);
        sum += (uintptr_t)pages;
        MUST(munmap((char *)pages, i * PAGE));
    }
    say("%lx", sum);
    return NULL;
}

int main(void)
{
    run_threads(3, churn);
    return ok();
}
