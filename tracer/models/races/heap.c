/* The blocks that allocators have handed out. Each vector is sorted, and its blocks are disjoint.
 */
#include "models/races/shadow.h"

/* The first block that ends after `address`. One of no bytes counts as having one. */
static size_t first_after(const block_vector *blocks, uint64_t address)
{
    size_t low = 0, high = blocks->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct block *block = &blocks->items[middle];
        if (block->start + block->size + !block->size > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void heap_drop(block_vector *blocks, uint64_t start, uint64_t end)
{
    size_t first = first_after(blocks, start), after = first;
    while (after < blocks->count && blocks->items[after].start < end)
        after++;
    vector_remove(*blocks, first, after - first);
}

void heap_add(struct shadow *shadow, struct block block)
{
    shadow_forget(shadow, block.start, block.size + !block.size);
    block_vector *blocks = block.size > SHADOW_PAGE ? &shadow->large_blocks
                                                    : &shadow_page(shadow, block.start)->blocks;
    vector_insert(*blocks, first_after(blocks, block.start), block);
}

static struct block *find_in(const block_vector *blocks, uint64_t address)
{
    size_t at = first_after(blocks, address);
    return at < blocks->count && blocks->items[at].start <= address ? &blocks->items[at] : NULL;
}

struct block *heap_find(struct shadow *shadow, uint64_t address)
{
    for (uint64_t back = 0; back <= SHADOW_PAGE; back += SHADOW_PAGE) {
        const struct page *page = shadow_find_page(shadow, address - back);
        struct block *block = page ? find_in(&page->blocks, address) : NULL;
        if (block)
            return block;
    }
    return find_in(&shadow->large_blocks, address);
}
