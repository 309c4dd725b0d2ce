/* The identity, limits and settings of processes. */
#include <asm/prctl.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/times.h>
#include <sys/uio.h>

#include "recorder/buffers.h"
#include "recorder/exec.h"
#include "recorder/filter.h"
#include "recorder/job.h"
#include "recorder/log.h"
#include "recorder/sinks.h"
#include "recorder/syscalls/table.h"
#include "recorder/tracee.h"

enum {
    PRCTL_SET_IO_FLUSHER = 57,
    PRCTL_GET_IO_FLUSHER,
    PRCTL_SYSCALL_DISPATCH,
    PRCTL_SET_MDWE = 65,
    PRCTL_GET_MDWE,
    PRCTL_SET_MEMORY_MERGE,
    PRCTL_GET_MEMORY_MERGE,
    PRCTL_TIMER_RESTORE_IDS = 77,
    PRCTL_FUTEX_HASH,
    PRCTL_GET_AUXV = 0x41555856,
    PRCTL_SET_VMA = 0x53564d41,
};

static const struct request prctls[] = {
    WRITES(PR_GET_PDEATHSIG, int),
    SETS(PR_SET_PDEATHSIG),
    WRITES(PR_GET_NAME, char[16]),
    SETS(PR_SET_NAME),
    WRITES(PR_GET_TSC, int),
    SETS(PR_SET_TSC),
    WRITES(PR_GET_CHILD_SUBREAPER, int),
    SETS(PR_SET_CHILD_SUBREAPER),
    WRITES(PR_GET_TID_ADDRESS, void *),
    SETS(PR_GET_KEEPCAPS),
    SETS(PR_SET_KEEPCAPS),
    SETS(PR_GET_TIMING),
    SETS(PR_SET_TIMING),
    SETS(PR_CAPBSET_READ),
    SETS(PR_CAPBSET_DROP),
    SETS(PR_GET_SECUREBITS),
    SETS(PR_SET_SECUREBITS),
    SETS(PR_GET_TIMERSLACK),
    SETS(PR_SET_TIMERSLACK),
    SETS(PR_TASK_PERF_EVENTS_DISABLE),
    SETS(PR_TASK_PERF_EVENTS_ENABLE),
    SETS(PR_MCE_KILL),
    SETS(PR_MCE_KILL_GET),
    SETS(PR_SET_PTRACER),
    SETS(PR_GET_THP_DISABLE),
    SETS(PR_SET_THP_DISABLE),
    SETS(PR_CAP_AMBIENT),
    SETS(PR_GET_SPECULATION_CTRL),
    SETS(PR_SET_SPECULATION_CTRL),
    SETS(PRCTL_GET_IO_FLUSHER),
    SETS(PRCTL_SET_IO_FLUSHER),
    SETS(PRCTL_GET_MDWE),
    SETS(PRCTL_GET_MEMORY_MERGE),
    SETS(PRCTL_SET_MEMORY_MERGE),
    SETS(PRCTL_TIMER_RESTORE_IDS),
    SETS(PRCTL_FUTEX_HASH),
    SETS(PRCTL_SET_VMA),
};

static int set_seccomp(struct task *task, bool strict, unsigned flags, uint64_t program)
{
    return strict ? filter_install_strict(task) : filter_install(task, flags, program);
}

/* The recorder needs some settings to stay as they are, so it only remembers what was asked. */
static void prepare_prctl(struct task *task, struct call *call)
{
    uint64_t value = call->arguments[1];
    switch ((int)call->arguments[0]) {
    case PR_GET_DUMPABLE:
        call_answer(call, task->process->dumpable);
        break;
    case PR_SET_DUMPABLE:
        task->process->dumpable = value > 1 ? task->process->dumpable : value;
        call_answer(call, value > 1 ? -EINVAL : 0);
        break;
    case PR_GET_NO_NEW_PRIVS:
        call_answer(call, task->no_new_privileges);
        break;
    case PR_SET_NO_NEW_PRIVS:
        task->no_new_privileges |= value == 1;
        break;
    case PR_GET_SECCOMP:
        call_answer(call, task->filter ? SECCOMP_MODE_FILTER : SECCOMP_MODE_DISABLED);
        break;
    case PR_SET_SECCOMP:
        if (value == SECCOMP_MODE_STRICT || value == SECCOMP_MODE_FILTER)
            call_answer(call,
                        set_seccomp(task, value == SECCOMP_MODE_STRICT, 0, call->arguments[2]));
        break;
    case PRCTL_GET_AUXV:
        buffers_add_argument(task, 1, call->arguments[2]);
        break;
    case PR_SET_MM:
    case PRCTL_SET_MDWE:
    case PRCTL_SYSCALL_DISPATCH:
        call_answer(call, -EINVAL);
        break;
    default:
        syscall_prepare_request(task, prctls, COUNT_OF(prctls), call->arguments[0], 1);
    }
}

