/* Threads, recursion, a tail call, signals and system calls; with an argument, a child crashes. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static volatile long shared, signals;
static volatile char table[1 << 20];
static int *volatile pointer;
static pthread_barrier_t barrier;
static jmp_buf escape;

APART void spin(long turns)
{
    for (long turn = 0; turn < turns; turn++)
        table[turn * 4160 % sizeof table]++;
}

APART long descend(long depth)
{
    spin(100);
    long below = depth ? descend(depth - 1) : 0;
    shared += below;
    return below + 1;
}

APART void hand_over(void)
{
    spin(1000);
}

APART void abandon(void)
{
    longjmp(escape, 1);
}

APART void *meet(void *unused)
{
    pthread_barrier_wait(&barrier);
    for (int turn = 0; turn < 1000; turn++)
        shared++;
    pthread_barrier_wait(&barrier);
    return unused;
}

APART void never(void)
{
    shared = 0;
}

APART void forget(void)
{
    pointer = NULL;
}

APART void crash(void)
{
    pointer = malloc(sizeof *pointer);
    forget();
    spin(1000);
    *pointer = 1;
}

static void count_signal(int number)
{
    signals += number == SIGUSR1;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    signal(SIGUSR1, count_signal);
    descend(5);
    hand_over();
    if (!setjmp(escape))
        abandon();
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, meet, NULL);
    raise(SIGUSR1);
    meet(NULL);
    pthread_join(thread, NULL);
    for (int round = 0; round < 10; round++) {
        spin(5000);
        dprintf(STDOUT_FILENO, "round %d\n", round);
    }
    if (argc > 1 && argv[1][0] && !fork())
        crash();
    wait(NULL);
    return 0;
}
