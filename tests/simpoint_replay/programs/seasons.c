/* Loads and unloads a library, runs phases that need warm caches, and then does it all again. */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

static volatile unsigned table[1 << 13];

__attribute__((noipa)) static void walk(unsigned mask, unsigned steps)
{
    for (unsigned i = 0, seed = 1; i < steps; i++)
        table[(seed = seed * 1103515245 + 12345) >> 16 & mask]++;
}

__attribute__((noipa)) static void gamble(unsigned odds)
{
    for (unsigned i = 0, seed = odds; i < 30000; i++)
        if (((seed = seed * 1103515245 + 12345) >> 16 & 15) < odds)
            table[0]++;
}

int main(int argc, char **argv)
{
    for (unsigned round = 0; round < 3; round++) {
        void *library = dlopen("libm.so.6", RTLD_NOW);
        if (!library || dlclose(library))
            abort();
        walk((1 << 13) - 1, 100000);
        gamble(round * 4);
    }
    if (argc == 1)
        execl(argv[0], argv[0], "again", NULL);
    return 0;
}