static void prepare_seccomp(struct task *task, struct call *call)
{
    unsigned operation = call->arguments[0];
    bool strict =
        operation == SECCOMP_SET_MODE_STRICT && !call->arguments[1] && !call->arguments[2];
    if (strict || operation == SECCOMP_SET_MODE_FILTER)
        call_answer(call, set_seccomp(task, strict, call->arguments[1], call->arguments[2]));
    else if (operation != SECCOMP_GET_ACTION_AVAIL)
        call_answer(call, -EINVAL);
}

/* The rest would change what cpuid does, or turn on state that a replay does not keep. */
static void prepare_arch_prctl(struct task *task, struct call *call)
{
    int code = call->arguments[0];
    if (code == ARCH_GET_FS || code == ARCH_GET_GS)
        buffers_add_argument(task, 1, sizeof(uint64_t));
    else if (code != ARCH_SET_FS && code != ARCH_SET_GS && code != ARCH_GET_CPUID)
        call_answer(call, -EINVAL);
}

static void finish_arch_prctl(struct task *task, struct call *call)
{
    int code = call->arguments[0], base = code == ARCH_SET_FS ? FS_BASE : GS_BASE;
    if ((code == ARCH_SET_FS || code == ARCH_SET_GS) && !call_failed(call)) {
        task->registers.of[base] = call->arguments[1];
        log_registers(task, 1U << base);
    }
}

static bool sets_limit_by_id(const struct task *task, const struct call *call)
{
    (void)task;
    return (int)call->arguments[0] && call->arguments[2];
}

static void finish_set_limit(struct task *task, struct call *call)
{
    bool for_any_process = call->number == __NR_prlimit64;
    if ((int)call->arguments[for_any_process] != RLIMIT_STACK ||
        !call->arguments[for_any_process + 1])
        return;
    struct task *target =
        for_any_process && (int)call->arguments[0] ? task_find(call->arguments[0]) : task;
    if (target && task_in_space(space_of(target)))
        exec_extend_stack(target->process);
}

static void prepare_capget(struct task *task, struct call *call)
{
    struct __user_cap_header_struct header;
    if (tracee_read_value(task, call->arguments[0], &header))
        buffers_add_argument(task, 1,
                             sizeof(struct __user_cap_data_struct) *
                                 (header.version == _LINUX_CAPABILITY_VERSION_1 ? 1 : 2));
}

static void finish_process_vm_writev(struct task *task, struct call *call)
{
    struct iovec part;
    uint64_t left = call_failed(call) ? 0 : call->result;
    for (uint64_t at = call->arguments[3]; left && tracee_read_value(task, at, &part);
         at += sizeof part) {
        uint64_t size = lesser(left, part.iov_len);
        sinks_memory_changed(call->arguments[0], (uintptr_t)part.iov_base, size);
        left -= size;
    }
}

static void finish_setpgid(struct task *task, struct call *call)
{
    (void)task;
    if (!call_failed(call))
        job_follow_group();
}

static void finish_sched_yield(struct task *task, struct call *call)
{
    (void)call;
    task->slice = 0;
}

static void prepare_ptrace(struct task *task, struct call *call)
{
    warn("%s uses ptrace, which fails with EPERM under recording\n"
         "for LeakSanitizer, set ASAN_OPTIONS=detect_leaks=0; debuggers and strace cannot be "
         "recorded",
         task->process->name);
    call_answer(call, -EPERM);
}

#define BUFFERED(call) CALL(call, .buffered = GATE_OPEN)

