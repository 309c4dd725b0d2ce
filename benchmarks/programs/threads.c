/* threads COUNT: that many threads, all alive at once, each with the same amount of work. */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 50, STEPS = 100000, MAX_THREADS = 4096 };

static pthread_barrier_t barrier;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned long total;

static void *work(void *seed)
{
    unsigned long value = (unsigned long)seed;
    for (int round = 0; round < ROUNDS; round++) {
        for (int step = 0; step < STEPS; step++)
            value = value * 6364136223846793005 + 1;
        pthread_mutex_lock(&lock);
        total += value;
        pthread_mutex_unlock(&lock);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    static pthread_t threads[MAX_THREADS];
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MAX_THREADS)
        errx(2, "usage: threads COUNT");
    pthread_barrier_init(&barrier, NULL, count);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, (void *)i))
            errx(1, "cannot start thread %ld", i);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%lx\n", total);
}
