// Provoke a fault, survive it, and look at what the handler was told.
#pragma once

#include "tasks.h"

#include <setjmp.h>

static struct {
    int code;
    char *address, *pc;
    sigjmp_buf escape;
} fault;

static inline void escape_fault(int signo, siginfo_t *info, void *context)
{
    fault.code = info->si_code;
    fault.address = info->si_addr;
    fault.pc = (char *)registers(context)[REG_RIP];
    siglongjmp(fault.escape, signo);
}

// The signal that action(argument) raises, or 0.
static inline int signal_from(void (*action)(void *), void *argument)
{
    static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    for (size_t i = 0; i < COUNT(signals); i++)
        on_signal(signals[i], escape_fault, SA_ONSTACK);
    int signo = sigsetjmp(fault.escape, true);
    if (signo == 0)
        action(argument);
    for (size_t i = 0; i < COUNT(signals); i++)
        signal(signals[i], SIG_DFL);
    return signo;
}

static inline void load(void *address)
{
    (void)*(volatile char *)address;
}

static inline void store(void *address)
{
    *(volatile char *)address = 1;
}

static inline void execute(void *address)
{
    ((void (*)(void))address)();
}
