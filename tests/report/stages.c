/* Stages that differ in what they do, with threads, a signal and a child process. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define STAGE __attribute__((noipa))

static volatile char big_table[1 << 22];

STAGE static void multiply(long rounds)
{
    volatile double product = 1;
    for (long i = 0; i < rounds; i++)
        product = product * 1.000001;
}

STAGE static void scatter(void)
{
    for (unsigned long i = 0; i < 100000; i++)
        big_table[i * 4160 % sizeof big_table]++; /* </script><img src=x onerror=alert(1)> */
}

STAGE static void *worker(void *rounds)
{
    multiply((long)rounds);
    return NULL;
}

static void ignore(int number)
{
    (void)number;
}

int main(int argc, char **argv)
{
    int threads = argc > 1 ? atoi(argv[1]) : 2;
    multiply(100000);
    for (int i = 0; i < threads; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, worker, (void *)(40000L / threads));
        pthread_join(thread, NULL);
    }
    signal(SIGUSR1, ignore);
    raise(SIGUSR1);
    if (fork() == 0) {
        multiply(30000);
        _exit(3);
    }
    wait(NULL);
    scatter();
    return write(1, "done\n", 5) != 5;
}
