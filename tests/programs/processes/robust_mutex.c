// A process exits, execs or is killed while it holds a mutex that another is waiting for.
#include "tasks.h"

static struct {
    pthread_mutex_t mutex;
    atomic_bool held;
} *shared;

static void hold(void)
{
    CHECK(pthread_mutex_lock(&shared->mutex) == 0);
    shared->held = true;
    nap();
}

static void hold_and_exec(void)
{
    hold();
    exec_self("exit");
}

static void hold_and_die(void)
{
    hold();
    kill(getpid(), SIGKILL);
}

static void recover_from(void (*owner)(void), int protocol, int status)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    shared = (void *)map_anonymous(PAGE, MAP_SHARED);
    CHECK(pthread_mutex_init(&shared->mutex, &attributes) == 0);
    pid_t child = start_child(owner);
    while (!shared->held)
        sched_yield();
    CHECK(pthread_mutex_lock(&shared->mutex) == EOWNERDEAD);
    CHECK(pthread_mutex_consistent(&shared->mutex) == 0 &&
          pthread_mutex_unlock(&shared->mutex) == 0);
    CHECK(status_of(child) == status);
    show(shared, sizeof *shared);
}

int main(int argc, UNUSED char **argv)
{
    if (argc > 1)
        return 0;
    for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_INHERIT; protocol++) {
        recover_from(hold, protocol, 0);
        recover_from(hold_and_exec, protocol, 0);
        recover_from(hold_and_die, protocol, 128 + SIGKILL);
    }
    return ok();
}
