/* What the targets in C share. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/image.h"

#define EXPECT(condition) ((condition) ? (void)0 : (fputs("not " #condition "\n", stderr), abort()))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Gives zeros after its end. */
struct input {
    const uint8_t *at, *end;
};

static inline uint8_t take_byte(struct input *in)
{
    return in->at < in->end ? *in->at++ : 0;
}

/* One byte gives a value near an edge, so that the same addresses come again and again. */
static inline uint64_t take_value(struct input *in)
{
    static const uint64_t edges[] = {
        0,           0x1000,     0x1080,         0x2000,     0x8000,     0x400000,   0x400100,
        0x7fffffff0, 1ULL << 32, 0x7ffffffff000, 1ULL << 56, 1ULL << 63, -0x1000ULL, -0x40ULL,
    };
    unsigned choice = take_byte(in);
    if (choice / 16 < COUNT_OF(edges))
        return edges[choice / 16] + choice % 16 * 8;
    uint64_t value = 0;
    for (unsigned i = 0; i <= choice % 8; i++)
        value = value << 8 | take_byte(in);
    return value;
}
