/* Calls, a loop, output, a signal and a crash, to walk through in both directions. */
#include <signal.h>
#include <stdio.h>
#include <time.h>

struct {
    long slots[40];
    int *pointer;
} table;
int target = 7, total, caught;

static void on_signal(int number)
{
    caught = number;
}

static int square(int n)
{
    int result = n * n;
    return result;
}

static void scribble(int slot)
{
    ((long *)&table)[slot] = 0;
}

int main(int argc, char **argv)
{
    struct timespec now;
    table.pointer = &target;
    puts("first words");
    fflush(stdout);
    for (int i = 0; i < 3000; i++)
        total += square(i % 10);
    int a = square(3); /* line: three */
    int b = square(4); /* line: four */
    table.slots[33] = a + b;
    clock_gettime(CLOCK_MONOTONIC, &now);
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    if (argc > 1 && argv[1])
        scribble(40);
    return *table.pointer; /* line: last */
}
