// Handlers run on the alternate stack, which can disarm itself meanwhile.
#include "tasks.h"

#define AUTODISARM (1U << 31)

static stack_t stack;

static void check_stack(UNUSED int signo, UNUSED siginfo_t *info, UNUSED void *context)
{
    stack_t *now = GUARDED(stack_t);
    CHECK((uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack.ss_sp < stack.ss_size);
    MUST(sigaltstack(NULL, now));
    CHECK(now->ss_flags == (stack.ss_flags ? SS_DISABLE : SS_ONSTACK));
    signals_seen++;
}

int main(void)
{
    stack_t *initial = GUARDED(stack_t);
    CHECK(sigaltstack(NULL, initial) == 0 && initial->ss_flags == SS_DISABLE);
    on_signal(SIGUSR1, check_stack, SA_ONSTACK);
    stack = use_alternate_stack(0);
    raise(SIGUSR1);
    show(stack.ss_sp, stack.ss_size);
    stack = use_alternate_stack(AUTODISARM);
    raise(SIGUSR1);
    raise(SIGUSR1);
    CHECK(signals_seen == 3);
    return ok();
}
