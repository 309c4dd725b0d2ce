// 200 threads that are all alive at once.
#include "tasks.h"

#define THREADS 200

static pthread_barrier_t barrier;
static atomic_int finished;
static unsigned char order[THREADS];

static void *meet(void *argument)
{
    pthread_barrier_wait(&barrier);
    order[finished++] = (long)argument;
    return NULL;
}

int main(void)
{
    pthread_barrier_init(&barrier, NULL, THREADS);
    run_threads(THREADS, meet);
    CHECK(finished == THREADS);
    show(order, sizeof order);
    return ok();
}
