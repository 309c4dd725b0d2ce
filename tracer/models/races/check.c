/*
 * The check of each access.
 *
 * On x86 a release store and an acquire load are plain moves. So bytes become an atomic variable
 * when something gives them away: a locked instruction, a futex call, or the verdict on what looks
 * like a race. From then on a store to them releases and a load acquires. The store before that is
 * made up for afterwards, since its mark tells the thread and the time.
 */
#include "models/races/state.h"

#define INLINE static inline __attribute__((always_inline))

INLINE bool is_ordered(const struct thread *thread, const struct mark *mark)
{
    return mark->thread == thread->number ||
           mark->position < clock_get(&thread->clock, mark->thread);
}

INLINE bool conflicts(const struct thread *thread, const struct mark *old, struct mark new)
{
    return (old->kind | new.kind) == MARK_WRITE && !is_ordered(thread, old);
}

/* The thread has released nothing since, so others see the mark as they would a new one. */
INLINE bool is_fresh(const struct thread *thread, const struct mark *mark)
{
    return mark->kind <= MARK_WRITE && mark->thread == thread->number &&
           mark->position >= thread->since;
}

static void adopt_store(struct races *races, struct sync *sync, const struct mark *store)
{
    struct thread *writer = races->threads.items[store->thread];
    uint64_t after = store->is_merged ? races->now + 1 : (uint64_t)store->position + 1;
    clock_join_until(sync->clocks, &writer->clock, after);
    clock_raise(sync->clocks, writer->number, after);
    writer->since = greater(writer->since, after);
}

struct sync *sync_at(struct races *races, uint64_t address, uint64_t size, bool adopts_store)
{
    struct cell *cell = shadow_cell(&races->shadow, address % ADDRESS_LIMIT);
    struct mark *marks = cell_marks(cell);
    unsigned mask = mask_of(address, size);
    size_t count = cell_size(cell);
    for (size_t i = 0; i < count; i++)
        if (marks[i].mask & mask && marks[i].kind == MARK_SYNC)
            return marks[i].sync;
    struct sync *sync = allocate(sizeof *sync);
    for (size_t i = 0; i < count; i++) {
        if (adopts_store && marks[i].mask & mask && marks[i].kind == MARK_WRITE)
            adopt_store(races, sync, &marks[i]);
        marks[i].mask &= ~mask;
    }
    cell_add(cell, (struct mark){.sync = sync, .mask = mask, .kind = MARK_SYNC});
    return sync;
}

static void synchronise(struct races *races, struct thread *thread, struct sync *sync, bool stores)
{
    if (stores)
        thread_release(races, thread, sync->clocks);
    else
        thread_acquire(thread, sync->clocks);
}

INLINE void remember(const struct thread *thread, struct cell *cell, struct mark new)
{
    struct mark *marks = cell_marks(cell), *twin = NULL;
    for (size_t i = 0, count = cell_size(cell); i < count; i++) {
        struct mark *old = &marks[i];
        if (old->mask & new.mask &&
            (new.kind == MARK_WRITE || (old->kind == MARK_READ && is_ordered(thread, old))))
            old->mask &= ~new.mask;
        if (old->mask && old->site == new.site && old->stack == new.stack &&
            old->kind == new.kind && is_fresh(thread, old))
            twin = old;
    }
    if (twin) {
        twin->mask |= new.mask;
        twin->is_merged = true;
    } else if (!marks[0].mask) {
        marks[0] = new;
    } else if (!marks[1].mask) {
        marks[1] = new;
    } else {
        cell_add(cell, new);
    }
}

enum reach {
    REACH_SCALAR, /* the whole of an access that might be atomic */
    REACH_PART,
};

/* For a cell that has a conflict or an atomic variable. Returns false if it needs a verdict. */
static bool check_closely(struct races *races, struct thread *thread, struct cell *cell,
                          struct mark new, uint64_t word, enum reach reach)
{
    struct mark *marks = cell_marks(cell);
    size_t count = cell_size(cell);
    for (size_t i = 0; i < count; i++) {
        unsigned common = marks[i].mask & new.mask;
        if (!common || !conflicts(thread, &marks[i], new))
            continue;
        struct finding *finding = finding_for(races, word + __builtin_ctz(common), marks[i], new);
        if (reach == REACH_SCALAR && finding->verdict == VERDICT_OPEN)
            return false;
        if (reach == REACH_SCALAR && finding->verdict == VERDICT_ATOMIC) {
            uint64_t address = word + __builtin_ctz(common);
            struct sync *sync = sync_at(races, address, __builtin_popcount(common), true);
            synchronise(races, thread, sync, new.kind == MARK_WRITE);
            return true;
        }
        finding->count++;
    }
    for (size_t i = 0; i < count; i++) {
        if (!(marks[i].mask & new.mask) || marks[i].kind != MARK_SYNC)
            continue;
        if (reach == REACH_SCALAR)
            synchronise(races, thread, marks[i].sync, new.kind == MARK_WRITE);
        new.mask &= ~marks[i].mask;
    }
    if (new.mask)
        remember(thread, cell, new);
    return true;
}

