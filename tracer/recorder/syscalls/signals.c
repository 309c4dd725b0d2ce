#include <sys/ucontext.h>

#include "recorder/log.h"
#include "recorder/runtime.h"
#include "recorder/syscalls/table.h"
#include "recorder/tracee.h"

/* As the kernel has them, which is not as the C library does. */
typedef uint64_t kernel_sigset, kernel_sigaction[4];

static void finish_sigreturn(struct task *task, struct call *call)
{
    struct user_regs_struct registers;
    uint64_t own_rip = task->registers.of[RIP];
    (void)call;
    tracee_get_registers(task, &registers);
    if (registers.cs != CODE_SEGMENT_64)
        fail("process %d (%s) leaves 64-bit mode, which cannot be recorded", task->process->pid,
             task->process->name);
    registers_from_kernel(&registers, &task->registers);
    /* The frame was bad, and SIGSEGV is on its way. */
    if (registers.rip == runtime_resume_address(space_of(task)))
        task->registers.of[RIP] = task->registers.of[RCX] = own_rip;
    log_registers(task, ALL_REGISTERS);
    log_vector_state(task);
    tracee_aim_at_runtime(task, &registers);
    task->just_returned = true;
}

static void finish_sigaction(struct task *task, struct call *call)
{
    if (call->arguments[1])
        task->process->ignored_signals = 0;
}

/* The target must not be running when it is killed. */
#define SENDS(call) CALL(call, .blocking = NEVER_BLOCKS)

const struct syscall signal_syscalls[] = {
    CALL(rt_sigaction, .writes = {FIXED(2, kernel_sigaction)}, .finish = finish_sigaction),
    CALL(rt_sigprocmask, .writes = {FIXED(2, kernel_sigset)}),
    CALL(rt_sigpending, .writes = {ARRAY(0, 1, char)}),
    CALL(sigaltstack, .writes = {FIXED(1, stack_t)}),
    CALL(rt_sigreturn, .finish = finish_sigreturn),
    CALL(rt_sigtimedwait, .blocking = MAY_BLOCK, .writes = {FIXED(1, siginfo_t)},
         .timeout = {TIMEOUT_TIMESPEC, 2}),
    PLAIN(rt_sigsuspend),
    PLAIN(pause),
    PLAIN(signalfd),
    PLAIN(signalfd4),
    SENDS(kill),
    SENDS(tkill),
    SENDS(tgkill),
    SENDS(rt_sigqueueinfo),
    SENDS(rt_tgsigqueueinfo),
    SENDS(pidfd_send_signal),
    PLAIN(restart_syscall),
    END_OF_ROWS,
};
