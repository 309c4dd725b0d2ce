/* The ways to enter and leave a function. With an argument, it crashes at the end. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

#define KEPT __attribute__((noipa))

static jmp_buf landing;
volatile long table[4];

KEPT void leaf(void)
{
    table[2] = 7;
}

KEPT void jumper(void)
{
    leaf();
}

KEPT void escape(void)
{
    longjmp(landing, 1);
}

KEPT void handler(int number)
{
    table[0] = number;
}

KEPT void descend(int levels)
{
    if (levels)
        descend(levels - 1);
    table[1]++;
}

KEPT void work(void)
{
    jumper();
    if (!setjmp(landing))
        escape();
    raise(SIGUSR1);
    table[3]++;
}

int main(int argc, char **argv)
{
    signal(SIGUSR1, handler);
    work();
    descend(300);
    puts("the program's own output");
    if (argc > 1)
        *(volatile char *)argv[argc] = 0;
    return 5;
}
