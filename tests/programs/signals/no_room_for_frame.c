// When the frame cannot be written, the kernel kills the program with SIGSEGV instead.
// status: 139
#include "tasks.h"

int main(void)
{
    stack_t stack = use_alternate_stack(0);
    MUST(mprotect(stack.ss_sp, stack.ss_size, PROT_READ));
    on_signal(SIGUSR1, count_signal, SA_ONSTACK);
    ok();
    raise(SIGUSR1);
    return 1;
}
