/* The interpreter of steps and operations. */
#pragma once

#include "sandbox/exchange.h"
#include "sandbox/unpack.h"

#pragma GCC visibility push(hidden)

extern struct exchange exchange;

/* Those that came with the input. */
extern int descriptors[2 * MAX_DESCRIPTORS];
extern size_t descriptor_count;

void apply_begin(size_t input_size);
enum status apply_continue(void);

/* memory.c. Each takes the fields of one operation. */
enum status memory_map(struct unpacker *in);
enum status memory_unmap(struct unpacker *in);
enum status memory_protect(struct unpacker *in);
enum status memory_move(struct unpacker *in);
enum status memory_discard(struct unpacker *in);

/* Whether the range is the program's to use. */
bool memory_is_outside_runtime(uint64_t address, uint64_t size);

static inline enum status with_detail(enum status status, uint64_t detail)
{
    exchange.reply.detail = detail;
    return status;
}

#pragma GCC visibility pop
