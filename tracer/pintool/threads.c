#include "pintool/threads.h"

#include <sched.h>
#include <sys/syscall.h>

#include "pintool/buffers.h"
#include "pintool/callbacks.h"
#include "pintool/calls.h"
#include "pintool/moment.h"

uint64_t process_id;

static VECTOR(struct thread *) threads;
static size_t started;

void threads_add(uint64_t tid, uint64_t creator)
{
    struct thread *thread = allocate(sizeof *thread);
    thread->tid = tid;
    thread->creator = creator;
    vector_push(threads, thread);
}

static void select_thread(struct thread *thread)
{
    now.thread = thread;
    now.thread_number = thread ? thread->number : 0;
}

bool threads_select(uint64_t tid)
{
    if (now.thread && now.thread->tid == tid)
        return true;
    select_thread(NULL);
    for (size_t i = 0; i < threads.count && !now.thread; i++)
        if (threads.items[i]->tid == tid)
            select_thread(threads.items[i]);
    return now.thread;
}

static void start(struct thread *thread)
{
    thread->has_started = true;
    thread->number = now.thread_number = started++;
    if (!thread->number)
        callbacks_call(PINBALL_ON_APPLICATION_START, NULL, 0);
    CALL_BACK(PINBALL_ON_THREAD_START, thread->number, present_context(), 0);
}

void threads_resume(uint64_t pc)
{
    struct thread *thread = now.thread;
    if (!thread->has_started)
        start(thread);
    if (thread->change.is_due) {
        thread->change.is_due = false;
        CALL_BACK(PINBALL_ON_CONTEXT_CHANGE, thread->number, thread->change.reason,
                  (uintptr_t)&thread->change.from, present_context(), thread->change.signal);
    }
    struct ins *syscall = thread->syscall;
    if (syscall && pc == syscall->pc + syscall->length)
        calls_make_after_syscall(syscall);
    thread->syscall = NULL;
}

static void note_change(struct thread *thread, enum CONTEXT_CHANGE_REASON reason, uint64_t signal)
{
    /* One signal can follow another before its handler has run an instruction. */
    if (thread->change.is_due)
        CALL_BACK(PINBALL_ON_CONTEXT_CHANGE, thread->number, thread->change.reason,
                  (uintptr_t)&thread->change.from, present_context(), thread->change.signal);
    thread->change.is_due = callbacks_exist(PINBALL_ON_CONTEXT_CHANGE);
    thread->change.reason = reason;
    thread->change.signal = signal;
    pinball_PIN_SaveContext(present_context(), (uintptr_t)&thread->change.from);
}

void threads_interrupt(uint64_t signal, bool is_fatal)
{
    struct thread *thread = now.thread;
    threads_resume(now.still.of[RIP]);
    if (is_fatal) {
        CALL_BACK(PINBALL_ON_CONTEXT_CHANGE, thread->number, CONTEXT_CHANGE_REASON_FATALSIGNAL,
                  present_context(), 0, signal);
        return;
    }
    thread->ahead = NULL;
    note_change(thread, CONTEXT_CHANGE_REASON_SIGNAL, signal);
}

static bool makes_process(uint32_t number, uint64_t first_argument)
{
    if (number == SYS_clone3)
        return !(moment_read_word(first_argument) & CLONE_THREAD);
    return number == SYS_fork || number == SYS_vfork ||
           (number == SYS_clone && !(first_argument & CLONE_THREAD));
}

void threads_enter_syscall(void)
{
    struct thread *thread = now.thread;
    uint32_t number = context_syscall_number = now.still.of[RAX];
    CALL_BACK(PINBALL_ON_SYSCALL_ENTRY, thread->number, present_context(),
              SYSCALL_STANDARD_IA32E_LINUX);
    thread->is_forking = makes_process(number, now.still.of[RDI]);
    if (thread->is_forking)
        CALL_BACK(PINBALL_ON_BEFORE_FORK, thread->number, present_context());
    if (number == SYS_rt_sigreturn)
        note_change(thread, CONTEXT_CHANGE_REASON_SIGRETURN, 0);
}

void threads_leave_syscall(uint64_t number)
{
    struct thread *thread = now.thread;
    context_syscall_number = number;
    if (thread->is_forking)
        CALL_BACK(PINBALL_ON_FORK_IN_PARENT, thread->number, present_context());
    if (number != SYS_rt_sigreturn)
        CALL_BACK(PINBALL_ON_SYSCALL_EXIT, thread->number, present_context(),
                  SYSCALL_STANDARD_IA32E_LINUX);
}

static void end(struct thread *thread, pinball_word context, uint64_t code)
{
    vector_drop(threads, thread);
    select_thread(thread);
    if (thread->has_started) {
        buffers_flush(context);
        CALL_BACK(PINBALL_ON_THREAD_FINI, thread->number, context, code);
        /* What ends the process runs in its last thread. */
        now.thread_number = thread->number;
    }
    now.thread = NULL;
    free(thread);
}

void threads_end(uint64_t code)
{
    end(now.thread, present_context(), code);
}

void threads_end_all(uint64_t code)
{
    if (now.thread)
        threads_end(code);
    while (threads.count)
        end(threads.items[0], (uintptr_t)&(struct context){.kind = CONTEXT_UNKNOWN}, code);
}

void threads_leave_traces(void)
{
    for (size_t i = 0; i < threads.count; i++) {
        struct thread *thread = threads.items[i];
        thread->ahead = thread->syscall = NULL;
    }
}

static bool is_in(const struct ins *ins, const struct trace *trace)
{
    return ins && ins->trace == trace;
}

bool threads_are_in(const struct trace *trace)
{
    for (size_t i = 0; i < threads.count; i++)
        if (is_in(threads.items[i]->ahead, trace) || is_in(threads.items[i]->syscall, trace))
            return true;
    return false;
}

pinball_word pinball_PIN_ThreadId(void)
{
    return now.thread_number;
}

pinball_word pinball_PIN_GetPid(void)
{
    return process_id;
}

pinball_word pinball_PIN_GetTid(void)
{
    return now.thread ? now.thread->tid : process_id;
}

pinball_word pinball_PIN_GetParentTid(void)
{
    return now.thread && now.thread->number ? now.thread->creator : 0;
}
