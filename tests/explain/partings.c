/* Runs that part in different ways; the first argument chooses one. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile long work;

static long count_marks(void)
{
    char text[4096];
    long size = read(open("input", O_RDONLY), text, sizeof text), marks = 0;
    for (long at = 0; at < size; at++)
        if (text[at] == '!') /* line: mark */
            work = ++marks;
    return marks;
}

static void busy(long rounds)
{
    for (long round = 0; round < rounds; round++)
        work = round;
}

static void *worker(void *reads)
{
    free(strdup("noise"));
    busy(100000);
    return reads ? (void *)count_marks() : NULL;
}

static int in_threads(void)
{
    pthread_t threads[3];
    void *marks = NULL;
    for (long number = 0; number < 3; number++)
        pthread_create(&threads[number], NULL, worker, (void *)(long)(number == 1));
    pthread_join(threads[0], NULL);
    pthread_join(threads[2], NULL);
    pthread_join(threads[1], &marks);
    return marks != NULL;
}

static int in_child(void)
{
    int status;
    if (fork() == 0)
        _exit(count_marks() > 0);
    wait(&status);
    return WEXITSTATUS(status);
}

static int by_chance(void)
{
    unsigned long bits = 0;
    if (getrandom(&bits, sizeof bits, 0) != sizeof bits)
        return 2;
    for (; bits; bits >>= 1)
        if (bits & 1) /* line: chance */
            work++;
    return 0;
}

static int harmless(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    printf("%p\n", malloc(1 << 20));
    return kill(getpid(), 0) + in_threads() + in_child();
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (!strcmp(mode, "threads"))
        return in_threads();
    if (!strcmp(mode, "child"))
        return in_child();
    if (!strcmp(mode, "chance"))
        return by_chance();
    if (!strcmp(mode, "harmless"))
        return harmless();
    busy(argc > 2 ? atol(argv[2]) : 0);
    return count_marks() > 0;
}
