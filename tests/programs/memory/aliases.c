// Two mappings of one object stay equal, whether the program or the kernel writes.
#include "faults.h"

#include <sys/shm.h>

static void check_aliased(char *first, char *second)
{
    strcpy(first, "program");
    CHECK(holds(second, "program"));
    struct channel pipe = make_pipe();
    put(pipe.writer, "kernel");
    CHECK(read(pipe.reader, second, 6) == 6 && holds(first, "kernel"));
}

static void check_file(int fd)
{
    MUST(ftruncate(fd, 2 * PAGE));
    char *whole = map_file(fd, 2 * PAGE, MAP_SHARED);
    check_aliased(whole + PAGE, MUST(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, fd, PAGE)));
}

int main(void)
{
    check_file(make_file("data", ""));
    check_file(MUST(memfd_create("ring", 0)));

    // Each mapping of /dev/zero is an object of its own.
    int zero = MUST(open("/dev/zero", O_RDWR));
    *map_file(zero, PAGE, MAP_SHARED) = 1;
    CHECK(*map_file(zero, PAGE, MAP_SHARED) == 0 && *map_file(zero, PAGE, MAP_PRIVATE) == 0);

    int segment = shmget(IPC_PRIVATE, PAGE + 1, 0600);
    if (!SUPPORTED(segment))
        return ok();
    char *first = MUST(shmat(segment, NULL, 0));
    MUST(shmctl(segment, IPC_RMID, NULL));
    check_aliased(first + PAGE, (char *)MUST(shmat(segment, NULL, 0)) + PAGE);
    struct shmid_ds *state = GUARDED(struct shmid_ds);
    CHECK(shmctl(segment, IPC_STAT, state) == 0 && state->shm_segsz == PAGE + 1);
    MUST(shmdt(first));
    CHECK(signal_from(load, first + PAGE) == SIGSEGV);
    return ok();
}
