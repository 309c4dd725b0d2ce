/* How an ELFie fails, and the faults that it expects. */
#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "elfie/driver.h"
#include "runtime/image.h"

enum { OWN_FAILURE = 125, HAS_RESTORER = 0x04000000, M5_OP_BYTES = 4 };

static char message[512];
static size_t message_size;

static void say(const char *text)
{
    while (*text && message_size < sizeof message)
        message[message_size++] = *text++;
}

static void say_number(uint64_t number)
{
    char digits[24], *first = digits + sizeof digits;
    *--first = '\0';
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    say(first);
}

void elfie_fail(const char *what, uint64_t number, const char *advice)
{
    say("elfie: ");
    say(what);
    say_number(number);
    say(advice);
    say("\n");
    elfie_syscall(SYS_write, 2, (uint64_t)message, message_size, 0, 0);
    for (;;)
        elfie_syscall(SYS_exit_group, OWN_FAILURE, 0, 0, 0, 0);
}

void elfie_stray(const char *how)
{
    elfie_fail("the program left the recorded path after position ", elfie_position, how);
}

static bool is_m5_op(uint64_t address)
{
    const uint64_t mark_bytes = (uint64_t)elfie_end - (uint64_t)elfie_warmup_end;
    return address - (uint64_t)elfie_warmup_end < 2 * mark_bytes;
}

static void on_fault(int number, siginfo_t *info, ucontext_t *context)
{
    greg_t *rip = &context->uc_mcontext.gregs[REG_RIP];
    if (info->si_code <= 0)
        elfie_fail("another process sent signal ", number, "");
    if (number == SIGILL && is_m5_op(*rip)) {
        *rip += M5_OP_BYTES;
        return;
    }
    for (uint64_t i = 0; number == SIGSEGV && i < elfie_plan.trap_count; i++) {
        const struct trap *trap = &elfie_plan.traps[i];
        if (trap->trampoline && trap->address == (uint64_t)*rip) {
            *rip = (greg_t)trap->trampoline;
            return;
        }
    }
    elfie_stray(number == SIGILL ? ": it met an illegal instruction\n"
                                   "  if this processor is older, record with --cpu x86-64-v2"
                                 : ": it faulted");
}

/* Only a thread that runs alone can come back from a fault, so all can share it. */
void elfie_use_fault_stack(void)
{
    static char memory[64 << 10];
    const stack_t stack = {.ss_sp = memory, .ss_size = sizeof memory};
    elfie_syscall(SYS_sigaltstack, (uint64_t)&stack, 0, 0, 0, 0);
}

void elfie_catch_faults(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    const struct {
        uint64_t handler, flags, restorer, mask;
    } action = {(uint64_t)on_fault, SA_SIGINFO | SA_ONSTACK | HAS_RESTORER,
                (uint64_t)elfie_sigreturn, 0};
    uint64_t all = 0;
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        elfie_syscall(SYS_rt_sigaction, faults[i], (uint64_t)&action, 0, sizeof action.mask, 0);
        all |= 1ULL << (faults[i] - 1);
    }
    elfie_syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, (uint64_t)&all, 0, sizeof all, 0);
    elfie_use_fault_stack();
}
