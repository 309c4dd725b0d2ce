// A timer interrupts a loop that makes no calls; the handler sees the program's own registers.
#include "tasks.h"

extern char loop_start[], loop_end[];
static volatile int hits;

static void sample(UNUSED int signo, UNUSED siginfo_t *info, void *context)
{
    greg_t *saved = registers(context);
    if (hits == 5 || saved[REG_RIP] < (greg_t)loop_start || saved[REG_RIP] >= (greg_t)loop_end)
        return;
    CHECK(saved[REG_RAX] - saved[REG_RCX] == 0 || saved[REG_RAX] - saved[REG_RCX] == 1);
    say("%llx %lld %llx", saved[REG_RIP], saved[REG_RAX], saved[REG_EFL]);
    hits++;
}

int main(void)
{
    on_signal(SIGALRM, sample, 0);
    alarm_every(5);
    long first = 0, second = 0;
    __asm__ volatile("loop_start: inc %0\n"
                     "inc %1\n"
                     "cmpl $5, %2\n"
                     "jne loop_start\n"
                     "loop_end:"
                     : "+a"(first), "+c"(second)
                     : "m"(hits)
                     : "cc");
    alarm_every(0);
    CHECK(first == second);
    return ok();
}
