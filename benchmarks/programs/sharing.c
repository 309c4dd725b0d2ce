/* Four threads that do one kind of work, without a race: `sharing memory|locks|malloc`. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 4, CELLS = 1 << 18, SWEEPS = 10, BUCKETS = 64, UPDATES = 150000, BLOCKS = 250000 };

static double grids[2][THREADS * CELLS + 2];
static pthread_barrier_t barrier;
static struct {
    pthread_mutex_t lock;
    long count;
} buckets[BUCKETS];

static unsigned next(unsigned *seed)
{
    *seed = *seed * 1664525 + 1013904223;
    return *seed >> 16;
}

static void *smooth(void *id)
{
    long first = 1 + (long)id * CELLS;
    grids[0][first + 1] = 1;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        const double *from = grids[sweep % 2];
        pthread_barrier_wait(&barrier);
        for (long i = first; i < first + CELLS; i++)
            grids[!(sweep % 2)][i] = (from[i - 1] + from[i] + from[i + 1]) / 3;
    }
    return NULL;
}

static void *update(void *id)
{
    unsigned seed = (long)id;
    for (int i = 0; i < UPDATES; i++) {
        unsigned bucket = next(&seed) % BUCKETS;
        pthread_mutex_lock(&buckets[bucket].lock);
        buckets[bucket].count++;
        pthread_mutex_unlock(&buckets[bucket].lock);
    }
    return NULL;
}

static void *churn(void *id)
{
    unsigned seed = (long)id;
    long *blocks[256] = {0};
    for (int i = 0; i < BLOCKS; i++) {
        long **block = &blocks[next(&seed) % 256];
        free(*block);
        *block = malloc(16 + next(&seed) % 240);
        **block = i;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    const char *kind = argc > 1 ? argv[1] : "memory";
    void *(*work)(void *) = !strcmp(kind, "locks")    ? update
                            : !strcmp(kind, "malloc") ? churn
                                                      : smooth;
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < BUCKETS; i++)
        pthread_mutex_init(&buckets[i].lock, NULL);
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%g %ld\n", grids[0][2], buckets[0].count);
}
