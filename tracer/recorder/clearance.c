#include "recorder/clearance.h"

#include "recorder/chaos.h"
#include "recorder/sinks.h"
#include "recorder/syscalls/table.h"

/* How far beyond a buffer it is worth looking for more memory that can be written. */
enum { REACH = 1 << 20 };

bool clearance_allows_buffering = true;

static bool has_leases;

void clearance_note_lease(void)
{
    has_leases = true;
}

/* Any page of a file may lie past its end, but for those of a program's own data. */
static bool is_solid(const struct mapping *mapping)
{
    const struct object *object = mapping ? mapping->object : NULL;
    return mapping && mapping->access & ACCESS_WRITE &&
           (!object ||
            (object->is_image && !object->changes && !(mapping->access & ACCESS_SHARED) &&
             mapping->offset + (mapping->end - mapping->start) <= page_up(object->size)));
}

static struct range writable_around(const struct task *task, uint64_t address)
{
    const struct space *space = space_of(task);
    const struct mapping *mapping = address ? space_find(space, address) : NULL;
    if (!is_solid(mapping))
        return (struct range){0, 0};
    struct range range = {mapping->start, mapping->end};
    /* Below the stack pointer, the stack may be unable to grow. */
    if (mapping->flags & MAPPING_STACK)
        range.start = greater(range.start, lesser(page_down(address), range.end));
    while (range.end - address < REACH && is_solid(mapping = space_find(space, range.end)))
        range.end = mapping->end;
    return range;
}

void clearance_fill(const struct task *task, struct clearance *out)
{
    if (!clearance_allows_buffering || task->filter)
        return;
    out->last_gate = chaos_is_on ? GATE_OPEN : GATE_COUNT;
    out->has_leases = has_leases;
    for (size_t i = 0; i < KNOWN_RANGES; i++) {
        struct range range = writable_around(task, task->recent_buffers[i]);
        out->writable[i].start = range.start;
        out->writable[i].end = range.end;
    }
    sinks_describe(out);
    vector_each (object, objects)
        clearance_watch(out, (*object)->inode);
}

void clearance_learn(struct task *task)
{
    struct output output = syscall_buffered_output(task->call.row);
    if (output.sizing <= SIZE_FIXED)
        return;
    uint64_t address = task->call.arguments[output.argument], *recent = task->recent_buffers;
    const struct mapping *mapping = space_find(space_of(task), address);
    size_t at = 0;
    while (at + 1 < KNOWN_RANGES && space_find(space_of(task), recent[at]) != mapping)
        at++;
    if (mapping && mapping->flags & MAPPING_STACK &&
        space_find(space_of(task), recent[at]) == mapping)
        address = lesser(address, recent[at]);
    memmove(recent + 1, recent, at * sizeof *recent);
    recent[0] = address;
}
