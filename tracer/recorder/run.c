#include "recorder/run.h"

#include <stdio.h>

#include "recorder/chaos.h"
#include "recorder/clearance.h"
#include "recorder/log.h"
#include "recorder/runtime.h"
#include "recorder/signals.h"
#include "recorder/tracee.h"

/* A long computation is logged this often, so that a replay is checked along the way. */
enum { PROGRESS_INTERVAL = 1 << 27 };

void run_resume(struct task *task, bool has_rivals)
{
    struct space *space = space_of(task);
    if (space->code_changes.count > MAX_CODE_CHANGES)
        fail("process %d changed too many executable mappings at once", task->process->pid);
    struct mailbox mailbox = {.guest = task->registers,
                              .instructions = task->unlogged,
                              .limit = task->unlogged + greater(task->slice, 1),
                              .aim = task->aim,
                              .code_change_count = space->code_changes.count,
                              .unread = true,
                              .yield_at_spin = has_rivals};
    clearance_fill(task, &mailbox.clearance);
    tracee_must_write(task, CONTEXT_ADDRESS(space, code_changes), space->code_changes.items,
                      space->code_changes.count * sizeof(struct code_change));
    tracee_must_write(task, CONTEXT_ADDRESS(space, mailbox), &mailbox, sizeof mailbox);
    tracee_resume(task, PTRACE_CONT, task->resume_signal);
    task->resume_signal = 0;
    task->phase = PHASE_RUNNING;
    task->resumed_at = nanoseconds_now();
}

bool run_has_not_started(struct task *task)
{
    struct user_regs_struct registers;
    bool unread;
    tracee_get_registers(task, &registers);
    tracee_must_read(task, CONTEXT_ADDRESS(space_of(task), mailbox.unread), &unread, sizeof unread);
    return unread && registers.rip == runtime_resume_address(space_of(task));
}

void run_ask_for_attention(struct task *task)
{
    const bool attention = true;
    tracee_must_write(task, CONTEXT_ADDRESS(space_of(task), mailbox.attention), &attention,
                      sizeof attention);
}

void run_hurry(struct task *task)
{
    const bool attention = true;
    tracee_write(task, CONTEXT_ADDRESS(space_of(task), mailbox.attention), &attention,
                 sizeof attention);
}

static bool drain(struct task *task, struct mailbox *mailbox)
{
    static uint8_t steps[LOG_SIZE];
    struct space *space = space_of(task);
    if (!tracee_read_value(task, CONTEXT_ADDRESS(space, mailbox), mailbox) ||
        mailbox->logged.size > LOG_SIZE ||
        tracee_read(task, CONTEXT_ADDRESS(space, log), steps, mailbox->logged.size) !=
            mailbox->logged.size)
        return false;
    if (mailbox->logged.size)
        log_packed_steps(task, steps, mailbox->logged.size, mailbox->logged.instructions);
    task->slice -= lesser(task->slice, mailbox->instructions - task->unlogged);
    task->aim.targets = lesser(task->aim.targets, mailbox->aim.targets);
    task->aim.reach = lesser(task->aim.reach, mailbox->aim.reach);
    task->unlogged =
        mailbox->instructions - lesser(mailbox->instructions, mailbox->logged.instructions);
    return true;
}

void run_salvage(struct task *task)
{
    struct mailbox mailbox;
    if (!drain(task, &mailbox) || !mailbox.unread)
        task->process->lost_track = true;
    log_progress(task);
}

static _Noreturn void fail_on_instruction(struct task *task, size_t length, const char *problem)
{
    uint8_t bytes[X86_MAX_LENGTH];
    char text[3 * X86_MAX_LENGTH + 1] = "";
    length = tracee_force_read(task, task->registers.of[RIP], bytes, lesser(length, sizeof bytes));
    for (size_t i = 0; i < length; i++)
        snprintf(text + 3 * i, sizeof text - 3 * i, " %02x", bytes[i]);
    log_progress(task);
    fail("process %d (%s) runs an instruction that cannot be recorded, at %#lx:%s\n%s",
         task->process->pid, task->process->name, task->registers.of[RIP], text, problem);
}

