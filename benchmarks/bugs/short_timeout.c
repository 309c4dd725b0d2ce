/* A time-out that is assumed never to pass: 50 ms for microseconds of work. */
#include "bug.h"

#include <semaphore.h>

static sem_t answered;
static const char *answer;

static void *serve(void *unused)
{
    work(1000);
    answer = "pong";
    sem_post(&answered);
    return unused;
}

int main(void)
{
    sem_init(&answered, 0, 0);
    pthread_t server = start(serve, NULL);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += 50000000;
    deadline.tv_sec += deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;
    if (sem_timedwait(&answered, &deadline) != 0 && MENDED)
        sem_wait(&answered);
    assert(answer != NULL);
    join(server);
}
