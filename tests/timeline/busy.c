/* Threads, signals, a child that shares memory, and a file that changes under its mapping. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

volatile unsigned long digest, ticks, rare;
volatile unsigned long *shared;
const volatile unsigned char *mapped;
char from_kernel[8];

static void tick(int signal)
{
    ticks += signal;
}

__attribute__((noipa)) void landmark(long round)
{
    rare = round;
}

static void *work(void *rounds)
{
    for (long round = 0; round < (long)rounds; round++) {
        digest = digest * 31 + ++*shared + *mapped;
        if (round % 500000 == 0)
            landmark(round);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    void *rounds = (void *)atol(argv[argc - 1]);
    int file = open("data", O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (write(file, "a", 1) != 1)
        return 1;
    mapped = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, file, 0);
    shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (fork() == 0)
        _exit(work(rounds) != NULL);
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, work, rounds);
    work(rounds);
    puts("half");
    fflush(stdout);
    if (pwrite(file, "b", 1, 0) != 1 || pread(file, from_kernel, 1, 0) != 1)
        return 1;
    work(rounds);
    pthread_join(thread, NULL);
    wait(NULL);
    raise(SIGALRM);
    *(volatile int *)(digest & 0) = 1;
}
