#include "recorder/signals.h"

#include <sys/ucontext.h>
#include <unistd.h>

#include "recorder/log.h"
#include "recorder/proc.h"
#include "recorder/run.h"
#include "recorder/runtime.h"
#include "recorder/tracee.h"
#include "recorder/wait.h"

/* Sent only to get a task to the stop at which a signal can be injected; Linux never uses it. */
enum { CARRIER = SIGSTKFLT };

enum { USED_INFO_SIZE = 48 }; /* of a siginfo_t; the rest is padding */

static uint64_t fault_signals(void)
{
    return signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGFPE) | signal_bit(SIGILL) |
           signal_bit(SIGTRAP);
}

static bool is_fault(const siginfo_t *info)
{
    return signal_bit(info->si_signo) & fault_signals() && info->si_code > 0;
}

static bool is_stop_signal(int signal)
{
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static bool has_handler(const struct task *task, int signal)
{
    return proc_keyed_number(proc_path(task->tid, "status"), "\nSigCgt:", 16) & signal_bit(signal);
}

uint64_t signals_ignored(struct task *task)
{
    uint64_t *known = &task->process->ignored_signals;
    if (!*known) {
        uint64_t by_default =
            signal_bit(SIGCHLD) | signal_bit(SIGWINCH) | signal_bit(SIGURG) | signal_bit(SIGCONT);
        const char *path = proc_path(task->tid, "status");
        *known = proc_keyed_number(path, "\nSigIgn:", 16) |
                 (by_default & ~proc_keyed_number(path, "\nSigCgt:", 16));
    }
    return *known;
}

/* While one signal is held the rest are blocked, so that they stay in the kernel's queues. */
static void hold(struct task *task, const siginfo_t *info, bool first)
{
    if (!task->held_count) {
        task->program_mask = tracee_get_mask(task);
        tracee_set_mask(task, task->program_mask | ~fault_signals());
    }
    for (size_t i = 0; i < task->held_count && !first; i++)
        if (task->held[i].si_signo == info->si_signo)
            return;
    size_t place = first ? 0 : task->held_count;
    if (task->held_count == MAX_HELD_SIGNALS)
        fail("thread %d has too many signals waiting", task->tid);
    memmove(&task->held[place + 1], &task->held[place],
            (task->held_count++ - place) * sizeof *info);
    task->held[place] = *info;
}

static siginfo_t take_held(struct task *task, size_t index)
{
    siginfo_t info = task->held[index];
    memmove(&task->held[index], &task->held[index + 1], (--task->held_count - index) * sizeof info);
    return info;
}

void signals_log(struct task *task, const siginfo_t *info, bool fatal)
{
    LOG_RECORD(RECORD_SIGNAL, NUMBER(task->process->pid), NUMBER(task->tid), NUMBER(info->si_signo),
               NUMBER(fatal), NUMBER(task->registers.of[RIP]), NUMBER(is_fault(info)),
               NUMBER(is_fault(info) ? (uintptr_t)info->si_addr : 0), BYTES(info, USED_INFO_SIZE));
}

static void log_frame(struct task *task)
{
    enum { LEGACY_AREA_SIZE = 512, SOFTWARE_BYTES_OFFSET = 464, EXTENDED_MAGIC = 0x46505853 };
    struct {
        uint32_t magic, size;
    } software;
    uint64_t frame = task->registers.of[RSP], vector_state;
    tracee_must_read(task, frame + 8 + offsetof(ucontext_t, uc_mcontext.fpregs), &vector_state,
                     sizeof vector_state);
    tracee_must_read(task, vector_state + SOFTWARE_BYTES_OFFSET, &software, sizeof software);
    uint64_t end =
        vector_state + (software.magic == EXTENDED_MAGIC ? software.size : LEGACY_AREA_SIZE);
    log_memory(task, frame, end - frame);
    log_initial_vector_state(task);
}

/* A single step into a handler stops before its first instruction, and raises no signal. */
static void enter_handler(struct task *task, const siginfo_t *info)
{
    struct user_regs_struct registers;
    bool interrupted = task->phase == PHASE_INTERRUPTED;
    if (interrupted)
        call_complete(task);
    log_progress(task);
    signals_log(task, info, false);
    tracee_get_registers(task, &registers);
    registers_to_kernel(&task->registers, &registers);
    registers.orig_rax = interrupted ? task->call.number : -1;
    tracee_set_registers(task, &registers);

    tracee_resume(task, PTRACE_SINGLESTEP, info->si_signo);
    int status = wait_take(task);
    while (report_of(status) != REPORT_SIGNAL) {
        tracee_resume(task, PTRACE_SINGLESTEP, 0);
        status = wait_take(task);
    }
    tracee_get_registers(task, &registers);
    registers_from_kernel(&registers, &task->registers);
    log_registers(task, ALL_REGISTERS);
    tracee_aim_at_runtime(task, &registers);
    if (WSTOPSIG(status) == SIGTRAP) {
        log_frame(task);
    } else {
        /* The frame did not fit, and this is the SIGSEGV that says so. */
        task->has_status = true;
    }
}

/* At a signal-delivery stop, with the task ready or interrupted. */
static void deliver(struct task *task, const siginfo_t *info, bool blocked)
{
    if (!blocked && has_handler(task, info->si_signo)) {
        enter_handler(task, info);
        return;
    }
    /* The kernel kills, stops, ignores or queues again, with no code of the program's run. */
    task->passed = *info;
    if (task->phase == PHASE_INTERRUPTED) {
        tracee_resume(task, PTRACE_CONT, info->si_signo);
        wait_for(task);
    } else {
        log_progress(task);
        task->resume_signal = info->si_signo;
    }
}

static void pass_fault_to_runtime(struct task *task, const siginfo_t *info)
{
    const struct runtime_header *header = runtime_header();
    uint64_t base = space_of(task)->runtime_base;
    struct user_regs_struct registers;
    tracee_get_registers(task, &registers);
    if (info->si_signo == SIGTRAP && info->si_code == TRAP_TRACE)
        fail("process %d (%s) single-steps itself with the trap flag, which cannot be recorded",
             task->process->pid, task->process->name);
    if (info->si_signo == SIGILL && registers.rip - base < header->code_end)
        fail("the code cache in process %d (%s) failed a check at offset %#llx;\n"
             "the last fault was signal %d on %p, by the code at %#lx\n"
             "this is a bug in pinball, unless the program overwrote memory that is not its own",
             task->process->pid, task->process->name, registers.rip - base, task->fault.si_signo,
             task->fault.si_addr, task->faulting_code);
    task->fault = *info;
    task->faulting_code = registers.rip;
    tracee_must_write(task, base + header->faulting_code, &registers.rip, sizeof registers.rip);
    registers.rip = base + header->fault_entry;
    tracee_set_registers(task, &registers);
}

void signals_on_signal(struct task *task)
{
    siginfo_t info;
    tracee_get_siginfo(task, &info);
    /* A timer that is faster than the recording of its handler must not starve the program. */
    bool too_soon = task->just_returned &&
                    (info.si_code == SI_TIMER || info.si_code == SI_KERNEL) && !is_fault(&info);
    if (task->phase == PHASE_RUNNING && !too_soon && !task->held_count && run_has_not_started(task))
        task->phase = PHASE_READY;
    if (task->phase != PHASE_RUNNING) {
        deliver(task, &info, false);
        return;
    }
    if (is_fault(&info)) {
        pass_fault_to_runtime(task, &info);
    } else {
        hold(task, &info, false);
        run_ask_for_attention(task);
    }
    tracee_resume(task, PTRACE_CONT, 0);
    wait_for(task);
}

static void cancel_held_stops(struct task *task)
{
    for (size_t i = task->held_count; i-- > 0;) {
        if (!is_stop_signal(task->held[i].si_signo))
            continue;
        take_held(task, i);
        if (!task->held_count)
            tracee_set_mask(task, task->program_mask);
    }
}

void signals_on_job_control(struct task *task)
{
    bool stopping = is_stop_signal(WSTOPSIG(task->status));
    if (task->phase == PHASE_RUNNING && !task->held_count && run_has_not_started(task))
        task->phase = PHASE_READY;
    task->stopped_by_job_control = stopping && task->phase != PHASE_RUNNING;
    if (task->stopped_by_job_control) {
        tracee_resume(task, PTRACE_LISTEN, 0);
        return;
    }
    if (!stopping)
        cancel_held_stops(task); /* SIGCONT has come */
    if (task->phase != PHASE_READY) {
        tracee_resume(task, PTRACE_CONT, 0);
        wait_for(task);
    }
}

void signals_release_held(struct task *task)
{
    siginfo_t info;
    tracee_set_mask(task, ~signal_bit(CARRIER));
    syscall(__NR_tgkill, task->process->pid, task->tid, CARRIER);
    for (;;) {
        tracee_resume(task, PTRACE_CONT, task->resume_signal);
        task->resume_signal = 0;
        int status = wait_take(task);
        if (report_of(status) == REPORT_SIGNAL && WSTOPSIG(status) == CARRIER)
            break;
        if (report_of(status) == REPORT_SIGNAL) {
            tracee_get_siginfo(task, &info);
            hold(task, &info, false);
        } else if (!is_stop_signal(WSTOPSIG(status)) && is_stop_signal(task->held[0].si_signo)) {
            task->held[0].si_signo = 0; /* SIGCONT has overtaken it */
        }
    }
    info = take_held(task, 0);
    tracee_set_mask(task, task->program_mask);
    if (info.si_signo) {
        tracee_set_siginfo(task, &info);
        deliver(task, &info, task->program_mask & signal_bit(info.si_signo));
    }
    if (task->held_count)
        task->program_mask = tracee_get_mask(task);
}

void signals_raise_fault(struct task *task)
{
    siginfo_t *info = &task->fault;
    /* These name the instruction, and must not name its copy. */
    if (info->si_signo == SIGILL || info->si_signo == SIGFPE ||
        (info->si_signo == SIGTRAP && info->si_addr))
        info->si_addr = (void *)task->registers.of[RIP];
    hold(task, info, true);
    task->program_mask &= ~signal_bit(info->si_signo); /* as the kernel did when it raised it */
}

void signals_force(struct task *task, const siginfo_t *info, bool fatal)
{
    if (fatal || tracee_get_mask(task) & signal_bit(info->si_signo) ||
        !has_handler(task, info->si_signo)) {
        const uint64_t default_action[4] = {0}, place = CONTEXT_ADDRESS(space_of(task), log);
        const uint64_t arguments[6] = {info->si_signo, place, 0, sizeof(uint64_t)};
        tracee_must_write(task, place, default_action, sizeof default_action);
        runtime_remote_syscall(task, true, __NR_rt_sigaction, arguments);
    }
    hold(task, info, true);
    task->program_mask &= ~signal_bit(info->si_signo);
}

bool signals_provoke_fault(struct task *task)
{
    struct user_regs_struct registers;
    uint64_t mask = tracee_get_mask(task);
    tracee_resume(task, PTRACE_SYSCALL, 0);
    wait_take(task);
    tracee_set_mask(task, mask | ~fault_signals());
    tracee_get_registers(task, &registers);
    registers_to_kernel(&task->registers, &registers);
    registers.orig_rax = -1;
    tracee_set_registers(task, &registers);
    int deferred = 0;
    do {
        tracee_resume(task, PTRACE_SINGLESTEP, 0);
        enum report report = report_of(wait_take(task));
        if (report == REPORT_TRAP)
            return false;
        tracee_get_siginfo(task, &task->fault);
        if (report == REPORT_SIGNAL && !is_fault(&task->fault))
            deferred = task->fault.si_signo;
    } while (report_of(task->status) != REPORT_SIGNAL || !is_fault(&task->fault));
    if (task->fault.si_signo == SIGTRAP)
        return false;
    tracee_aim_at_runtime(task, &registers);
    tracee_set_mask(task, mask & ~signal_bit(task->fault.si_signo));
    if (deferred)
        syscall(__NR_tgkill, task->process->pid, task->tid, deferred);
    deliver(task, &task->fault, false);
    return true;
}
