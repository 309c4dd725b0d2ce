/* Tells the engine where a tool has crashed. */
#include <execinfo.h>
#include <signal.h>
#include <ucontext.h>

#include "pintool/moment.h"

static void report(int signal, siginfo_t *info, void *context)
{
    void *frames[MAX_FRAMES];
    uint64_t pc = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    struct crash crash = {signal, info->si_code > 0 ? (uintptr_t)info->si_addr : 0, {pc}};
    /* A call through a bad pointer leaves nothing that can be unwound. */
    int count = pc == crash.address && signal == SIGSEGV ? 0 : backtrace(frames, MAX_FRAMES);
    int first = 0;
    while (first < count && (uintptr_t)frames[first] != pc)
        first++;
    for (int i = first; i < count; i++)
        crash.frames[i - first] = (uintptr_t)frames[i];
    struct message message = moment_question(TELL_CRASH);
    message.size = sizeof crash;
    channel_give_up(message, &crash);
}

__attribute__((constructor)) static void catch_crashes(void)
{
    static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    static char stack[128 << 10];
    void *frame;
    backtrace(&frame, 1); /* its first call loads a library, which a handler must not do */
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_sigaction = report,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &action, NULL);
}
