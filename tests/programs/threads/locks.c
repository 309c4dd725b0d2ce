// The C library's locks, under contention.
#include "tasks.h"

#include <semaphore.h>

#define THREADS 4

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static long turn, written, history;

static void *contend(void *argument)
{
    for (int round = 0; round < 10; round++) {
        pthread_mutex_lock(&mutex);
        while (turn % THREADS != (long)argument)
            pthread_cond_wait(&changed, &mutex);
        turn++;
        pthread_cond_broadcast(&changed);
        pthread_mutex_unlock(&mutex);

        pthread_barrier_wait(&barrier);
        pthread_rwlock_wrlock(&rwlock);
        long before = written;
        sched_yield();
        written = before + 1;
        pthread_rwlock_unlock(&rwlock);

        MUST(sem_wait(&semaphore));
        history = history * 31UL + (long)argument;
        MUST(sem_post(&semaphore));
    }
    return NULL;
}

int main(void)
{
    pthread_barrier_init(&barrier, NULL, THREADS);
    MUST(sem_init(&semaphore, false, 1));
    run_threads(THREADS, contend);
    CHECK(turn == 10 * THREADS && written == turn);
    say("%lx", history);
    return ok();
}
