#include "runtime/code_map.h"

#include "runtime/store.h"

/* Sorted and disjoint. Linux allows a process 65,530 mappings by default. */
static struct code_region regions[1 << 16];
static size_t region_count;

static size_t first_ending_after(uint64_t address)
{
    size_t low = 0, high = region_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (regions[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const struct code_region *code_map_use(uint64_t pc)
{
    size_t index = first_ending_after(pc);
    if (index == region_count || regions[index].start > pc)
        return NULL;
    regions[index].used = true;
    return &regions[index];
}

static void drop_translations(const struct code_region *region, uint64_t start, uint64_t end)
{
    if (!region->used)
        return;
    if (region->kind == CODE_STABLE) {
        store_flush();
        for (size_t i = 0; i < region_count; i++)
            regions[i].used = false;
    } else {
        store_retire_range(greater(start, region->start), lesser(end, region->end));
    }
}

void code_map_set(uint64_t start, uint64_t end, enum code_kind kind)
{
    if (start >= end)
        return;
    size_t first = first_ending_after(start), last = first;
    while (last < region_count && regions[last].start < end)
        drop_translations(&regions[last++], start, end);

    struct code_region pieces[3];
    size_t count = 0;
    if (first < last && regions[first].start < start) {
        pieces[count] = regions[first];
        pieces[count++].end = start;
    }
    if (kind != CODE_NONE)
        pieces[count++] = (struct code_region){start, end, kind, false};
    if (first < last && regions[last - 1].end > end) {
        pieces[count] = regions[last - 1];
        pieces[count++].start = end;
    }
    REQUIRE(region_count - (last - first) + count <= COUNT_OF(regions));
    if (first + count != last)
        memmove(&regions[first + count], &regions[last], (region_count - last) * sizeof *regions);
    memcpy(&regions[first], pieces, count * sizeof *pieces);
    region_count += count - (last - first);
}
