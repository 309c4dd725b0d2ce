/* Calls whose costs are known. `spin(n)` takes 2 * n + 1 instructions. */
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void spin(long turns), nest(long depth), hand_over(long turns), patient(long turns);

__asm__(".macro function name\n"
        ".globl \\name; .type \\name, @function; \\name: .cfi_startproc\n"
        ".endm\n"
        ".macro end name\n"
        ".cfi_endproc; .size \\name, . - \\name\n"
        ".endm\n"
        ".text\n"
        "function spin; dec %rdi; jnz spin; ret; end spin\n"
        /* 4 * depth - 1 instructions */
        "function nest; dec %rdi; jz 1f; call nest; 1: ret; end nest\n"
        /* One more than spin. */
        "function hand_over; jmp spin; end hand_over\n"
        /* 4 * turns + 1, and the other threads run in each turn. */
        "function patient; 1: mov $24, %eax; syscall; dec %rdi; jnz 1b; ret; end patient\n");

static jmp_buf escape;

__attribute__((noipa)) static void leap(void)
{
    longjmp(escape, 1);
}

__attribute__((noipa)) static void quit(int really)
{
    if (really) {
        spin(5000);
        exit(0);
    }
}

static void *worker(void *turns)
{
    for (int i = 0; i < 3; i++)
        patient((long)turns);
    return NULL;
}

/* A sum of two geometric numbers. */
__attribute__((noipa)) static void step(void)
{
    long turns = 100;
    for (int i = 0; i < 2; i++)
        while (rand() % 32)
            turns++;
    spin(turns);
}

int main(void)
{
    for (int i = 0; i < 1000; i++)
        step();
    nest(3);
    nest(2);
    hand_over(10);
    for (volatile int i = 0; i < 2; i++)
        if (!setjmp(escape))
            leap();
    pthread_t threads[2];
    for (long i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, worker, (void *)(5 + i));
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    if (!fork()) {
        hand_over(700);
        _exit(0);
    }
    wait(NULL);
    hand_over(20);
    quit(0);
    quit(1);
}
