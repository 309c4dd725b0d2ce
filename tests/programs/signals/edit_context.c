// A handler changes where the program goes on, and with which registers and mask.
#include "tasks.h"

static void skip(UNUSED int signo, UNUSED siginfo_t *info, void *context)
{
    ucontext_t *saved = context;
    registers(context)[REG_RIP] += 2;
    registers(context)[REG_RAX] += 1;
    saved->uc_mcontext.fpregs->_xmm[3].element[0] = 99;
    sigaddset(&saved->uc_sigmask, SIGUSR2);
}

int main(void)
{
    on_signal(SIGILL, skip, 0);
    int count = 0, vector;
    for (int i = 0; i < 10; i++)
        __asm__ volatile("pcmpeqd %%xmm3, %%xmm3; ud2; movd %%xmm3, %1"
                         : "+a"(count), "=r"(vector)
                         :
                         : "xmm3");
    CHECK(count == 10 && vector == 99 && is_blocked(SIGUSR2));
    return ok();
}
