// A program may raise its stack limit and use the room at once, as compilers do.
#include "check.h"

static __attribute__((noinline)) long descend(int depth)
{
    volatile char frame[4000];
    frame[0] = 1;
    return (depth ? descend(depth - 1) : 0) + frame[0];
}

int main(void)
{
    struct rlimit limit;
    MUST(getrlimit(RLIMIT_STACK, &limit));
    limit.rlim_cur = 64 << 20;
    if (limit.rlim_cur > limit.rlim_max)
        return ok();
    MUST(setrlimit(RLIMIT_STACK, &limit));
    CHECK(descend(8000) == 8001);
    return ok();
}
