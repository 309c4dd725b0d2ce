#include "sandbox/system.h"

#include <asm/prctl.h>
#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/ucontext.h>

#include "runtime/switch.h"
#include "sandbox/exchange.h"

enum { FORK_FLAGS = CLONE_PARENT | SIGCHLD, RESTORER_FLAG = 0x04000000 };

/* Waking an idle processor can take longer than a hook does, most of all in a virtual machine. */
enum { POLLS = 100 };

int last_signal;
extern const char return_from_signal[] __attribute__((visibility("hidden")));

_Noreturn void system_exit(int status)
{
    for (;;)
        system_call(__NR_exit_group, status, 0, 0, 0, 0, 0);
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
    (void)info;
    greg_t *rip = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    if (signal == SIGILL && (uintptr_t)*rip < (uintptr_t)image_loaded_end)
        system_exit(EXIT_BROKEN);
    last_signal = signal;
    faulting_code = *rip;
    *rip = (greg_t)fault_entry;
}

static void catch_faults(void)
{
    static char stack[64 << 10];
    static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    struct {
        void (*handler)(int, siginfo_t *, void *);
        unsigned long flags;
        const void *restorer;
        uint64_t mask;
    } action = {on_fault, SA_SIGINFO | SA_ONSTACK | RESTORER_FLAG, return_from_signal, UINT64_MAX};
    stack_t alternate = {.ss_sp = stack, .ss_size = sizeof stack};
    uint64_t nothing = 0;
    system_call(__NR_sigaltstack, (long)&alternate, 0, 0, 0, 0, 0);
    system_call(__NR_rt_sigprocmask, SIG_SETMASK, (long)&nothing, 0, sizeof nothing, 0, 0);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        system_call(__NR_rt_sigaction, signals[i], (long)&action, 0, sizeof action.mask, 0, 0);
}

