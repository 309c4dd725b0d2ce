/* history ROUNDS MEBIBYTES: stores to `early` once, near the start, and then works for long.
 * A round is about a million instructions, and dirties 256 pages if there is memory to dirty. */
#include <stdlib.h>

volatile long early;
volatile unsigned long state;

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long rounds = atol(argv[1]);
    size_t size = (size_t)atol(argv[2]) << 20, at = 0;
    volatile char *memory = malloc(size + 1);
    unsigned long table[256] = {0}, x = 1;
    for (long round = 0; round < rounds; round++) {
        if (round == rounds / 100)
            early = 1;
        for (int i = 0; i < 100000; i++) {
            x = x * 6364136223846793005 + 1442695040888963407;
            table[x >> 56] += x ^ table[i & 255];
        }
        for (int page = 0; size && page < 256; page++) {
            memory[at] = (char)round;
            at = (at + 4096) % size;
        }
        state = table[round & 255];
    }
    return 0;
}
