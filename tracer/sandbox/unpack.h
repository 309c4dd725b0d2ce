/* Reads msgpack that may be hostile. After an error every read gives zero, and `bad` is set. */
#pragma once

#include <stdbool.h>

#include "runtime/pack.h"

struct unpacker {
    const uint8_t *at, *end;
    bool bad;
};

static inline uint64_t unpack_big_endian(struct unpacker *in, size_t size)
{
    uint64_t value = 0;
    in->bad |= size > (size_t)(in->end - in->at);
    while (!in->bad && size--)
        value = value << 8 | *in->at++;
    return value;
}

/* A negative number comes as its two's complement. */
static inline uint64_t unpack_number(struct unpacker *in)
{
    unsigned tag = unpack_big_endian(in, 1);
    if (tag <= INT8_MAX || tag >= MSGPACK_NEGATIVE)
        return (int8_t)tag;
    in->bad |= tag < MSGPACK_UNSIGNED_8 || tag > MSGPACK_SIGNED_64;
    unsigned size = 1U << (tag - MSGPACK_UNSIGNED_8) % 4, unused_bits = (64 - 8 * size) % 64;
    uint64_t value = unpack_big_endian(in, size);
    return tag < MSGPACK_SIGNED_8 ? value
                                  : (uint64_t)((int64_t)(value << unused_bits) >> unused_bits);
}

/* Consumes a nil, if that is next. */
static inline bool unpack_nil(struct unpacker *in)
{
    bool found = in->at < in->end && *in->at == MSGPACK_NIL;
    in->at += found;
    return found;
}

static inline size_t unpack_array(struct unpacker *in)
{
    unsigned tag = unpack_big_endian(in, 1);
    if ((tag & ~15U) == MSGPACK_FIXED_ARRAY)
        return tag & 15;
    in->bad |= tag != MSGPACK_ARRAY_16 && tag != MSGPACK_ARRAY_32;
    return unpack_big_endian(in, tag == MSGPACK_ARRAY_16 ? 2 : 4);
}

static inline const uint8_t *unpack_binary(struct unpacker *in, size_t *size)
{
    unsigned tag = unpack_big_endian(in, 1);
    in->bad |= tag < MSGPACK_BINARY_8 || tag > MSGPACK_BINARY_32;
    *size = unpack_big_endian(in, 1U << (tag - MSGPACK_BINARY_8) % 4);
    in->bad |= *size > (size_t)(in->end - in->at);
    if (in->bad)
        *size = 0;
    in->at += *size;
    return in->at - *size;
}
