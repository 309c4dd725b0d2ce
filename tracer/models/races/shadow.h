/*
 * What is remembered about the program's memory.
 *
 * Each aligned word of 8 bytes has a *cell* of *marks*, and each mark has a mask of the bytes that
 * it is about. A byte has at most one write, and the reads since then that no later read is ordered
 * after. A page that has only been touched as a whole has one cell for all its words.
 */
#pragma once

#include "models/races/clock.h"

enum {
    WORD_BYTES = 8,
    SHADOW_PAGE = 4096,
    CELLS_PER_PAGE = SHADOW_PAGE / WORD_BYTES,
    INLINE_MARKS = 2,
    RECENT_PAGES = 1 << 10,
    SITE_BITS = 21,
};

enum mark_kind { MARK_READ, MARK_WRITE, MARK_SYNC, MARK_SPILL };

struct mark {
    union {
        struct {
            uint64_t thread : 16, position : 48;
        };
        struct sync *sync;    /* MARK_SYNC, which owns it */
        struct mark *spilled; /* MARK_SPILL, whose `stack` is their number */
    };
    uint32_t stack;
    uint32_t mask : 8; /* 0 if the mark is vacant */
    uint32_t kind : 2;
    uint32_t is_merged : 1; /* it stands for several accesses, and has the first one's position */
    uint32_t site : SITE_BITS;
};

struct cell {
    struct mark marks[INLINE_MARKS];
};

struct block {
    uint64_t start, size, position;
    uint32_t stack;
    uint16_t thread;
    bool is_freed;
};

typedef VECTOR(struct block) block_vector;

struct page {
    struct cell *cells; /* NULL while `uniform` holds */
    struct cell uniform;
    block_vector blocks; /* the small ones that start here */
};

struct directory;

struct shadow {
    VECTOR(struct directory *) directories;
    struct index index;
    struct directory *last_directory;
    block_vector large_blocks;
    struct recent_page {
        uint64_t number;
        struct cell *cells;
    } recent[RECENT_PAGES];
};

void shadow_deinit(struct shadow *shadow);
struct page *shadow_find_page(struct shadow *shadow, uint64_t address); /* or NULL */
struct page *shadow_page(struct shadow *shadow, uint64_t address);
struct cell *shadow_expand(struct shadow *shadow, uint64_t address);
/* The first page from `*address` on that exists and starts before `end`, or NULL. */
struct page *shadow_next_page(struct shadow *shadow, uint64_t *address, uint64_t end);
/* Drops the marks of all the words that the range touches, and the heap blocks in it. */
void shadow_forget(struct shadow *shadow, uint64_t start, uint64_t size);
void cell_add(struct cell *cell, struct mark mark);

static inline struct cell *shadow_cell(struct shadow *shadow, uint64_t address)
{
    uint64_t number = address / SHADOW_PAGE;
    const struct recent_page *recent = &shadow->recent[hash_of(number) % RECENT_PAGES];
    struct cell *cells = recent->cells;
    if (__builtin_expect(recent->number != number || !cells, false))
        cells = shadow_expand(shadow, address);
    return cells + address % SHADOW_PAGE / WORD_BYTES;
}

static inline bool cell_is_spilled(const struct cell *cell)
{
    return cell->marks[0].kind == MARK_SPILL;
}

/* There are never fewer than INLINE_MARKS, but some may be vacant. */
static inline struct mark *cell_marks(struct cell *cell)
{
    return cell_is_spilled(cell) ? cell->marks[0].spilled : cell->marks;
}

static inline size_t cell_size(const struct cell *cell)
{
    return cell_is_spilled(cell) ? cell->marks[0].stack : INLINE_MARKS;
}

/* The bytes of the range that lie in the word in which it starts. */
static inline unsigned mask_of(uint64_t address, uint64_t size)
{
    return ((1U << lesser(size, (uint64_t)WORD_BYTES)) - 1) << address % WORD_BYTES & 0xff;
}

/* heap.c. A block stays known after it is freed, until its memory is used again. */
void heap_add(struct shadow *shadow, struct block block);
struct block *heap_find(struct shadow *shadow, uint64_t address); /* or NULL */
void heap_drop(block_vector *blocks, uint64_t start, uint64_t end);