INLINE bool check_cell(struct races *races, struct thread *thread, struct cell *cell,
                       struct mark new, uint64_t word, enum reach reach)
{
    struct mark *marks = cell_marks(cell);
    size_t count = cell_size(cell);
    for (size_t i = 0; i < count; i++) {
        struct mark *old = &marks[i];
        if (!(old->mask & new.mask))
            continue;
        if (is_fresh(thread, old)) {
            if (new.kind == MARK_READ && !(new.mask & ~old->mask))
                return true;
            if (old->kind == MARK_WRITE && old->mask == new.mask) {
                *old = new;
                return true;
            }
        } else if (old->kind == MARK_SYNC || conflicts(thread, old, new)) {
            return check_closely(races, thread, cell, new, word, reach);
        }
    }
    remember(thread, cell, new);
    return true;
}

static void check_words(struct races *races, struct thread *thread, struct mark mark,
                        uint64_t address, uint64_t end)
{
    while (address < end) {
        uint64_t word = address & -(uint64_t)WORD_BYTES;
        mark.mask = mask_of(address, end - address);
        check_cell(races, thread, shadow_cell(&races->shadow, word), mark, word, REACH_PART);
        address = word + WORD_BYTES;
    }
}

void check_range(struct races *races, struct thread *thread, struct mark mark, uint64_t start,
                 uint64_t size, bool is_sparse)
{
    if (start >= ADDRESS_LIMIT || size >= ADDRESS_LIMIT)
        return;
    uint64_t address = start, end = start + size;
    while (address < end && (!is_sparse || shadow_next_page(&races->shadow, &address, end))) {
        uint64_t stop = lesser(end, (address | (SHADOW_PAGE - 1)) + 1);
        struct page *page =
            stop - address == SHADOW_PAGE ? shadow_page(&races->shadow, address) : NULL;
        mark.mask = 0xff;
        if (page && !page->cells)
            check_cell(races, thread, &page->uniform, mark, address, REACH_PART);
        else
            check_words(races, thread, mark, address, stop);
        address = stop;
    }
}

INLINE uint32_t cached_site(struct races *races, uint64_t pc, uint32_t size)
{
    struct cached_site *cached = &races->site_cache[pc % SITE_CACHE];
    if (__builtin_expect(cached->pc != pc || cached->size != size, false)) {
        bool is_checked = place_at(races, pc).zone == ZONE_PROGRAM;
        *cached = (struct cached_site){pc, size, is_checked ? site_of(races, pc, size) : NOT_FOUND};
    }
    return cached->site;
}

/*
 * The C++ library counts the owners of exceptions, whose destructors are the program's. Its static
 * counts, such as those of locales, would order all threads that use streams.
 */
static bool counts_owners(struct races *races, uint64_t pc, uint64_t address)
{
    return place_at(races, pc).zone == ZONE_LANGUAGE && heap_find(&races->shadow, address);
}

static void skip_rows(struct thread *thread, struct access_rows *rows, uint64_t end)
{
    struct operation *operation = innermost_operation(thread);
    bool is_observed = operation && operation->rule.length == LENGTH_STORED;
    size_t row = rows->done;
    for (; row < rows->count && rows->position[row] < end; row++)
        if (is_observed)
            effect_observe(operation, rows->address[row], rows->size[row], rows->is_write[row]);
    rows->done = row;
}

bool check_rows(struct races *races, struct thread *thread, struct access_rows *rows, uint64_t end)
{
    if (innermost_frame(thread)->is_muted) {
        skip_rows(thread, rows, end);
        return true;
    }
    const struct access_rows in = *rows;
    const uint32_t stack = innermost_frame(thread)->stack;
    bool is_done = true;
    size_t row = in.done;
    for (; is_done && row < in.count && in.position[row] < end; row++) {
        uint64_t address = in.address[row];
        uint32_t size = in.size[row], site = cached_site(races, in.pc[row], size);
        if (!size || (site == NOT_FOUND &&
                      !(in.is_atomic[row] && counts_owners(races, in.pc[row], address))))
            continue;
        races->now = in.position[row];
        struct mark mark = {.thread = thread->number,
                            .position = in.position[row],
                            .stack = stack,
                            .mask = mask_of(address, size),
                            .kind = in.is_write[row] ? MARK_WRITE : MARK_READ,
                            .site = site};
        if (__builtin_expect(in.is_atomic[row], false)) {
            synchronise(races, thread, sync_at(races, address, size, true), in.is_write[row]);
        } else if (address % WORD_BYTES + size > WORD_BYTES) {
            check_range(races, thread, mark, address, size, false);
            is_done = !finding_is_open(races);
        } else if (!check_cell(races, thread, shadow_cell(&races->shadow, address), mark,
                               address & -(uint64_t)WORD_BYTES, REACH_SCALAR)) {
            is_done = false;
            break;
        }
    }
    rows->done = row;
    return is_done;
}
