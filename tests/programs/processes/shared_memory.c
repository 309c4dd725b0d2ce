// Two processes race in each kind of shared memory, and wake each other through it.
#include "tasks.h"

#include <sys/shm.h>

#define ROUNDS 3000

static struct {
    atomic_int arrived, exact;
    volatile int racy;
} *shared;

static void race(void)
{
    if (++shared->arrived == 2)
        MUST(futex(&shared->arrived, FUTEX_WAKE, 1, NULL, NULL, 0));
    while (shared->arrived < 2)
        futex(&shared->arrived, FUTEX_WAIT, 1, NULL, NULL, 0);
    for (int i = 0; i < ROUNDS; i++) {
        shared->racy = shared->racy + 1;
        shared->exact++;
    }
    say("%d", shared->racy);
}

static void race_in(void *memory)
{
    shared = memory;
    pid_t child = start_child(race);
    race();
    CHECK(status_of(child) == 0 && shared->exact == 2 * ROUNDS);
}

int main(void)
{
    race_in(map_anonymous(PAGE, MAP_SHARED));
    race_in(map_file(make_filled_file("data", PAGE, 0), PAGE, MAP_SHARED));
    int fd = MUST(memfd_create("shared", 0));
    MUST(ftruncate(fd, PAGE));
    race_in(map_file(fd, PAGE, MAP_SHARED));
    int segment = shmget(IPC_PRIVATE, PAGE, 0600);
    if (SUPPORTED(segment)) {
        void *attached = MUST(shmat(segment, NULL, 0));
        MUST(shmctl(segment, IPC_RMID, NULL));
        race_in(attached);
    }
    return ok();
}
