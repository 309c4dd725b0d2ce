// Threads that share a stencil behind OpenMP's barriers, and then a queue behind a mutex.
#include <pthread.h>
#include <stdio.h>

enum { THREADS = 3, CELLS = 30001, SWEEPS = 6, JOBS = 60 };

static float cells[2][CELLS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static long next_job;
static unsigned long total;

static void *take_jobs(void *first)
{
    for (long job = (long)first; job < JOBS; job += THREADS) {
        pthread_mutex_lock(&lock);
        while (next_job != job)
            pthread_cond_wait(&changed, &lock);
        total = total * 31 + next_job++ % 7;
        pthread_cond_broadcast(&changed);
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

int main(void)
{
    cells[0][CELLS / 3] = 1e6f;
#pragma omp parallel num_threads(THREADS)
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        float *from = cells[sweep % 2], *to = cells[1 - sweep % 2];
#pragma omp for
        for (int i = 1; i < CELLS - 1; i++)
            to[i] = (from[i - 1] + from[i] + from[i + 1]) / 3 + 1;
    }
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, take_jobs, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%g %lu\n", cells[0][CELLS / 3], total);
}
