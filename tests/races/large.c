/* ThreadSanitizer takes a minute over this. */
#include "cases.h"

char piece[16];
static char large[1 << 20];
THREAD(copy_in_pieces)
{
    for (size_t i = 0; i < sizeof large; i += 16)
        __builtin_memcpy(large + i, piece, 16);
    USE(large);
}
CASE(racy_large_array)
{
    both(copy_in_pieces, copy_in_pieces);
}
