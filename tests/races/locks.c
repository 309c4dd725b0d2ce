#include <semaphore.h>
#include <stdio.h>

#include "cases.h"

int counter, slots[2];
static pthread_mutex_t mutexes[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

static inline __attribute__((always_inline)) void increment(void)
{
    counter++; /* the line of racy_counter */
}

THREAD(count)
{
    increment();
}
CASE(racy_counter)
{
    both(count, count);
}

THREAD(idle)
{
}
CASE(create_and_join)
{
    for (int i = 0; i < 3; i++) {
        counter++;
        both(count, idle);
    }
}

THREAD(count_under_own)
{
    pthread_mutex_lock(&mutexes[id]);
    counter++;
    pthread_mutex_unlock(&mutexes[id]);
}
THREAD(count_under_first)
{
    count_under_own(0);
}
CASE(mutex)
{
    both(count_under_first, count_under_first);
}
CASE(racy_two_mutexes)
{
    both(count_under_own, count_under_own);
}

static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
THREAD(reader)
{
    pthread_rwlock_rdlock(&rwlock);
    USE(counter);
    pthread_rwlock_unlock(&rwlock);
}
THREAD(writer)
{
    pthread_rwlock_wrlock(&rwlock);
    counter++;
    pthread_rwlock_unlock(&rwlock);
}
THREAD(reader_then_writer)
{
    reader(id);
    writer(id);
    reader(id);
}
THREAD(writing_reader)
{
    pthread_rwlock_rdlock(&rwlock);
    counter++;
    pthread_rwlock_unlock(&rwlock);
}
CASE(read_write_lock)
{
    both(reader_then_writer, reader_then_writer);
}
CASE(racy_read_lock)
{
    both(writing_reader, writing_reader);
}

static pthread_spinlock_t spinlock;
THREAD(spin)
{
    pthread_spin_lock(&spinlock);
    counter++;
    pthread_spin_unlock(&spinlock);
}
CASE(spin_lock)
{
    pthread_spin_init(&spinlock, 0);
    both(spin, spin);
}

static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
THREAD(await)
{
    pthread_mutex_lock(mutexes);
    while (!slots[0])
        pthread_cond_wait(&condition, mutexes);
    pthread_mutex_unlock(mutexes);
    counter++;
}
THREAD(announce)
{
    LATER();
    counter++;
    pthread_mutex_lock(mutexes);
    slots[0] = 1;
    pthread_mutex_unlock(mutexes);
    pthread_cond_signal(&condition);
}
CASE(condition_variable)
{
    both(await, announce);
}

static pthread_barrier_t barrier;
THREAD(swap_slots)
{
    for (int round = 0; round < 5; round++) {
        slots[id]++;
        pthread_barrier_wait(&barrier);
        USE(slots[!id]);
        pthread_barrier_wait(&barrier);
    }
}
THREAD(count_between)
{
    pthread_barrier_wait(&barrier);
    counter++;
    LATER();
    pthread_barrier_wait(&barrier);
}
CASE(barriers)
{
    pthread_barrier_init(&barrier, NULL, 2);
    both(swap_slots, swap_slots);
}
CASE(racy_between_barriers)
{
    pthread_barrier_init(&barrier, NULL, 2);
    both(count_between, count_between);
}

static sem_t semaphore;
THREAD(take)
{
    sem_wait(&semaphore);
    counter++;
}
THREAD(post)
{
    counter++;
    sem_post(&semaphore);
}
THREAD(post_early)
{
    sem_post(&semaphore);
    counter++;
}
CASE(semaphores)
{
    sem_init(&semaphore, 0, 0);
    both(take, post);
}
CASE(racy_after_post)
{
    sem_init(&semaphore, 0, 0);
    both(take, post_early);
}

static pthread_once_t once = PTHREAD_ONCE_INIT;
static void initialise(void)
{
    LATER();
    counter = 1;
}
THREAD(use_once)
{
    pthread_once(&once, initialise);
    USE(counter);
}
CASE(only_once)
{
    both(use_once, use_once);
}

/* The locks of malloc and stdio lie between the two accesses. */
THREAD(count_amid_libc)
{
    if (id)
        LATER();
    for (int i = 0; i < 3; i++) {
        void *block = malloc(5000);
        USE(block);
        free(block);
        fflush(stderr);
        if (i == 1)
            counter++;
    }
}
CASE(racy_despite_libc_locks)
{
    both(count_amid_libc, count_amid_libc);
}

static void *read_then_count(void *unused)
{
    USE(slots[0]);
    count_under_own(0);
    return unused;
}
CASE(hundreds_of_threads)
{
    pthread_t threads[120];
    for (int i = 0; i < 120; i++)
        pthread_create(&threads[i], NULL, read_then_count, NULL);
    for (int i = 0; i < 120; i++)
        pthread_join(threads[i], NULL);
    slots[0] = counter;
}
