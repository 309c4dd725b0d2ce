/* Two threads work in turns, in one order whatever the schedule. argv[1] says how long they dawdle.
 */
#include <omp.h>
#include <stdlib.h>

static volatile unsigned table[1 << 16];

__attribute__((noipa)) static void dawdle(long turns)
{
    for (volatile long turn = 0; turn < turns; turn++)
        ;
}

__attribute__((noipa)) static void fill(unsigned seed)
{
    for (unsigned i = 0; i < 3000; i++)
        table[(seed = seed * 1103515245 + 12345) >> 16] = i;
}

__attribute__((noipa)) static void scan(unsigned step)
{
    for (unsigned i = 0; i < 4000; i++)
        if (table[i * step % (1 << 16)] & 1)
            table[0] += i;
}

int main(int argc, char **argv)
{
    long patience = argc > 1 ? atol(argv[1]) : 0;
#pragma omp parallel num_threads(2)
    for (unsigned round = 0; round < 24; round++) {
        if ((int)round % 2 == omp_get_thread_num()) {
            (round < 12 ? fill : scan)(round);
            dawdle(patience);
        }
#pragma omp barrier
    }
    return 0;
}
