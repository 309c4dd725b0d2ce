#include "runtime/crc32.h"

enum { LANES = 8 };

/* table[n][b] is the remainder of byte b followed by n zero bytes. */
static uint32_t table[LANES][256];

static void fill_table(void)
{
    const uint32_t polynomial = 0xedb88320;
    for (unsigned byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (unsigned lane = 0; lane < LANES; lane++) {
            for (unsigned bit = 0; bit < 8; bit++)
                remainder = remainder >> 1 ^ (remainder & 1 ? polynomial : 0);
            table[lane][byte] = remainder;
        }
    }
}

uint32_t crc32_of(const void *bytes, size_t size)
{
    if (!table[0][1])
        fill_table();
    const uint8_t *at = bytes;
    uint32_t crc = UINT32_MAX;
    for (; size >= LANES; at += LANES, size -= LANES) {
        uint64_t word;
        __builtin_memcpy(&word, at, sizeof word);
        word ^= crc;
        crc = 0;
#pragma GCC unroll 8
        for (unsigned i = 0; i < LANES; i++)
            crc ^= table[LANES - 1 - i][(uint8_t)(word >> 8 * i)];
    }
    while (size--)
        crc = crc >> 8 ^ table[0][(uint8_t)(crc ^ *at++)];
    return ~crc;
}
