// The kernel marks the mutexes that a thread holds when it ends, waited for or not.
#include "tasks.h"

static pthread_mutex_t mutexes[2];
static atomic_bool held;

static void *lock_and_leave(UNUSED void *argument)
{
    CHECK(pthread_mutex_lock(&mutexes[0]) == 0 && pthread_mutex_lock(&mutexes[1]) == 0);
    held = true;
    nap();
    return NULL;
}

static void check_protocol(int protocol)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    for (int i = 0; i < 2; i++)
        CHECK(pthread_mutex_init(&mutexes[i], &attributes) == 0);
    held = false;
    pthread_t owner = start_thread(lock_and_leave, NULL);
    while (!held)
        sched_yield();
    for (int i = 0; i < 2; i++) {
        CHECK(pthread_mutex_lock(&mutexes[i]) == EOWNERDEAD);
        CHECK(pthread_mutex_consistent(&mutexes[i]) == 0 && pthread_mutex_unlock(&mutexes[i]) == 0);
    }
    join(owner);
}

int main(void)
{
    check_protocol(PTHREAD_PRIO_NONE);
    check_protocol(PTHREAD_PRIO_INHERIT);
    MUST(syscall(SYS_get_robust_list, 0, GUARDED(void *), GUARDED(size_t)));
    return ok();
}
