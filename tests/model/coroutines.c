/* Two coroutines, each with a loop in its own body, that a scheduler resumes in turn. */
#include <ucontext.h>

#define FUNCTION __attribute__((noinline, noipa))

static ucontext_t scheduler, contexts[2];
static char stacks[2][1 << 16];
static volatile int sink;

FUNCTION void first(void)
{
    for (;; swapcontext(&contexts[0], &scheduler))
        for (int i = 0; i < 100; i++)
            sink++;
}

FUNCTION void second(void)
{
    for (;; swapcontext(&contexts[1], &contexts[0]))
        for (int i = 0; i < 200; i++)
            sink--;
}

int main(void)
{
    for (int i = 0; i < 2; i++) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = (stack_t){stacks[i], 0, sizeof stacks[i]};
        makecontext(&contexts[i], i ? second : first, 0);
    }
    for (int round = 0; round < 5; round++)
        swapcontext(&scheduler, &contexts[1]);
    return 0;
}
