/* What the tools of this folder look at. */
#include <pthread.h>
#include <string.h>

/* It is never run. */
__asm__(".text\n.type specimens, @function\nspecimens:\n"
        "add %rbx, %rax\n"
        "push %rbp\n"
        "movl $-5, -8(%rbp,%rcx,4)\n"
        "lea 16(%rip), %rsi\n"
        "mov %fs:0x28, %rax\n"
        "lock cmpxchg %ecx, (%rdx)\n"
        "rep movsb\n"
        "cmovne %ebx, %eax\n"
        "vaddps %ymm1, %ymm2, %ymm3\n"
        "movsd (%rax), %xmm0\n"
        "nopl (%rax)\n"
        "syscall\n"
        "je specimens\n"
        "call *8(%rax)\n"
        "ret\n"
        ".size specimens, . - specimens\n");

/* On one line, so that its first instruction has that line under any compiler. */
/* clang-format off */
__attribute__((noipa)) long visit(const char *text, long n, double half) { return (long)strlen(text) + n + (long)half; }
/* clang-format on */

long second_name(const char *, long, double) __attribute__((alias("visit")));

static void *work(void *number)
{
    return (void *)visit("needle", (long)number, 0.5);
}

int main(void)
{
    for (long number = 1; number <= 2; number++) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, (void *)number);
        pthread_join(thread, NULL);
    }
    return 0;
}
