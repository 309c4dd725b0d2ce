#include "recorder/groups.h"

static bool maps(const struct space *space, const struct object *object)
{
    vector_each (mapping, space->mappings)
        if (mapping->object == object)
            return true;
    return false;
}

static bool can_store_into(const struct space *writer, const struct space *reader)
{
    vector_each (mapping, writer->mappings)
        if (mapping->access & ACCESS_SHARED && mapping->access & ACCESS_WRITE &&
            maps(reader, mapping->object))
            return true;
    return false;
}

bool groups_overlap(const struct space *one, const struct space *other)
{
    return one == other || can_store_into(one, other) || can_store_into(other, one);
}

bool groups_is_busy(const struct task *task)
{
    vector_each (other, tasks)
        if (*other != task && (*other)->phase == PHASE_RUNNING &&
            groups_overlap(space_of(task), space_of(*other)))
            return true;
    return false;
}

bool groups_any_running(const struct task *but)
{
    vector_each (task, tasks)
        if (*task != but && (*task)->phase == PHASE_RUNNING)
            return true;
    return false;
}

/* It does not look for who maps a shared object, for that takes long among many processes. */
bool groups_is_alone(const struct task *task)
{
    const struct space *space = space_of(task);
    vector_each (other, tasks)
        if (*other != task && space_of(*other) == space)
            return false;
    vector_each (mapping, space->mappings)
        if (mapping->object && mapping->object->mapped_for_writing)
            return false;
    return true;
}

void groups_require_stillness(const struct object *object)
{
    vector_each (task, tasks)
        if ((*task)->phase == PHASE_RUNNING && task_is_alive(*task) &&
            maps(space_of(*task), object))
            fail("%s changed while process %d, which maps it, was running\n"
                 "this is a bug in pinball; record with --slice 4M, which runs one process at a "
                 "time",
                 object->name, (*task)->process->pid);
}
