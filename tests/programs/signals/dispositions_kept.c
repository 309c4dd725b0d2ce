// A trap that the kernel forces resets a blocked or ignored signal; the recorder's must not.
#include "tasks.h"

#include <x86gprintrin.h>

static void *work(UNUSED void *argument)
{
    for (volatile int i = 0; i < 20000; i++)
        continue;
    say("%llx", __rdtsc());
    CHECK(is_blocked(SIGTRAP) && is_blocked(SIGSEGV) && is_blocked(SIGILL) && is_blocked(SIGSYS));
    return NULL;
}

int main(void)
{
    int signals[] = {SIGTRAP, SIGSEGV, SIGILL, SIGSYS};
    for (size_t i = 0; i < COUNT(signals); i++) {
        signal(signals[i], SIG_IGN);
        mask(SIG_BLOCK, signals[i]);
    }
    run_threads(2, work);
    for (size_t i = 0; i < COUNT(signals); i++)
        CHECK(signal(signals[i], SIG_DFL) == SIG_IGN);
    return ok();
}
