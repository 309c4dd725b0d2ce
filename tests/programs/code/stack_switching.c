// Returns that do not match their calls.
#include "check.h"

#include <execinfo.h>
#include <setjmp.h>
#include <ucontext.h>

static ucontext_t scheduler, coroutines[2];
static jmp_buf landing;
static volatile int steps;

static void coroutine(int index)
{
    for (;;) {
        CHECK(steps++ % 2 == index);
        MUST(swapcontext(&coroutines[index], &scheduler));
    }
}

static __attribute__((noinline)) void dive(int depth)
{
    if (depth == 0)
        longjmp(landing, 1);
    if (depth > 0)
        dive(depth - 1);
    steps = -1;
}

static void prepare(int index)
{
    MUST(getcontext(&coroutines[index]));
    coroutines[index].uc_stack = (stack_t){.ss_sp = map_alone(16 * PAGE), .ss_size = 16 * PAGE};
    makecontext(&coroutines[index], (void (*)(void))coroutine, 1, index);
}

int main(void)
{
    prepare(0);
    prepare(1);
    while (steps < 100)
        MUST(swapcontext(&scheduler, &coroutines[steps % 2]));
    setjmp(landing);
    if (++steps < 300)
        dive(steps);
    CHECK(steps == 300);

    // The unwinder needs the program's own return addresses.
    void *frames[8];
    CHECK(backtrace(frames, COUNT(frames)) >= 3 && frames[1] == __builtin_return_address(0));
    return ok();
}