const struct syscall process_syscalls[] = {
    CALL(wait4, .blocking = MAY_BLOCK, .writes = {FIXED(1, int), FIXED(3, struct rusage)}),
    CALL(waitid, .blocking = MAY_BLOCK, .writes = {FIXED(2, siginfo_t), FIXED(4, struct rusage)}),
    PLAIN(pidfd_open),
    PLAIN(pidfd_getfd),
    PLAIN(kcmp),
    PLAIN(unshare),
    PLAIN(setns),
    PLAIN(personality),
    CALL(process_vm_readv, .writes = {IO_VECTOR(1, 2)}),
    CALL(process_vm_writev, .reaches = always, .finish = finish_process_vm_writev),
    CALL(ptrace, .prepare = prepare_ptrace, .reason = "fails with EPERM, and a warning"),

    BUFFERED(getpid),
    BUFFERED(gettid),
    BUFFERED(getppid),
    BUFFERED(getuid),
    BUFFERED(geteuid),
    BUFFERED(getgid),
    BUFFERED(getegid),
    PLAIN(getpgrp),
    PLAIN(getpgid),
    CALL(setpgid, .finish = finish_setpgid),
    PLAIN(getsid),
    PLAIN(setsid),
    PLAIN(setuid),
    PLAIN(setgid),
    PLAIN(setreuid),
    PLAIN(setregid),
    PLAIN(setresuid),
    PLAIN(setresgid),
    PLAIN(setfsuid),
    PLAIN(setfsgid),
    PLAIN(setgroups),
    CALL(getresuid, .writes = {FIXED(0, uid_t), FIXED(1, uid_t), FIXED(2, uid_t)}),
    CALL(getresgid, .writes = {FIXED(0, gid_t), FIXED(1, gid_t), FIXED(2, gid_t)}),
    CALL(getgroups, .writes = {RESULT(1, 0, gid_t)}),
    CALL(capget, .writes = {FIXED(0, struct __user_cap_header_struct)}, .prepare = prepare_capget),
    CALL(capset, .writes = {FIXED(0, struct __user_cap_header_struct)}),

    CALL(prctl, .prepare = prepare_prctl,
         .reason = "PR_SET_DUMPABLE is only remembered; PR_SET_MM, PR_SET_MDWE and system call "
                   "dispatch fail with EINVAL"),
    CALL(seccomp, .prepare = prepare_seccomp,
         .reason = "the recorder runs the filter itself; no user notification"),
    CALL(arch_prctl, .prepare = prepare_arch_prctl, .finish = finish_arch_prctl,
         .reason = "only the bases of FS and GS can be set"),
    CALL(getrlimit, .writes = {FIXED(1, struct rlimit)}),
    CALL(setrlimit, .finish = finish_set_limit),
    CALL(prlimit64, .writes = {FIXED(3, struct rlimit)}, .reaches = sets_limit_by_id,
         .finish = finish_set_limit),
    CALL(getrusage, .buffered = GATE_OPEN, .writes = {FIXED(1, struct rusage)}),
    CALL(times, .buffered = GATE_OPEN, .writes = {FIXED(0, struct tms)}),

    CALL(sched_yield, .finish = finish_sched_yield),
    CALL(getcpu, .buffered = GATE_OPEN, .writes = {FIXED(0, unsigned), FIXED(1, unsigned)}),
    PLAIN(getpriority),
    PLAIN(setpriority),
    PLAIN(ioprio_get),
    PLAIN(ioprio_set),
    PLAIN(sched_setparam),
    PLAIN(sched_setscheduler),
    PLAIN(sched_getscheduler),
    PLAIN(sched_setaffinity),
    PLAIN(sched_get_priority_max),
    PLAIN(sched_get_priority_min),
    CALL(sched_getparam, .writes = {FIXED(1, int)}),
    CALL(sched_rr_get_interval, .writes = {FIXED(1, struct timespec)}),
    CALL(sched_getaffinity, .writes = {RESULT(2, 1, char)}),
    CALL(sched_setattr, .writes = {FIXED(1, uint32_t)}),
    CALL(sched_getattr, .writes = {ARRAY(1, 2, char)}),

    REFUSE(rseq, "the kernel would move rip and write to memory at no known position"),
    REFUSE(rseq_slice_yield, "needs rseq"),
    REFUSE(modify_ldt, "a replay has no descriptor tables"),
    REFUSE(set_thread_area, "a replay has no descriptor tables"),
    REFUSE(get_thread_area, "a replay has no descriptor tables"),
    END_OF_ROWS,
};
