#include "recorder/space.h"

#include "recorder/log.h"
#include "recorder/task.h"

struct space *space_create(void)
{
    struct space *space = allocate(sizeof *space);
    space->users = 1;
    return space;
}

struct space *space_copy(const struct space *original)
{
    struct space *space = space_create();
    space->runtime_base = original->runtime_base;
    space->program_break = original->program_break;
    space->stack_top = original->stack_top;
    space->own_code = original->own_code;
    vector_each (mapping, original->mappings) {
        vector_push(space->mappings, *mapping);
        object_hold(mapping->object);
    }
    vector_each (change, original->code_changes)
        vector_push(space->code_changes, *change);
    vector_each (scratch, original->idle_scratch)
        vector_push(space->idle_scratch, *scratch);
    return space;
}

void space_release(struct space *space)
{
    if (!space || --space->users)
        return;
    vector_each (mapping, space->mappings)
        object_release(mapping->object);
    free(space->mappings.items);
    free(space->code_changes.items);
    free(space->idle_scratch.items);
    free(space);
}

static size_t first_ending_after(const struct space *space, uint64_t address)
{
    size_t low = 0, high = space->mappings.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (space->mappings.items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
    size_t index = first_ending_after(space, address);
    bool found = index < space->mappings.count && space->mappings.items[index].start <= address;
    return found ? &space->mappings.items[index] : NULL;
}

static struct mapping cut(struct mapping mapping, uint64_t start, uint64_t end)
{
    if (start > mapping.start) {
        mapping.offset += mapping.object ? start - mapping.start : 0;
        mapping.start = start;
    }
    mapping.end = lesser(mapping.end, end);
    return mapping;
}

bool space_first_in(const struct space *space, uint64_t start, uint64_t end, struct mapping *out)
{
    size_t index = first_ending_after(space, start);
    if (start >= end || index == space->mappings.count || space->mappings.items[index].start >= end)
        return false;
    *out = cut(space->mappings.items[index], start, end);
    return true;
}

uint64_t space_writable_size(const struct space *space, uint64_t start, uint64_t size)
{
    uint64_t reached = start;
    for (const struct mapping *mapping; reached - start < size; reached = mapping->end) {
        mapping = space_find(space, reached);
        if (!mapping || !(mapping->access & ACCESS_WRITE))
            break;
    }
    return lesser(reached - start, size);
}

/* Makes a mapping start at `address`, if one spans it; returns the index of the first from there.
 */
static size_t split_at(struct space *space, uint64_t address)
{
    size_t index = first_ending_after(space, address);
    if (index == space->mappings.count || space->mappings.items[index].start >= address)
        return index;
    struct mapping upper = cut(space->mappings.items[index], address, UINT64_MAX);
    space->mappings.items[index].end = address;
    object_hold(upper.object);
    vector_insert(space->mappings, index + 1, upper);
    return index + 1;
}

static void join_with_previous(struct space *space, size_t index)
{
    if (index == 0 || index >= space->mappings.count)
        return;
    struct mapping *upper = &space->mappings.items[index], *lower = upper - 1;
    if (lower->end != upper->start || lower->access != upper->access ||
        lower->flags != upper->flags || lower->object != upper->object ||
        (lower->object && lower->offset + (lower->end - lower->start) != upper->offset))
        return;
    lower->end = upper->end;
    object_release(upper->object);
    vector_remove(space->mappings, index, 1);
}

/* Removes the range from the table, and returns the index of the gap. */
static size_t clear(struct space *space, uint64_t start, uint64_t end)
{
    size_t first = split_at(space, start), last = split_at(space, end);
    bool had_code = false;
    for (size_t i = first; i < last; i++) {
        had_code |= space->mappings.items[i].access & ACCESS_EXECUTE;
        object_release(space->mappings.items[i].object);
    }
    vector_remove(space->mappings, first, last - first);
    if (had_code)
        vector_push(space->code_changes, (struct code_change){start, end, CODE_NONE});
    return first;
}

static unsigned logged_access(const struct mapping *mapping)
{
    bool may_change =
        mapping->object && mapping->object->changes && mapping->access & ACCESS_EXECUTE;
    return mapping->access | (may_change ? ACCESS_VOLATILE : 0);
}

static void put(struct space *space, struct mapping mapping, bool fresh)
{
    object_hold(mapping.object);
    size_t index = clear(space, mapping.start, mapping.end);
    vector_insert(space->mappings, index, mapping);
    join_with_previous(space, index + 1);
    join_with_previous(space, index);
    enum code_kind kind = code_kind_of(logged_access(&mapping), fresh && mapping.object);
    if (kind != CODE_NONE)
        vector_push(space->code_changes, (struct code_change){mapping.start, mapping.end, kind});
}

static void note_writer(const struct mapping *mapping)
{
    if (mapping->object && mapping->access & ACCESS_SHARED && mapping->access & ACCESS_WRITE) {
        mapping->object->mapped_for_writing = true;
        spaces_distrust_code_of(mapping->object);
    }
}

#define RANGE_FIELDS(process, start, end)                                                          \
    NUMBER((process)->pid), NUMBER(start), NUMBER((end) - (start))

void space_map(struct process *process, struct mapping mapping)
{
    if (mapping.start >= mapping.end)
        return;
    if (mapping.object)
        object_store(mapping.object, mapping.offset,
                     mapping.offset + (mapping.end - mapping.start));
    note_writer(&mapping);
    LOG_RECORD(RECORD_MAP, RANGE_FIELDS(process, mapping.start, mapping.end),
               NUMBER(logged_access(&mapping)), NUMBER(mapping.object ? mapping.object->id : 0),
               NUMBER(mapping.offset));
    put(process->space, mapping, true);
}

void space_unmap(struct process *process, uint64_t start, uint64_t end)
{
    struct mapping first;
    if (!space_first_in(process->space, start, end, &first))
        return;
    LOG_RECORD(RECORD_UNMAP, RANGE_FIELDS(process, start, end));
    clear(process->space, start, end);
}

static void set_access(struct process *process, struct mapping piece)
{
    LOG_RECORD(RECORD_PROTECT, RANGE_FIELDS(process, piece.start, piece.end),
               NUMBER(logged_access(&piece)));
    put(process->space, piece, false);
}

void space_protect(struct process *process, uint64_t start, uint64_t end, unsigned protection)
{
    space_each (piece, process->space, start, end) {
        if ((piece.access & ACCESS_PROTECTION) == protection)
            continue;
        piece.access = (piece.access & ~ACCESS_PROTECTION) | protection;
        note_writer(&piece);
        set_access(process, piece);
    }
}

void space_discard(struct process *process, uint64_t start, uint64_t end)
{
    space_each (piece, process->space, start, end) {
        if (piece.access & ACCESS_SHARED)
            continue;
        LOG_RECORD(RECORD_DISCARD, RANGE_FIELDS(process, piece.start, piece.end));
        if (piece.access & ACCESS_EXECUTE)
            set_access(process, piece); /* drops its translations */
    }
}

void space_move(struct process *process, uint64_t start, uint64_t end, uint64_t new_start)
{
    space_each (piece, process->space, start, end) {
        struct mapping moved = piece;
        moved.start += new_start - start;
        moved.end += new_start - start;
        LOG_RECORD(RECORD_MOVE, RANGE_FIELDS(process, piece.start, piece.end),
                   NUMBER(logged_access(&piece)), NUMBER(moved.start));
        put(process->space, moved, false);
        clear(process->space, piece.start, piece.end);
    }
}

void space_set_flag(struct space *space, uint64_t start, uint64_t end, enum mapping_flag flag,
                    bool on)
{
    size_t first = split_at(space, start), last = split_at(space, end);
    for (size_t i = first; i < last; i++)
        space->mappings.items[i].flags = (space->mappings.items[i].flags & ~flag) | (on ? flag : 0);
}

void space_finish_fork(struct process *child)
{
    space_each (piece, child->space, 0, UINT64_MAX) {
        if (piece.flags & MAPPING_DONT_FORK)
            space_unmap(child, piece.start, piece.end);
        else if (piece.flags & MAPPING_WIPE_ON_FORK)
            space_discard(child, piece.start, piece.end);
    }
}

void space_extend_stack(struct process *process, uint64_t inside, uint64_t start)
{
    const struct space *space = process->space;
    const struct mapping *lowest = space_find(space, inside);
    if (!lowest || !(lowest->flags & MAPPING_STACK))
        return;
    const struct mapping *first = space->mappings.items;
    while (lowest > first && lowest[-1].flags & MAPPING_STACK && lowest[-1].end == lowest->start)
        lowest--;
    struct mapping growth = *lowest;
    growth.end = lowest->start;
    growth.start = greater(start, lowest > first ? lowest[-1].end : PAGE_BYTES);
    if (growth.end > space->runtime_base)
        growth.start = greater(growth.start, space->runtime_base + RUNTIME_SIZE);
    space_map(process, growth);
}

void spaces_distrust_code_of(struct object *object)
{
    if (object->changes)
        return;
    object->changes = true;
    for (size_t i = 0; i < tasks.count && object->holders; i++) {
        struct task *task = tasks.items[i];
        if (task_in_space(space_of(task)) != task)
            continue;
        space_each (piece, space_of(task), 0, UINT64_MAX)
            if (piece.object == object && piece.access & ACCESS_EXECUTE)
                set_access(task->process, piece);
    }
}
