#include "recorder/filter.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <unistd.h>

#include "recorder/signals.h"
#include "recorder/syscalls/table.h"
#include "recorder/tracee.h"

/* Shared between tasks and never freed: programs install a handful. */
struct seccomp_filter {
    const struct seccomp_filter *older;
    size_t length; /* 0 for strict mode */
    struct sock_filter code[];
};

static bool is_valid(const struct sock_filter *code, size_t length)
{
    for (size_t at = 0; at < length; at++) {
        struct sock_filter op = code[at];
        unsigned class = BPF_CLASS(op.code), mode = BPF_MODE(op.code);
        bool loads = class == BPF_LD || class == BPF_LDX;
        uint64_t reach = op.code == (BPF_JMP | BPF_JA) ? op.k : greater(op.jt, op.jf);
        if ((class == BPF_JMP && at + 1 + reach >= length) ||
            ((class == BPF_ST || class == BPF_STX || (loads && mode == BPF_MEM)) &&
             op.k >= BPF_MEMWORDS) ||
            (loads && (BPF_SIZE(op.code) != BPF_W || mode == BPF_IND || mode == BPF_MSH)) ||
            (loads && mode == BPF_ABS && (op.k % 4 || op.k >= sizeof(struct seccomp_data))))
            return false;
    }
    return BPF_CLASS(code[length - 1].code) == BPF_RET;
}

static struct seccomp_filter *create(const struct task *task, size_t length)
{
    struct seccomp_filter *filter = allocate(sizeof *filter + length * sizeof *filter->code);
    filter->older = task->filter;
    filter->length = length;
    return filter;
}

int filter_install(struct task *task, unsigned flags, uint64_t program_address)
{
    enum { TSYNC_ESRCH = 16 };
    static struct sock_filter code[BPF_MAXINSNS];
    struct sock_fprog program;
    if (flags & ~(SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_LOG |
                  SECCOMP_FILTER_FLAG_SPEC_ALLOW | TSYNC_ESRCH))
        return -EINVAL;
    if (!tracee_read_value(task, program_address, &program))
        return -EFAULT;
    if (!program.len || program.len > BPF_MAXINSNS)
        return -EINVAL;
    if (!task->no_new_privileges && geteuid() != 0)
        return -EACCES;
    size_t size = program.len * sizeof *code;
    if (tracee_read(task, (uintptr_t)program.filter, code, size) != size)
        return -EFAULT;
    if (!is_valid(code, program.len))
        return -EINVAL;
    struct seccomp_filter *filter = create(task, program.len);
    memcpy(filter->code, code, size);
    task->filter = filter;
    vector_each (other, tasks) {
        if (flags & SECCOMP_FILTER_FLAG_TSYNC && (*other)->process == task->process) {
            (*other)->filter = filter;
            (*other)->no_new_privileges |= task->no_new_privileges;
        }
    }
    return 0;
}

int filter_install_strict(struct task *task)
{
    task->filter = create(task, 0);
    return 0;
}

static uint32_t compute(unsigned operation, uint32_t left, uint32_t right)
{
    switch (operation) {
    case BPF_ADD:
        return left + right;
    case BPF_SUB:
        return left - right;
    case BPF_MUL:
        return left * right;
    case BPF_DIV:
        return right ? left / right : 0;
    case BPF_OR:
        return left | right;
    case BPF_AND:
        return left & right;
    case BPF_XOR:
        return left ^ right;
    case BPF_LSH:
        return left << (right & 31);
    case BPF_RSH:
        return left >> (right & 31);
    default:
        return -left;
    }
}

static uint32_t jump_distance(struct sock_filter op, uint32_t left, uint32_t right)
{
    unsigned test = BPF_OP(op.code);
    bool holds = test == BPF_JEQ   ? left == right
                 : test == BPF_JGT ? left > right
                 : test == BPF_JGE ? left >= right
                                   : (left & right) != 0;
    return test == BPF_JA ? op.k : holds ? op.jt : op.jf;
}

static uint32_t load(struct sock_filter op, const struct seccomp_data *data, const uint32_t *memory)
{
    uint32_t value = BPF_MODE(op.code) == BPF_LEN ? sizeof *data : op.k;
    if (BPF_MODE(op.code) == BPF_ABS)
        memcpy(&value, (const char *)data + op.k, sizeof value);
    return BPF_MODE(op.code) == BPF_MEM ? memory[op.k] : value;
}

