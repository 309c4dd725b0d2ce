/* Threads with thread-local variables in the program, the C library and a library loaded later. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

__thread long mine __attribute__((aligned(64))) = 1;
__thread char odd = 'x';
long shared;
static void (*remember)(long);
static pthread_barrier_t barrier;

static void ready(void)
{
}

static void *work(void *argument)
{
    long id = (long)argument;
    mine = 100 * id;
    if (remember)
        remember(1000 * id);
    for (int round = 0; round < 3; round++) {
        shared = 10 * id + round; /* line: store */
        sched_yield();
    }
    errno = 40 + id;
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return NULL;
}

int main(void)
{
    pthread_t threads[2];
#ifdef LIBRARY
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library)
        abort();
    remember = (void (*)(long))dlsym(library, "remember");
#endif
    pthread_barrier_init(&barrier, NULL, 3);
    for (long id = 1; id <= 2; id++)
        pthread_create(&threads[id - 1], NULL, work, (void *)id);
    pthread_barrier_wait(&barrier);
    ready();
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
