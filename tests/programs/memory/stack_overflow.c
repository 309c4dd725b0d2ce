// The stack ends at the same depth in the replay.
#include "faults.h"

static volatile long depth;

static __attribute__((noinline)) void descend(void *caller)
{
    volatile char frame[500];
    frame[0] = caller != NULL;
    if (++depth > 0)
        descend((void *)frame);
    frame[1] = 0;
}

int main(void)
{
    struct rlimit limit;
    MUST(getrlimit(RLIMIT_STACK, &limit));
    limit.rlim_cur = 1 << 20;
    MUST(setrlimit(RLIMIT_STACK, &limit));
    use_alternate_stack(0);
    CHECK(signal_from(descend, NULL) == SIGSEGV);
    CHECK(depth > 1000 && depth < 2200);
    say("%ld %p", depth, fault.address);
    return ok();
}