static uint32_t run(const struct sock_filter *next, const struct seccomp_data *data)
{
    uint32_t accumulator = 0, index = 0, memory[BPF_MEMWORDS] = {0};
    for (;;) {
        struct sock_filter op = *next++;
        uint32_t operand = BPF_SRC(op.code) == BPF_X ? index : op.k;
        switch (BPF_CLASS(op.code)) {
        case BPF_LD:
            accumulator = load(op, data, memory);
            break;
        case BPF_LDX:
            index = load(op, data, memory);
            break;
        case BPF_ST:
            memory[op.k] = accumulator;
            break;
        case BPF_STX:
            memory[op.k] = index;
            break;
        case BPF_ALU:
            accumulator = compute(BPF_OP(op.code), accumulator, operand);
            break;
        case BPF_JMP:
            next += jump_distance(op, accumulator, operand);
            break;
        case BPF_RET:
            return BPF_RVAL(op.code) == BPF_A ? accumulator : op.k;
        default:
            accumulator = index = BPF_MISCOP(op.code) == BPF_TAX ? accumulator : index;
        }
    }
}

static void apply_strict_mode(struct task *task)
{
    int number = task->call.number;
    if (number == __NR_read || number == __NR_write || number == __NR_exit ||
        number == __NR_rt_sigreturn)
        return;
    kill(task->process->pid, SIGKILL);
    tracee_give_up(task);
}

static void raise_sigsys(struct task *task, uint32_t verdict)
{
    enum { FROM_SECCOMP = 1 };
    siginfo_t info = {
        .si_signo = SIGSYS, .si_code = FROM_SECCOMP, .si_errno = verdict & SECCOMP_RET_DATA};
    info.si_call_addr = (void *)task->registers.of[RIP];
    info.si_syscall = task->call.number;
    info.si_arch = AUDIT_ARCH_X86_64;
    signals_force(task, &info, (verdict & SECCOMP_RET_ACTION_FULL) != SECCOMP_RET_TRAP);
    call_answer(&task->call, task->call.number);
}

static bool has_siblings(const struct task *task)
{
    vector_each (other, tasks)
        if (*other != task && (*other)->process == task->process && task_is_alive(*other))
            return true;
    return false;
}

static void turn_into_exit(struct task *task)
{
    struct user_regs_struct registers;
    tracee_get_registers(task, &registers);
    registers.orig_rax = task->call.number = __NR_exit;
    tracee_set_registers(task, &registers);
    task->call.row = syscall_row(__NR_exit);
    task->call.sink = (struct sink){0};
    task->call.may_block = false;
}

void filter_check(struct task *task)
{
    const struct mapping *code =
        task->filter ? space_find(space_of(task), task->registers.of[RIP]) : NULL;
    /* Without the recorder, a call from the vDSO would be no system call. */
    if (!task->filter || (code && code->object && !strcmp(code->object->name, "[vdso]")))
        return;
    struct seccomp_data data = {task->call.number, AUDIT_ARCH_X86_64, task->registers.of[RIP], {0}};
    memcpy(data.args, task->call.arguments, sizeof data.args);
    uint32_t verdict = SECCOMP_RET_ALLOW;
    for (const struct seccomp_filter *filter = task->filter; filter; filter = filter->older) {
        if (!filter->length)
            apply_strict_mode(task);
        uint32_t own = filter->length ? run(filter->code, &data) : SECCOMP_RET_ALLOW;
        if ((int32_t)(own & SECCOMP_RET_ACTION_FULL) < (int32_t)(verdict & SECCOMP_RET_ACTION_FULL))
            verdict = own;
    }
    uint32_t action = verdict & SECCOMP_RET_ACTION_FULL;
    if (action == SECCOMP_RET_ERRNO)
        call_answer(&task->call, -(int64_t)lesser(verdict & SECCOMP_RET_DATA, PAGE_BYTES - 1));
    else if (action == SECCOMP_RET_TRACE || action == SECCOMP_RET_USER_NOTIF)
        call_answer(&task->call, -ENOSYS);
    else if (action == SECCOMP_RET_KILL_THREAD && has_siblings(task))
        turn_into_exit(task);
    else if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG)
        raise_sigsys(task, verdict);
}
