/* A call, a write to a variable and a system call in each of 50,000 rounds. */
#include <sys/syscall.h>
#include <unistd.h>

volatile long total;

__attribute__((noipa)) void add(long amount)
{
    total += amount;
}

int main(void)
{
    for (int round = 0; round < 50000; round++) {
        add(syscall(SYS_getpid));
        for (volatile int i = 0; i < 100; i++)
            continue;
    }
}
