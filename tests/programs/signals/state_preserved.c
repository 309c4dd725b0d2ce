// Handlers that land anywhere, in calls, returns and string instructions too, disturb nothing.
// flags: -lm
#include "tasks.h"

#include <fenv.h>

static char source[3 * PAGE], target[3 * PAGE];

static void disturb(UNUSED int signo, UNUSED siginfo_t *info, UNUSED void *context)
{
    CHECK(fegetround() == FE_TONEAREST);
    fesetround(FE_DOWNWARD);
    __asm__ volatile("pcmpeqd %%xmm0, %%xmm0; pcmpeqd %%xmm1, %%xmm1" : : : "xmm0", "xmm1");
    signals_seen++;
}

static __attribute__((noinline)) double fibonacci(int n)
{
    static double (*volatile recurse)(int) = fibonacci;
    return n < 2 ? n : recurse(n - 1) + fibonacci(n - 2);
}

int main(void)
{
    fesetround(FE_UPWARD);
    on_signal(SIGALRM, disturb, 0);
    alarm_every(2);
    long rounds = 0;
    while (signals_seen < 15) {
        CHECK(fibonacci(10) == 55 && fegetround() == FE_UPWARD);
        memset(source, (char)++rounds, sizeof source);
        CHECK(is_filled(memcpy(target, source, sizeof target), sizeof target, rounds));
    }
    alarm_every(0);
    say("%ld", rounds);
    return ok();
}