/* A kernel may seal the vDSO, which makes it refuse the whole range; so go around it. */
static void unmap_all(uint64_t start, uint64_t end)
{
    if (system_call(__NR_munmap, start, end - start, 0, 0, 0, 0) != -EPERM ||
        end - start == PAGE_BYTES)
        return;
    uint64_t middle = page_down(start + (end - start) / 2);
    unmap_all(start, middle);
    unmap_all(middle, end);
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define VERDICT(verdict) BPF_STMT(BPF_RET | BPF_K, verdict)
#define UNLESS_EQUAL_SKIP(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define ALLOW(name) UNLESS_EQUAL_SKIP(__NR_##name, 1), VERDICT(SECCOMP_RET_ALLOW)
#define ALLOW_IF(name, argument, value)                                                            \
    UNLESS_EQUAL_SKIP(__NR_##name, 4), LOAD(args[argument]), UNLESS_EQUAL_SKIP(value, 1),          \
        VERDICT(SECCOMP_RET_ALLOW), LOAD(nr)
#define ALLOW_IF_BOTH(name, first, second)                                                         \
    UNLESS_EQUAL_SKIP(__NR_##name, 6), LOAD(args[0]), UNLESS_EQUAL_SKIP(first, 3), LOAD(args[1]),  \
        UNLESS_EQUAL_SKIP(second, 1), VERDICT(SECCOMP_RET_ALLOW), LOAD(nr)

/* A pinball can leave the cache and run any code here, so the filter trusts no call site. */
static const struct sock_filter filter[] = {
    LOAD(arch),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0),
    VERDICT(SECCOMP_RET_KILL_PROCESS),
    LOAD(nr),
    ALLOW_IF(recvmsg, 0, CONTROL_SOCKET),
    ALLOW_IF(write, 0, CONTROL_SOCKET),
    ALLOW(mmap),
    ALLOW(munmap),
    ALLOW(mprotect),
    ALLOW(mremap),
    ALLOW_IF(madvise, 2, MADV_DONTNEED),
    ALLOW(close),
    ALLOW(sched_yield),
    ALLOW(dup2),
    ALLOW(rt_sigreturn),
    ALLOW(exit_group),
    ALLOW_IF(arch_prctl, 0, ARCH_SET_FS),
    ALLOW_IF(arch_prctl, 0, ARCH_SET_GS),
    ALLOW_IF(clone, 0, FORK_FLAGS),
    ALLOW_IF_BOTH(prctl, PR_SET_PDEATHSIG, SIGKILL),
    VERDICT(SECCOMP_RET_KILL_PROCESS),
};

static void die_with_engine(void)
{
    system_call(__NR_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0, 0);
}

static void close_all_but_socket(void)
{
    enum { CLOSE_RANGE = 436, FILES_LIMIT = 7 };
    uint64_t limit[2] = {0, 0};
    if (system_call(CLOSE_RANGE, CONTROL_SOCKET + 1, UINT32_MAX, 0, 0, 0, 0) == 0)
        return;
    system_call(__NR_getrlimit, FILES_LIMIT, (long)limit, 0, 0, 0, 0);
    for (uint64_t descriptor = CONTROL_SOCKET + 1; descriptor < limit[0]; descriptor++)
        system_call(__NR_close, descriptor, 0, 0, 0, 0, 0);
}

/* A dump that goes to a pipe ignores a limit of 0, but not one of 1, which no file fits either. */
static void forbid_core_dumps(void)
{
    enum { CORE_LIMIT = 4 };
    const uint64_t one_byte[2] = {1, 1}, nothing[2] = {0, 0};
    if (system_call(__NR_setrlimit, CORE_LIMIT, (long)one_byte, 0, 0, 0, 0))
        system_call(__NR_setrlimit, CORE_LIMIT, (long)nothing, 0, 0, 0, 0);
}

void system_confine(void)
{
    const uint64_t top = 0x7ffffffff000;
    struct sock_fprog program = {COUNT_OF(filter), (struct sock_filter *)filter};
    unmap_all(0, (uintptr_t)image_start);
    unmap_all((uintptr_t)image_start + RUNTIME_SIZE, top);
    catch_faults();
    die_with_engine();
    forbid_core_dumps();
    close_all_but_socket();
    /* Some kernels would otherwise turn off speculative loads, which halves the speed. */
    if (system_call(__NR_prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0, 0) ||
        system_call(__NR_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                    (long)&program, 0, 0, 0))
        system_exit(EXIT_NOT_CONFINED);
}

long system_fork(void)
{
    long child = system_call(__NR_clone, FORK_FLAGS, 0, 0, 0, 0, 0);
    if (child == 0)
        die_with_engine();
    return child;
}

size_t system_receive(int *descriptors, bool is_soon)
{
    char byte;
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(MAX_DESCRIPTORS * sizeof(int))];
    } control;
    struct iovec vector = {&byte, 1};
    struct msghdr message = {.msg_iov = &vector,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    control.header.cmsg_len = CMSG_LEN(0);
    long received = -EAGAIN;
    for (unsigned left = is_soon ? POLLS : 0; left && received == -EAGAIN; left--) {
        system_call(__NR_sched_yield, 0, 0, 0, 0, 0, 0);
        received = system_call(__NR_recvmsg, CONTROL_SOCKET, (long)&message, MSG_DONTWAIT, 0, 0, 0);
    }
    if (received == -EAGAIN)
        received = system_call(__NR_recvmsg, CONTROL_SOCKET, (long)&message, 0, 0, 0, 0);
    if (received != 1)
        system_exit(EXIT_CLOSED);
    size_t size = control.header.cmsg_len - CMSG_LEN(0);
    memcpy(descriptors, CMSG_DATA(&control.header), size);
    return size / sizeof(int);
}

void system_reply(void)
{
    if (system_call(__NR_write, CONTROL_SOCKET, (long)".", 1, 0, 0, 0) != 1)
        system_exit(EXIT_CLOSED);
}
