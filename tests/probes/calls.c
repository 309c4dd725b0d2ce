/* Each way into and out of a function. test_calls.py says what each scene must give. */
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "calls.h"

#define CALLER(name, ...)                                                                          \
    FUNCTION void name(void)                                                                       \
    {                                                                                              \
        __VA_ARGS__;                                                                               \
        THEN_RETURN();                                                                             \
    }

#define HANDLER(name, ...)                                                                         \
    FUNCTION void name(int number __attribute__((unused)))                                         \
    {                                                                                              \
        __VA_ARGS__;                                                                               \
        THEN_RETURN();                                                                             \
    }

#define ASSEMBLY(name, code)                                                                       \
    void name(long);                                                                               \
    __asm__(".text; .globl " #name "; .type " #name ", @function; " #name ": .cfi_startproc;" code \
            "; .cfi_endproc; .size " #name ", . - " #name)

enum { STACK_SIZE = 1 << 17 };

static sigjmp_buf landing;
static ucontext_t outside, inside;
static const char *volatile text = "text";
static volatile long sink;
static char *program;

static inline __attribute__((always_inline)) void handle(int number, void (*handler)(int),
                                                         int flags)
{
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

FUNCTION void descend(int levels)
{
    if (levels)
        descend(levels - 1);
    else
        mark();
    THEN_RETURN();
}
CALLER(recursion, descend(2), mark())

CALLER(target, mark())
ASSEMBLY(direct, "jmp conditional");
ASSEMBLY(conditional, "test %rdi, %rdi; jnz indirect; ret");
ASSEMBLY(indirect, "lea target(%rip), %rax; jmp *%rax");
CALLER(tail_calls, direct(1), direct(0), mark())

/* A branch to a function's own start is a loop. */
ASSEMBLY(spin, "dec %rdi; jnz spin; ret");
CALLER(loop_at_entry, spin(3))

ASSEMBLY(to_library, "jmp getpgrp@PLT");
CALLER(library, sink = getppid(), sink = getppid(), to_library(0), to_library(0),
       sink = (long)strlen(text), mark())

FUNCTION int compare(const void *left, const void *right)
{
    mark();
    return *(const int *)left - *(const int *)right;
}
CALLER(callback, qsort((int[]){2, 1}, 2, sizeof(int), compare))

CALLER(jumper, mark(), siglongjmp(landing, 1))
CALLER(above_jumper, jumper())
CALLER(long_jump, if (!sigsetjmp(landing, 1)) above_jumper(); mark())

HANDLER(inner_handler, mark())
HANDLER(outer_handler, raise(SIGUSR2), mark())
HANDLER(jumping_handler, jumper())
CALLER(raiser, raise(SIGUSR1), mark())
CALLER(faulter, *(volatile int *)(sink & 0) = 0)

FUNCTION void take_signals(char *stack)
{
    int flags = stack ? SA_ONSTACK : 0;
    sigaltstack(&(stack_t){stack, stack ? 0 : SS_DISABLE, STACK_SIZE}, NULL);
    handle(SIGUSR1, outer_handler, flags);
    handle(SIGUSR2, inner_handler, flags);
    handle(SIGSEGV, jumping_handler, flags);
    raiser();
    if (!sigsetjmp(landing, 1))
        faulter();
    mark();
    THEN_RETURN();
}
static char low_stack[STACK_SIZE], *high_stack;
CALLER(signals, take_signals(NULL))
CALLER(signals_below, take_signals(low_stack))
CALLER(signals_above, take_signals(high_stack))

CALLER(yielder, mark(), swapcontext(&inside, &outside), mark())
CALLER(coroutine, yielder())
CALLER(resumer, swapcontext(&outside, &inside), mark())

FUNCTION void switch_stacks(char *stack)
{
    getcontext(&inside);
    inside.uc_stack = (stack_t){stack, 0, STACK_SIZE};
    inside.uc_link = &outside;
    makecontext(&inside, coroutine, 0);
    resumer();
    resumer();
    mark();
    THEN_RETURN();
}
CALLER(contexts_below, switch_stacks(low_stack))
CALLER(contexts_above, switch_stacks(high_stack))

CALLER(quitter, mark(), pthread_exit(NULL))
FUNCTION void *worker(void *quits)
{
    descend(1);
    if (quits)
        quitter();
    return NULL;
}

FUNCTION void threads(void)
{
    pthread_t first, second;
    pthread_create(&first, NULL, worker, NULL);
    pthread_create(&second, NULL, worker, program);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
    mark();
    THEN_RETURN();
}

CALLER(forker, sink = fork(), mark())
CALLER(replacer, mark(), execl(program, program, "again", (char *)NULL))
CALLER(processes, forker(); if (sink == 0) replacer(); wait(NULL), mark())

int main(int argc, char **argv)
{
    char stack[STACK_SIZE];
    high_stack = stack, program = argv[0];
    if (argc > 1) {
        descend(0);
        return 0;
    }
    recursion(), tail_calls(), loop_at_entry(), library(), callback(), long_jump();
    signals(), signals_below(), signals_above();
    threads(), processes();
    contexts_below(), contexts_above();
    high_stack = NULL;
    return 0;
}
