#include "recorder/call.h"

#include <sys/socket.h>
#include <unistd.h>

#include "recorder/buffers.h"
#include "recorder/clearance.h"
#include "recorder/filter.h"
#include "recorder/log.h"
#include "recorder/proc.h"
#include "recorder/runtime.h"
#include "recorder/scheduler.h"
#include "recorder/signals.h"
#include "recorder/sinks.h"
#include "recorder/stalemate.h"
#include "recorder/syscalls/table.h"
#include "recorder/tracee.h"
#include "recorder/wait.h"

/* Results that the kernel turns into a restart or into EINTR before the program sees them. */
enum { ERESTARTSYS = 512, ERESTART_RESTARTBLOCK = 516 };

enum { BILLION = 1000000000, MILLION = 1000000 };

void call_enter(struct task *task, unsigned length)
{
    struct call *call = &task->call;
    registers_retire(&task->registers, STOP_SYSCALL, length);
    task->unlogged++;
    task->phase = PHASE_ENTRY;
    log_run(task, STOP_SYSCALL);

    *call = (struct call){.number = task->registers.of[RAX],
                          .active = true,
                          .buffers = call->buffers,
                          .snapshots = call->snapshots,
                          .exit_words = call->exit_words};
    call->buffers.count = call->snapshots.count = call->exit_words.count = 0;
    call->row = syscall_row(call->number);
    for (size_t i = 0; i < 6; i++)
        call->arguments[i] = call->kernel_arguments[i] =
            task->registers.of[syscall_argument_registers[i]];
    call->may_block = syscall_may_block(call->row);
    sinks_classify(task);
    clearance_learn(task);
    stalemate_note_call(task);
}

bool call_can_begin(const struct task *task)
{
    return !sinks_must_wait(task);
}

bool call_reaches_others(const struct task *task)
{
    const struct call *call = &task->call;
    if (call->sink.memory_of ||
        (call->sink.inode && object_find(call->sink.device, call->sink.inode)))
        return true;
    return task->phase == PHASE_ENTRY ? call->row->reaches && call->row->reaches(task, call)
                                      : call->reached;
}

static void prepare(struct task *task)
{
    struct call *call = &task->call;
    const struct syscall *row = call->row;
    filter_check(task);
    if (call->answered)
        return;
    if (row->support == UNSUPPORTED)
        fail("process %d (%s) calls %s, which cannot be recorded: %s", task->process->pid,
             task->process->name, row->name, row->reason);
    if (row->support == REFUSED) {
        if (!row->name)
            warn("system call %d is unknown to this version of pinball, and fails with ENOSYS",
                 call->number);
        call_answer(call, -(row->refusal ? row->refusal : ENOSYS));
        return;
    }
    buffers_add_from_row(task);
    sinks_prepare(task);
    if (row->prepare && !call->answered)
        row->prepare(task, call);
}

static void set_kernel_arguments(struct task *task)
{
    struct user_regs_struct registers;
    tracee_get_registers(task, &registers);
    arguments_to_kernel(task->call.kernel_arguments, &registers);
    tracee_set_registers(task, &registers);
}

/* A transfer that an ignored signal cuts short cannot be restarted, so keep such signals away. */
static void shield(struct task *task)
{
    struct call *call = &task->call;
    call->mask = tracee_get_mask(task);
    tracee_set_mask(task, call->mask | signals_ignored(task));
    call->shielded = true;
}

static void let_kernel_run(struct task *task)
{
    const struct call *call = &task->call;
    if (call->may_block && (call->row->sink.data != NO_SINK || call->waits_for_all))
        shield(task);
    if (memcmp(call->arguments, call->kernel_arguments, sizeof call->arguments) != 0)
        set_kernel_arguments(task);
    tracee_resume(task, PTRACE_SYSCALL, 0);
    task->phase = PHASE_CALL;
    if (!call->may_block || tasks.count == 1)
        wait_for(task);
    else if (call->settles || scheduler_has_other_work(task))
        wait_until_asleep(task, call->settles);
    if (task->has_status)
        return;
    if (call->futex_word)
        log_memory(task, call->futex_word, sizeof(uint32_t));
    sinks_note_sleep(task);
}

void call_begin(struct task *task)
{
    struct call *call = &task->call;
    call->reached = call_reaches_others(task);
    prepare(task);
    if (call->answered) {
        tracee_skip_syscall(task);
        call_complete(task);
        return;
    }
    buffers_begin(task, call->may_block && tasks.count > 1);
    if (call->row->blocking == MAY_BLOCK)
        call->started = nanoseconds_now();
    let_kernel_run(task);
}

