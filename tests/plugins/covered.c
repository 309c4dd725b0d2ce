/* Lines that run never, once and often, in two processes. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int collatz(int n)
{
    int steps = 0;
    while (n != 1) {
        if (n % 2)
            n = 3 * n + 1;
        else
            n /= 2;
        steps++;
    }
    return steps;
}

int unused(int n)
{
    return n * n;
}

static int classify(int n)
{
    switch (n % 4) {
    case 0:
        return 10;
    case 1:
        return 20;
    case 7:
        return unused(n);
    default:
        return 30;
    }
}

int main(int argc, char **argv)
{
    int total = 0;
    if (argc > 5)
        abort();
    for (int i = 1; i <= 30; i++) {
        total += collatz(i);
        total += classify(i);
    }
    if (argc > 1 && !fork())
        execl(argv[0], argv[0], NULL);
    wait(NULL);
    return total == 0;
}
