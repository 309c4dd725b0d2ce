// Each thread keeps its own variables, vector registers, x87 stack and rounding mode.
// flags: -lm
#include "tasks.h"

#include <fenv.h>

static _Thread_local volatile long own;

static void *accumulate(void *argument)
{
    long step = own = (long)argument + 1;
    int rounding = step % 2 ? FE_UPWARD : FE_DOWNWARD;
    fesetround(rounding);
    double vector = 0;
    long double x87 = 0;
    for (int i = 0; i < 5000; i++) {
        vector += own;
        x87 += own;
        if (i % 1000 == 0)
            sched_yield();
    }
    CHECK(vector == 5000 * step && x87 == 5000 * step && fegetround() == rounding);
    say("%d", gettid());
    return NULL;
}

int main(void)
{
    run_threads(3, accumulate);
    CHECK(own == 0);
    return ok();
}
