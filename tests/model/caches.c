/* Misses of each kind and level, far more than those of starting up. */
enum { SIDE = 400, CELLS = 1 << 18 };

static volatile int matrix[SIDE][SIDE];
static volatile unsigned ring[CELLS];

int main(void)
{
    unsigned at = 0;
    for (unsigned i = 0; i < CELLS; i++)
        ring[i] = (i * 1664525 + 1013904223) % CELLS;
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 100000; i++)
            at = ring[at];
        for (int column = 0; column < SIDE; column++)
            for (int row = 0; row < SIDE; row++)
                matrix[row][column] = matrix[column][row] + 1;
    }
    for (int round = 0; round < 200; round++)
        __asm__ volatile(".rept 4000; movabs $1, %%rax; .endr" : : : "rax");
    return at == CELLS;
}
