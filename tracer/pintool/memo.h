/* Remembers a word for each key of any length. */
#pragma once

#include "models/base.h"

struct memo_entry {
    size_t key, size; /* in `keys` */
    uint64_t value;
};

struct memo {
    struct index index;
    VECTOR(struct memo_entry) entries;
    byte_vector keys;
};

/* The value of a new key is 0. The pointer is valid until another key is added. */
uint64_t *memo_at(struct memo *memo, const void *key, size_t size);
/* 0 for an unknown key. */
uint64_t memo_get(const struct memo *memo, uint64_t key);
void memo_clear(struct memo *memo);

static inline uint64_t *memo_at_word(struct memo *memo, uint64_t key)
{
    return memo_at(memo, &key, sizeof key);
}
