/* The iterations of the repeated string instruction that is being analysed. */
#pragma once

#include "pintool/channel.h"

/* How many it ran. */
uint64_t repeats_count(void);
/* What one adds to rsi or rdi. */
int64_t repeats_stride(void);

/* A register after some iterations, from its value before the first. */
uint64_t repeats_register(unsigned index, uint64_t before, uint64_t iterations);

struct origin {
    enum { ORIGIN_MEMORY, ORIGIN_RAX } kind;
    uint64_t place; /* an address, or a byte of the register */
};

/* Where the byte that an address holds after some iterations was before the first. */
struct origin repeats_origin(uint64_t address, uint64_t iterations);
