/* The part of msgpack that pinballs use. The caller makes sure that there is room. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum msgpack_tag {
    MSGPACK_FIXED_ARRAY = 0x90,
    MSGPACK_NIL = 0xc0,
    MSGPACK_BINARY_8 = 0xc4,
    MSGPACK_BINARY_16,
    MSGPACK_BINARY_32,
    MSGPACK_UNSIGNED_8 = 0xcc,
    MSGPACK_UNSIGNED_16,
    MSGPACK_UNSIGNED_32,
    MSGPACK_UNSIGNED_64,
    MSGPACK_SIGNED_8,
    MSGPACK_SIGNED_16,
    MSGPACK_SIGNED_32,
    MSGPACK_SIGNED_64,
    MSGPACK_ARRAY_16 = 0xdc,
    MSGPACK_ARRAY_32,
    MSGPACK_NEGATIVE = 0xe0,
};

enum { PACKED_NUMBER_MAX = 9 };

struct packer {
    uint8_t *at;
};

static inline void pack_tagged(struct packer *out, unsigned tag, uint64_t value, unsigned size)
{
    *out->at++ = tag;
    while (size--)
        *out->at++ = value >> 8 * size;
}

static inline void pack_unsigned(struct packer *out, uint64_t value)
{
    unsigned order = value >> 32 ? 3 : value >> 16 ? 2 : value >> 8 ? 1 : 0;
    if (value <= INT8_MAX)
        *out->at++ = value;
    else
        pack_tagged(out, MSGPACK_UNSIGNED_8 + order, value, 1U << order);
}

static inline void pack_signed(struct packer *out, int64_t value)
{
    if (value >= 0)
        pack_unsigned(out, value);
    else if (value >= INT16_MIN)
        pack_tagged(out, MSGPACK_SIGNED_16, value, 2);
    else
        pack_tagged(out, MSGPACK_SIGNED_64, value, 8);
}

static inline void pack_nil(struct packer *out)
{
    *out->at++ = MSGPACK_NIL;
}

static inline void pack_array(struct packer *out, size_t count)
{
    if (count < 16)
        *out->at++ = MSGPACK_FIXED_ARRAY | count;
    else
        pack_tagged(out, MSGPACK_ARRAY_32, count, 4);
}

static inline void pack_binary(struct packer *out, const void *bytes, size_t size)
{
    unsigned order = size >> 16 ? 2 : size >> 8 ? 1 : 0;
    pack_tagged(out, MSGPACK_BINARY_8 + order, size, 1U << order);
    if (size)
        __builtin_memcpy(out->at, bytes, size);
    out->at += size;
}
