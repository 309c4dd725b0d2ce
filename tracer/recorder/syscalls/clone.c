/* New threads, processes and programs. */
#include <linux/sched.h>

#include "recorder/chaos.h"
#include "recorder/death.h"
#include "recorder/log.h"
#include "recorder/syscalls/table.h"
#include "recorder/tracee.h"
#include "recorder/wait.h"

/* The start of the argument of clone3. */
struct clone_request {
    uint64_t flags, pidfd, child_tid, parent_tid;
};

static struct clone_request read_request(const struct task *task)
{
    const struct call *call = &task->call;
    struct clone_request request = {0};
    if (call->number == __NR_clone3)
        tracee_read(task, call->arguments[0], &request, sizeof request);
    else if (call->number == __NR_clone)
        request = (struct clone_request){call->arguments[0], call->arguments[2], call->arguments[3],
                                         call->arguments[2]};
    else if (call->number == __NR_vfork)
        request.flags = CLONE_VM | CLONE_VFORK;
    return request;
}

static void prepare_clone(struct task *task, struct call *call)
{
    if (!(read_request(task).flags & CLONE_UNTRACED))
        return;
    if (call->number == __NR_clone)
        call->kernel_arguments[0] &= ~(uint64_t)CLONE_UNTRACED;
    else
        call_answer(call, -ENOSYS);
}

static struct process *create_process(const struct task *parent, pid_t pid, bool shares_memory)
{
    struct space *space = shares_memory ? space_of(parent) : space_copy(space_of(parent));
    struct process *process = process_create(pid, space);
    space->users += shares_memory;
    process->dumpable = parent->process->dumpable;
    process->error_descriptors = parent->process->error_descriptors;
    memcpy(process->name, parent->process->name, sizeof process->name);
    LOG_RECORD(RECORD_PROCESS, NUMBER(pid), NUMBER(parent->process->pid), NUMBER(parent->tid),
               NUMBER(shares_memory));
    if (!shares_memory)
        space_finish_fork(process);
    return process;
}

static void log_word(const struct task *task, uint64_t address)
{
    log_memory(task, address, space_writable_size(space_of(task), address, sizeof(int)));
}

/* By its first stop the child has stored its id. It may also be killed before that. */
static void start_child(struct task *child, const struct clone_request *request)
{
    struct user_regs_struct registers;
    wait_claim(child);
    while (!child->has_status)
        wait_for_any();
    if (task_reports_its_end(child) || ptrace(PTRACE_GETREGS, child->tid, NULL, &registers))
        return;
    child->registers.of[RAX] = 0;
    child->registers.of[RSP] = registers.rsp;
    child->registers.of[FS_BASE] = registers.fs_base;
    log_registers(child, 1 << RAX | 1 << RSP | 1 << FS_BASE);
    if (request->flags & CLONE_CHILD_SETTID)
        log_word(child, request->child_tid);
    if (request->flags & CLONE_CHILD_CLEARTID)
        child->clear_tid_address = request->child_tid;
}

void clone_on_report(struct task *parent)
{
    struct clone_request request = read_request(parent);
    pid_t tid = tracee_event_message(parent);
    struct process *process = parent->process;
    if (request.flags & CLONE_THREAD)
        LOG_RECORD(RECORD_THREAD, NUMBER(process->pid), NUMBER(tid), NUMBER(parent->tid));
    else
        process = create_process(parent, tid, request.flags & CLONE_VM);
    struct task *child = task_create(tid, process);
    child->registers = parent->registers;
    child->filter = parent->filter;
    child->no_new_privileges = parent->no_new_privileges;
    start_child(child, &request);
    chaos_task_created(parent, child);

    if (request.flags & CLONE_PARENT_SETTID)
        log_word(parent, request.parent_tid);
    if (request.flags & CLONE_PIDFD)
        log_word(parent, request.pidfd);
    tracee_resume(parent, PTRACE_SYSCALL, 0);
    if (!(request.flags & CLONE_VFORK))
        wait_for(parent);
}

static void prepare_exec(struct task *task, struct call *call)
{
    death_find_words(task, &call->exit_words);
}

static void finish_set_tid_address(struct task *task, struct call *call)
{
    task->clear_tid_address = call->arguments[0];
}

const struct syscall clone_syscalls[] = {
    CALL(clone, .prepare = prepare_clone),
    CALL(clone3, .prepare = prepare_clone),
    CALL(fork, .blocking = NEVER_BLOCKS),
    CALL(vfork, .blocking = NEVER_BLOCKS),
    CALL(execve, .reaches = always, .prepare = prepare_exec),
    CALL(execveat, .reaches = always, .prepare = prepare_exec),
    CALL(exit, .blocking = NEVER_BLOCKS),
    CALL(exit_group, .blocking = NEVER_BLOCKS),
    CALL(set_tid_address, .finish = finish_set_tid_address),
    END_OF_ROWS,
};
