/* Writes all of 32 MiB again and again. */
#include <stdlib.h>

int main(void)
{
    enum { WORDS = 4 << 20 };
    volatile long *words = malloc(WORDS * sizeof *words);
    for (long round = 0; round < 50; round++)
        for (long i = 0; i < WORDS; i++)
            words[i] += round;
}
