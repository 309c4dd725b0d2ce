// A priority-inheriting mutex, under contention.
#include "tasks.h"

static pthread_mutex_t mutex;
static long count, history;

static void *contend(void *argument)
{
    for (int i = 0; i < 30; i++) {
        CHECK(pthread_mutex_lock(&mutex) == 0);
        long before = count;
        sched_yield();
        count = before + 1;
        history = history * 31UL + (long)argument;
        CHECK(pthread_mutex_unlock(&mutex) == 0);
    }
    return NULL;
}

int main(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    if (pthread_mutex_init(&mutex, &attributes) == ENOTSUP)
        return ok();
    run_threads(3, contend);
    CHECK(count == 90);
    say("%lx", history);
    return ok();
}
