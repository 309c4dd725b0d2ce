/* Stolen wake-up: a condition is waited for with `if`, and another thread gets there first. */
#include "bug.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t returned = PTHREAD_COND_INITIALIZER;
static int idle_connections = 1;

static void *query(void *preparation)
{
    work((unsigned)(long)preparation);
    pthread_mutex_lock(&lock);
    if (idle_connections == 0)
        pthread_cond_wait(&returned, &lock);
    while (MENDED && idle_connections == 0)
        pthread_cond_wait(&returned, &lock);
    assert(idle_connections > 0);
    idle_connections--;
    pthread_mutex_unlock(&lock);

    work(200);

    pthread_mutex_lock(&lock);
    idle_connections++;
    pthread_cond_signal(&returned);
    pthread_mutex_unlock(&lock);
    return NULL;
}

int main(void)
{
    pthread_t clients[3];
    for (long i = 0; i < 3; i++)
        clients[i] = start(query, (void *)(i * 1000));
    for (int i = 0; i < 3; i++)
        join(clients[i]);
}
