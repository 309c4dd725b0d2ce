/* Threads that contend for a spin lock, and then work in the C library and in a recursion. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

static pthread_spinlock_t lock;
static volatile unsigned long total;

__attribute__((noipa)) static unsigned long descend(unsigned depth)
{
    if (depth < 2)
        return total;
    unsigned long sum = descend(depth - 1) + descend(depth - 2);
    total = sum;
    return sum;
}

static void *work(void *unused)
{
    for (int round = 0; round < 8; round++) {
        pthread_spin_lock(&lock);
        for (int i = 0; i < 4000; i++)
            total += i;
        pthread_spin_unlock(&lock);
        sched_yield();
    }
    return unused;
}

int main(void)
{
    pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
    for (int wave = 0; wave < 2; wave++) {
        pthread_t threads[2];
        for (int i = 0; i < 2; i++)
            pthread_create(&threads[i], NULL, work, NULL);
        for (int i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
    }
    snprintf(NULL, 0, "%.9000Lf", 1e-4000L);
    descend(21);
    return 0;
}
