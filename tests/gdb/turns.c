/* Two threads hand over to each other, and each turn starts at the label `resumed`. */
#include <pthread.h>
#include <sys/syscall.h>

static pthread_barrier_t barrier;

static void *work(void *unused)
{
    pthread_barrier_wait(&barrier);
    for (int round = 0; round < 10; round++) {
        long number = SYS_sched_yield;
        __asm__ volatile("syscall\n.globl resumed\nresumed: nop" : "+a"(number) : : "rcx", "r11");
    }
    return unused;
}

int main(void)
{
    pthread_t other;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&other, NULL, work, NULL);
    work(NULL);
    return pthread_join(other, NULL);
}
