#include "pintool/memo.h"

static uint32_t hash_bytes(const uint8_t *bytes, size_t size)
{
    uint32_t hash = size;
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, lesser(sizeof word, size - at));
        hash = hash_of((word ^ word >> 32) + hash);
    }
    return hash;
}

static uint64_t *find(const struct memo *memo, const void *key, size_t size)
{
    uint32_t hash = hash_bytes(key, size);
    index_each (number, &memo->index, hash) {
        struct memo_entry *entry = &memo->entries.items[number];
        if (entry->size == size && !memcmp(memo->keys.items + entry->key, key, size))
            return &entry->value;
    }
    return NULL;
}

uint64_t *memo_at(struct memo *memo, const void *key, size_t size)
{
    uint64_t *known = find(memo, key, size);
    if (known)
        return known;
    vector_push(memo->entries, (struct memo_entry){memo->keys.count, size, 0});
    vector_reserve(memo->keys, memo->keys.count + size);
    memcpy(memo->keys.items + memo->keys.count, key, size);
    memo->keys.count += size;
    index_add(&memo->index, hash_bytes(key, size));
    return &memo->entries.items[memo->entries.count - 1].value;
}

uint64_t memo_get(const struct memo *memo, uint64_t key)
{
    const uint64_t *known = find(memo, &key, sizeof key);
    return known ? *known : 0;
}

void memo_clear(struct memo *memo)
{
    index_deinit(&memo->index);
    free(memo->entries.items);
    free(memo->keys.items);
    *memo = (struct memo){0};
}