static bool was_interrupted(const struct call *call)
{
    if (call->number == __NR_rt_sigreturn)
        return false; /* its result is the rax of the interrupted code */
    if (call->result == -EINTR)
        return call->row->blocking == MAY_BLOCK;
    return call->result <= -ERESTARTSYS && call->result >= -ERESTART_RESTARTBLOCK;
}

/*
 * A traced thread is woken even by signals that it ignores. So an interrupted call is always set to
 * restart, and it ends only if a handler turns out to run (signals.c).
 */
void call_on_exit(struct task *task)
{
    struct call *call = &task->call;
    struct user_regs_struct registers;
    tracee_get_registers(task, &registers);
    call->result = registers.rax;
    if (call->shielded)
        tracee_set_mask(task, call->mask);
    call->shielded = false;
    if (!was_interrupted(call)) {
        call_complete(task);
        return;
    }
    registers.rip -= SYSCALL_LENGTH;
    registers.rax =
        call->result == -ERESTART_RESTARTBLOCK ? __NR_restart_syscall : registers.orig_rax;
    registers.orig_rax = -1;
    tracee_set_registers(task, &registers);
    task->phase = PHASE_INTERRUPTED;
    tracee_resume(task, PTRACE_CONT, 0);
    wait_for(task);
}

static bool socket_timed_out(const struct task *task, uint64_t elapsed)
{
    const struct call *call = &task->call;
    struct timeval limit = {0};
    socklen_t size = sizeof limit;
    bool sends = call->row->sink.data != NO_SINK || call->number == __NR_connect;
    int socket = proc_borrow_descriptor(task->process->pid, call->arguments[0]);
    if (socket < 0)
        return false;
    getsockopt(socket, SOL_SOCKET, sends ? SO_SNDTIMEO : SO_RCVTIMEO, &limit, &size);
    close(socket);
    uint64_t allowed = limit.tv_sec * (uint64_t)BILLION + limit.tv_usec * 1000ULL;
    return allowed && elapsed >= allowed;
}

/* The kernel gives EINTR, and not a restart, when it could not make the time-out come out right. */
static void shorten_timeout(struct task *task)
{
    struct call *call = &task->call;
    uint64_t elapsed = nanoseconds_now() - call->started;
    unsigned argument = call->row->timeout.argument;
    struct timespec limit;
    if (call->row->timeout.kind == TIMEOUT_MILLISECONDS && (int)call->arguments[argument] > 0) {
        uint64_t whole = (int)call->arguments[argument];
        call->kernel_arguments[argument] = whole - lesser(whole, elapsed / MILLION);
    } else if (call->row->timeout.kind == TIMEOUT_TIMESPEC &&
               tracee_read_value(task, call->arguments[argument], &limit) &&
               limit.tv_sec < BILLION) {
        uint64_t whole = limit.tv_sec * (uint64_t)BILLION + limit.tv_nsec;
        uint64_t left = whole - lesser(whole, elapsed);
        limit = (struct timespec){left / BILLION, left % BILLION};
        /* The runtime's log is free until another thread runs. */
        call->kernel_arguments[argument] = CONTEXT_ADDRESS(space_of(task), log);
        tracee_must_write(task, call->kernel_arguments[argument], &limit, sizeof limit);
        call->settles = true;
    } else if (call->row->timeout.kind == TIMEOUT_OF_SOCKET && socket_timed_out(task, elapsed)) {
        call->result = call->number == __NR_connect ? -EINPROGRESS : -EAGAIN;
    }
}

void call_on_restart(struct task *task)
{
    struct call *call = &task->call;
    if (call->result == -EINTR)
        shorten_timeout(task);
    if (was_interrupted(call)) {
        let_kernel_run(task);
    } else {
        tracee_skip_syscall(task);
        call_complete(task);
    }
}

void call_complete(struct task *task)
{
    struct call *call = &task->call;
    if (!call->answered) {
        if (call->unknown && !call_failed(call))
            syscall_fail_on_unknown_request(task);
        buffers_finish(task);
        sinks_finish(task);
        if (call->row->finish)
            call->row->finish(task, call);
    }
    task->registers.of[RAX] = call->result;
    log_result(task, (uint32_t)call->number, call->result);
    call_abandon(task);
    task->phase = PHASE_READY;
}

void call_abandon(struct task *task)
{
    task->call.active = false;
    buffers_release_scratch(task);
}

void call_deinit(struct call *call)
{
    free(call->buffers.items);
    free(call->snapshots.items);
    free(call->exit_words.items);
}
