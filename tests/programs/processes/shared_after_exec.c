// Processes that shared nothing come to share memory by name, while both are running.
#include "tasks.h"

#include <sys/shm.h>

static void answer(volatile int *word)
{
    while (*word != 1)
        continue;
    *word = 2;
}

static void ask(volatile int *word)
{
    long spins = 0;
    for (*word = 1; *word != 2;)
        spins++;
    say("%ld", spins);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        answer((int *)map_file(MUST(open("data", O_RDWR)), PAGE, MAP_SHARED));
        if (atoi(argv[1]) != -1)
            answer(MUST(shmat(atoi(argv[1]), NULL, 0)));
        return 0;
    }
    int fd = make_filled_file("data", PAGE, 0), segment = shmget(IPC_PRIVATE, PAGE, 0600);
    char name[16];
    sprintf(name, "%d", segment);
    pid_t child = MUST(fork());
    if (child == 0)
        exec_self(name);
    void *attached = SUPPORTED(segment) ? MUST(shmat(segment, NULL, 0)) : NULL;
    if (attached)
        MUST(shmctl(segment, IPC_RMID, NULL));
    ask((int *)map_file(fd, PAGE, MAP_SHARED));
    if (attached)
        ask(attached);
    CHECK(status_of(child) == 0);
    return ok();
}
