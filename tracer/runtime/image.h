/* The place that the runtime takes in a process. */
#pragma once

#include <elf.h>
#include <stddef.h>
#include <stdint.h>

enum { PAGE_BYTES = 4096 };

/*
 * Bases are tried from the highest down. The highest ends below 0x7fff7000, where the shadow of
 * AddressSanitizer starts; all are low enough for absolute 32-bit addresses.
 */
enum {
    RUNTIME_SIZE = 0x0ff00000,
    RUNTIME_HIGHEST_BASE = 0x70000000,
    RUNTIME_BASE_STEP = 0x10000000,
};

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline uint64_t page_down(uint64_t address)
{
    return address & -(uint64_t)PAGE_BYTES;
}

static inline uint64_t page_up(uint64_t address)
{
    return page_down(address + PAGE_BYTES - 1);
}

static inline uint64_t lesser(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

static inline uint64_t greater(uint64_t one, uint64_t other)
{
    return one > other ? one : other;
}
