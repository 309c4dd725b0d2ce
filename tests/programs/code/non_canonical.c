// A branch to a non-canonical address, as after a smashed stack, faults before it is taken.
#include "tasks.h"

static greg_t seen_rip, seen_rsp;

static void skip(UNUSED int signo, UNUSED siginfo_t *info, void *context)
{
    seen_rip = registers(context)[REG_RIP];
    seen_rsp = registers(context)[REG_RSP];
    registers(context)[REG_RIP] = registers(context)[REG_RBX];
}

#define TRY(branch)                                                                                \
    do {                                                                                           \
        greg_t place, stack;                                                                       \
        __asm__ volatile("lea -256(%%rsp), %%rsp; push %2; mov %%rsp, %1\n"                        \
                         "lea 1f(%%rip), %0; lea 2f(%%rip), %%rbx\n"                               \
                         "1: " branch "\n"                                                         \
                         "2: lea 264(%1), %%rsp"                                                   \
                         : "=&r"(place), "=&r"(stack)                                              \
                         : "r"(0x4141414141414141)                                                 \
                         : "rbx", "memory");                                                       \
        CHECK(seen_rip == place && seen_rsp == stack);                                             \
    } while (0)

int main(void)
{
    on_signal(SIGSEGV, skip, 0);
    for (int i = 0; i < 3; i++) {
        TRY("ret");
        TRY("ret $16");
        TRY("jmp *%2");
        TRY("call *(%%rsp)");
    }
    return ok();
}
