/* Fills 64 MiB, and then touches every other page of the first `argv[1]` pages. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE = 4096, PAGES = 16384 };

__attribute__((noinline, noipa)) long visit(const unsigned long *memory, long pages)
{
    long sum = 0;
    for (long page = 0; page < pages; page += 2)
        sum += (long)(memory[page * PAGE / sizeof *memory] % 1000);
    return sum;
}

__attribute__((noinline, noipa)) int finish(long sum)
{
    printf("%ld\n", sum);
    return 3;
}

int main(int count, char **words)
{
    unsigned long *memory =
        mmap(0, (size_t)PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (unsigned long i = 0, state = 1; i < PAGES * (PAGE / sizeof *memory); i++)
        memory[i] = state = state * 6364136223846793005 + 1442695040888963407;
    return count == 2 ? finish(visit(memory, atol(words[1]))) : 2;
}
