#include "recorder/tracee.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "recorder/proc.h"
#include "recorder/runtime.h"
#include "x86/xstate.h"

jmp_buf tracee_lost;

void tracee_give_up(struct task *task)
{
    if (task->phase < PHASE_DOOMED) {
        task->process->lost_track |= task->phase == PHASE_RUNNING;
        if (task->phase != PHASE_RUNNING)
            task->phase = PHASE_DOOMED;
    }
    longjmp(tracee_lost, 1);
}

static void request(struct task *task, int what, uintptr_t address, const void *data)
{
    if (ptrace(what, task->tid, address, data) == 0)
        return;
    if (errno == ESRCH)
        tracee_give_up(task);
    fail("ptrace request %#x failed on thread %d: %s", what, task->tid, strerror(errno));
}

void tracee_resume(struct task *task, int how, int signal)
{
    request(task, how, 0, (void *)(long)signal);
}

void tracee_get_registers(struct task *task, struct user_regs_struct *out)
{
    request(task, PTRACE_GETREGS, 0, out);
}

void tracee_set_registers(struct task *task, const struct user_regs_struct *registers)
{
    request(task, PTRACE_SETREGS, 0, registers);
}

#define AT(name) offsetof(struct user_regs_struct, name)
static const size_t kernel_offsets[REGISTER_COUNT] = {
    AT(rax), AT(rcx), AT(rdx), AT(rbx),    AT(rsp),     AT(rbp),     AT(rsi),
    AT(rdi), AT(r8),  AT(r9),  AT(r10),    AT(r11),     AT(r12),     AT(r13),
    AT(r14), AT(r15), AT(rip), AT(eflags), AT(fs_base), AT(gs_base),
};

void registers_from_kernel(const struct user_regs_struct *kernel, struct registers *out)
{
    enum { RESUME_FLAG = 1 << 16 };
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        memcpy(&out->of[i], (const char *)kernel + kernel_offsets[i], sizeof(uint64_t));
    out->of[RFLAGS] &= ~(uint64_t)RESUME_FLAG;
}

/* The bases of FS and GS stay: the thread itself has the true ones. */
void registers_to_kernel(const struct registers *registers, struct user_regs_struct *out)
{
    for (size_t i = 0; i <= RFLAGS; i++)
        memcpy((char *)out + kernel_offsets[i], &registers->of[i], sizeof(uint64_t));
}

void arguments_to_kernel(const uint64_t arguments[6], struct user_regs_struct *out)
{
    for (size_t i = 0; i < 6; i++)
        memcpy((char *)out + kernel_offsets[syscall_argument_registers[i]], &arguments[i],
               sizeof(uint64_t));
}

void tracee_aim_at_runtime(struct task *task, struct user_regs_struct *registers)
{
    registers->rip = runtime_resume_address(space_of(task));
    registers->eflags = FLAGS_INITIAL;
    registers->orig_rax = -1;
    tracee_set_registers(task, registers);
}

void tracee_skip_syscall(struct task *task)
{
    request(task, PTRACE_POKEUSER, AT(orig_rax), (void *)-1L);
}

uint64_t tracee_get_vector_state(struct task *task, struct xstate *out)
{
    static int64_t components = -1;
    if (components < 0)
        components = xstate_host_mask();
    memset(out, 0, sizeof *out);
    struct iovec place = {out, sizeof *out};
    request(task, PTRACE_GETREGSET, components ? NT_X86_XSTATE : NT_PRFPREG, &place);
    return components | XSTATE_LEGACY_MASK;
}

uint64_t tracee_get_mask(struct task *task)
{
    uint64_t mask = 0;
    request(task, PTRACE_GETSIGMASK, sizeof mask, &mask);
    return mask;
}

void tracee_set_mask(struct task *task, uint64_t mask)
{
    request(task, PTRACE_SETSIGMASK, sizeof mask, &mask);
}

void tracee_get_siginfo(struct task *task, siginfo_t *out)
{
    request(task, PTRACE_GETSIGINFO, 0, out);
}

void tracee_set_siginfo(struct task *task, const siginfo_t *info)
{
    request(task, PTRACE_SETSIGINFO, 0, info);
}

unsigned long tracee_event_message(struct task *task)
{
    unsigned long message = 0;
    request(task, PTRACE_GETEVENTMSG, 0, &message);
    return message;
}

static size_t moved(const struct task *task, ssize_t result)
{
    if (result < 0 && errno != EFAULT && errno != ESRCH && errno != EINVAL)
        fail("cannot reach the memory of process %d (%s): %s\n"
             "this happens when a program changes its user, or its file is not readable;\n"
             "record it as the user that it runs as, or with CAP_SYS_PTRACE",
             task->process->pid, task->process->name, strerror(errno));
    return result < 0 ? 0 : result;
}

size_t tracee_read(const struct task *task, uint64_t address, void *out, size_t size)
{
    struct iovec local = {out, size}, remote = {(void *)address, size};
    return size ? moved(task, process_vm_readv(task->tid, &local, 1, &remote, 1, 0)) : 0;
}

size_t tracee_write(const struct task *task, uint64_t address, const void *bytes, size_t size)
{
    struct iovec local = {(void *)bytes, size}, remote = {(void *)address, size};
    return size ? moved(task, process_vm_writev(task->tid, &local, 1, &remote, 1, 0)) : 0;
}

static _Noreturn void lost_memory(struct task *task, uint64_t address)
{
    char state = proc_state(task->tid);
    if (state == 't')
        fail("process %d (%s) lost the memory at %#lx, which the recorder needs",
             task->process->pid, task->process->name, address);
    tracee_give_up(task);
}

void tracee_must_read(struct task *task, uint64_t address, void *out, size_t size)
{
    if (tracee_read(task, address, out, size) != size)
        lost_memory(task, address);
}

void tracee_must_write(struct task *task, uint64_t address, const void *bytes, size_t size)
{
    if (tracee_write(task, address, bytes, size) != size)
        lost_memory(task, address);
}

size_t tracee_force_read(const struct task *task, uint64_t address, void *out, size_t size)
{
    int memory = open(proc_path(task->tid, "mem"), O_RDONLY | O_CLOEXEC);
    if (memory < 0)
        return 0;
    ssize_t result = pread(memory, out, size, address);
    close(memory);
    return result < 0 ? 0 : result;
}

void tracee_force_write(struct task *task, uint64_t address, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof(long)) {
        long word = 0;
        size_t piece = lesser(size - done, sizeof word);
        if (piece < sizeof word)
            word = ptrace(PTRACE_PEEKTEXT, task->tid, address + done, NULL);
        memcpy(&word, (const char *)bytes + done, piece);
        request(task, PTRACE_POKETEXT, address + done, (void *)word);
    }
}
