#include "models/races/shadow.h"

enum { DIRECTORY_PAGES = 512, DIRECTORY_BYTES = DIRECTORY_PAGES * SHADOW_PAGE };

struct directory {
    uint64_t number;
    struct page *pages[DIRECTORY_PAGES];
};

static void clear_cell(struct cell *cell)
{
    struct mark *marks = cell_marks(cell);
    for (size_t i = 0; i < cell_size(cell); i++) {
        if (marks[i].mask && marks[i].kind == MARK_SYNC) {
            sync_deinit(marks[i].sync);
            free(marks[i].sync);
        }
    }
    if (cell_is_spilled(cell))
        free(marks);
    *cell = (struct cell){0};
}

void cell_add(struct cell *cell, struct mark mark)
{
    struct mark *marks = cell_marks(cell);
    size_t size = cell_size(cell), vacant = 0;
    while (vacant < size && marks[vacant].mask)
        vacant++;
    if (vacant == size) {
        struct mark *more = allocate(2 * size * sizeof *more);
        memcpy(more, marks, size * sizeof *more);
        if (cell_is_spilled(cell))
            free(marks);
        *cell = (struct cell){{{.spilled = more, .stack = 2 * size, .kind = MARK_SPILL}}};
        marks = more;
    }
    /* The next access looks at the first marks before all others. */
    marks[vacant] = marks[vacant > 1];
    if (vacant > 1)
        marks[1] = marks[0];
    marks[0] = mark;
}

static void destroy_page(struct page *page)
{
    for (size_t i = 0; page->cells && i < CELLS_PER_PAGE; i++)
        clear_cell(&page->cells[i]);
    clear_cell(&page->uniform);
    free(page->cells);
    free(page->blocks.items);
    free(page);
}

void shadow_deinit(struct shadow *shadow)
{
    for (size_t i = 0; i < shadow->directories.count; i++) {
        struct directory *directory = shadow->directories.items[i];
        for (size_t j = 0; j < DIRECTORY_PAGES; j++)
            if (directory->pages[j])
                destroy_page(directory->pages[j]);
        free(directory);
    }
    free((void *)shadow->directories.items);
    free(shadow->large_blocks.items);
    index_deinit(&shadow->index);
}

static struct directory *find_directory(struct shadow *shadow, uint64_t address)
{
    uint64_t number = address / DIRECTORY_BYTES;
    if (shadow->last_directory && shadow->last_directory->number == number)
        return shadow->last_directory;
    index_each (item, &shadow->index, hash_of(number))
        if (shadow->directories.items[item]->number == number)
            return shadow->last_directory = shadow->directories.items[item];
    return NULL;
}

static struct page **place_in(struct directory *directory, uint64_t address)
{
    return &directory->pages[address / SHADOW_PAGE % DIRECTORY_PAGES];
}

struct page *shadow_find_page(struct shadow *shadow, uint64_t address)
{
    struct directory *directory = find_directory(shadow, address);
    return directory ? *place_in(directory, address) : NULL;
}

struct page *shadow_page(struct shadow *shadow, uint64_t address)
{
    struct directory *directory = find_directory(shadow, address);
    if (!directory) {
        directory = allocate(sizeof *directory);
        directory->number = address / DIRECTORY_BYTES;
        vector_push(shadow->directories, directory);
        index_add(&shadow->index, hash_of(directory->number));
    }
    struct page **place = place_in(directory, address);
    if (!*place)
        *place = allocate(sizeof **place);
    return *place;
}

static struct recent_page *recent_at(struct shadow *shadow, uint64_t address)
{
    return &shadow->recent[hash_of(address / SHADOW_PAGE) % RECENT_PAGES];
}

struct cell *shadow_expand(struct shadow *shadow, uint64_t address)
{
    struct page *page = shadow_page(shadow, address);
    if (!page->cells) {
        page->cells = allocate(CELLS_PER_PAGE * sizeof *page->cells);
        const struct mark *marks = cell_marks(&page->uniform);
        for (size_t i = 0; i < cell_size(&page->uniform); i++)
            for (size_t j = 0; marks[i].mask && j < CELLS_PER_PAGE; j++)
                cell_add(&page->cells[j], marks[i]);
        clear_cell(&page->uniform);
    }
    *recent_at(shadow, address) = (struct recent_page){address / SHADOW_PAGE, page->cells};
    return page->cells;
}

/* Programs reserve terabytes, which must not be searched piece by piece. */
static uint64_t next_directory(const struct shadow *shadow, uint64_t address, uint64_t end)
{
    uint64_t number = address / DIRECTORY_BYTES;
    if ((end - address) / DIRECTORY_BYTES < shadow->directories.count)
        return (number + 1) * DIRECTORY_BYTES;
    for (size_t i = 0; i < shadow->directories.count; i++)
        if (shadow->directories.items[i]->number > number)
            end = lesser(end, shadow->directories.items[i]->number * DIRECTORY_BYTES);
    return end;
}

struct page *shadow_next_page(struct shadow *shadow, uint64_t *address, uint64_t end)
{
    while (*address < end) {
        struct directory *directory = find_directory(shadow, *address);
        if (!directory)
            *address = next_directory(shadow, *address, end);
        else if (*place_in(directory, *address))
            return *place_in(directory, *address);
        else
            *address = (*address | (SHADOW_PAGE - 1)) + 1;
    }
    return NULL;
}

void shadow_forget(struct shadow *shadow, uint64_t start, uint64_t size)
{
    uint64_t end = start + size, address = start;
    heap_drop(&shadow->large_blocks, start, end);
    struct page *page = shadow_find_page(shadow, start - SHADOW_PAGE);
    if (page)
        heap_drop(&page->blocks, start, end);
    while ((page = shadow_next_page(shadow, &address, end))) {
        uint64_t stop = lesser(end, (address | (SHADOW_PAGE - 1)) + 1);
        if (stop - address == SHADOW_PAGE) {
            destroy_page(page);
            *place_in(shadow->last_directory, address) = NULL;
            recent_at(shadow, address)->cells = NULL;
        } else {
            heap_drop(&page->blocks, start, end);
            bool has_marks = page->cells || page->uniform.marks[0].mask ||
                             page->uniform.marks[1].mask || cell_is_spilled(&page->uniform);
            for (address &= -(uint64_t)WORD_BYTES; has_marks && address < stop;
                 address += WORD_BYTES)
                clear_cell(shadow_cell(shadow, address));
        }
        address = stop;
    }
}