static void on_yield(struct task *task, const struct mailbox *mailbox)
{
    if (!task->held_count) {
        task->slice = 0;
        chaos_turn_ended(task, mailbox->stop);
    }
    if (task->unlogged >= PROGRESS_INTERVAL)
        log_progress(task);
}

static void on_syscall(struct task *task, const struct mailbox *mailbox)
{
    if (task->held_count && !mailbox->rejection) {
        tracee_skip_syscall(task); /* the signal came first */
        return;
    }
    if (!mailbox->rejection && chaos_comes_before_call(task)) {
        tracee_skip_syscall(task);
        task->slice = 0;
        return;
    }
    call_enter(task, mailbox->length);
    if (mailbox->rejection) {
        call_answer(&task->call, mailbox->rejection);
        call_complete(task);
    }
}

/* A replay's stack does not grow, so it must be told where this one could not. */
static void mark_end_of_stack(struct task *task)
{
    uint64_t address = (uintptr_t)task->fault.si_addr, start = page_down(address);
    if (task->fault.si_signo != SIGSEGV || task->fault.si_code != SEGV_MAPERR)
        return;
    const struct mapping *mapping = space_find(space_of(task), address);
    if (mapping && mapping->flags & MAPPING_STACK)
        space_unmap(task->process, mapping->start, start + PAGE_BYTES);
}

/* An instruction that faults without any effect need not fault again in the replay. */
static void on_fault(struct task *task, const struct mailbox *mailbox)
{
    if (mailbox->midway)
        mark_end_of_stack(task);
    if (task->fault.si_signo == SIGTRAP || (mailbox->midway && task->fault.si_signo != SIGILL))
        log_run(task, STOP_FAULT);
    signals_raise_fault(task);
}

static void on_unrunnable(struct task *task, const struct mailbox *mailbox)
{
    const uint64_t vsyscall_page = 0xffffffffff600000;
    if (page_down(task->registers.of[RIP]) == vsyscall_page)
        fail_on_instruction(task, 0,
                            "it calls the legacy vsyscall page; link it with a newer C library");
    /* A call to a bad address has pushed by now, which the replay will not do. */
    uint64_t pushed = task->registers.of[RSP] - sizeof(uint64_t);
    log_progress(task);
    if (mailbox->midway)
        log_memory(task, pushed, space_writable_size(space_of(task), pushed, sizeof(uint64_t)));
    if (!task->held_count && !signals_provoke_fault(task))
        fail_on_instruction(task, X86_MAX_LENGTH,
                            "this version of pinball does not know it, or where it came from");
}

static void on_unsupported(struct task *task, const struct mailbox *mailbox)
{
    fail_on_instruction(task, mailbox->length,
                        "32-bit system calls, far jumps, TSX, xsavec and sgdt are not supported");
}

static void (*const reactions[])(struct task *, const struct mailbox *) = {
    [STOP_COUNT] = on_yield,
    [STOP_PAUSE] = on_yield,
    [STOP_PROBE] = on_yield,
    [STOP_SYSCALL] = on_syscall,
    [STOP_FAULT] = on_fault,
    [STOP_UNRUNNABLE] = on_unrunnable,
    [STOP_UNSUPPORTED] = on_unsupported,
};

void run_on_trap(struct task *task)
{
    struct mailbox mailbox;
    if (!drain(task, &mailbox)) {
        tracee_must_read(task, CONTEXT_ADDRESS(space_of(task), mailbox), &mailbox, sizeof mailbox);
        mailbox.stop = STOP_INPUT;
    }
    if (mailbox.stop >= COUNT_OF(reactions) || !reactions[mailbox.stop])
        fail("process %d (%s) has overwritten the recorder's data", task->process->pid,
             task->process->name);
    memcpy(&task->registers, &mailbox.guest, (RFLAGS + 1) * sizeof(uint64_t));
    space_of(task)->code_changes.count = 0;
    task->phase = PHASE_READY;
    task->just_returned = false;
    reactions[mailbox.stop](task, &mailbox);
}
