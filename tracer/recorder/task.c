#include "recorder/task.h"

#include <unistd.h>

task_vector tasks;

struct process *process_create(pid_t pid, struct space *space)
{
    struct process *process = allocate(sizeof *process);
    *process = (struct process){
        .pid = pid, .space = space, .dumpable = true, .error_descriptors = 1 << STDERR_FILENO};
    return process;
}

struct task *task_create(pid_t tid, struct process *process)
{
    struct task *task = allocate(sizeof *task);
    task->tid = tid;
    task->process = process;
    vector_push(tasks, task);
    return task;
}

void task_destroy(struct task *task)
{
    vector_drop(tasks, task);
    call_deinit(&task->call);
    free(task);
}

struct task *task_find(pid_t tid)
{
    vector_each (task, tasks)
        if ((*task)->tid == tid && !(*task)->dead)
            return *task;
    return NULL;
}

struct task *task_in_space(const struct space *space)
{
    vector_each (task, tasks)
        if (space_of(*task) == space && task_is_alive(*task))
            return *task;
    return NULL;
}
