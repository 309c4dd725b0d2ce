#include "recorder/launch.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "recorder/log.h"
#include "recorder/runtime.h"
#include "recorder/tracee.h"
#include "recorder/wait.h"

struct launch_error {
    bool in_exec;
    int number;
};

/* Stops the program at every system call but those of the runtime's own site. */
static bool install_filter(void)
{
    enum { ADDRESS = offsetof(struct seccomp_data, instruction_pointer) };
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ADDRESS + 4),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ADDRESS),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, RUNTIME_BASE_STEP - 1),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, runtime_header()->untraced_return, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
    };
    struct sock_fprog program = {COUNT_OF(code), code};
    /* Without the flag some kernels turn off speculative loads, which halves the speed. */
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           syscall(__NR_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                   &program) == 0;
}

static _Noreturn void run_child(int channel, char **arguments)
{
    char go;
    if (read(channel, &go, 1) != 1)
        _exit(EXIT_OWN_FAILURE);
    struct launch_error error = {0};
    error.in_exec = install_filter();
    if (error.in_exec)
        execvp(arguments[0], arguments);
    error.number = errno;
    _exit(write(channel, &error, sizeof error) < 0 ? EXIT_OWN_FAILURE : EXIT_CANNOT_RUN);
}

static _Noreturn void explain(int channel, const char *program)
{
    struct launch_error error;
    if (read(channel, &error, sizeof error) != sizeof error)
        fail("%s was killed before it started", program);
    if (!error.in_exec)
        fail("cannot install a seccomp filter: %s\n"
             "recording needs Linux 5.4 or later with seccomp; gVisor and WSL 1 lack it",
             strerror(error.number));
    if (error.number == ENOENT)
        fail_with(EXIT_NOT_FOUND,
                  "cannot run %s: it, or the interpreter that it names, was not found\n"
                  "check its name and PATH",
                  program);
    fail_with(EXIT_CANNOT_RUN, "cannot run %s: %s%s", program, strerror(error.number),
              error.number == EACCES ? "\nit must be a file with permission to execute (chmod +x)"
                                     : "");
}

static void seize(pid_t child)
{
    const long options = PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACESECCOMP |
                         PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                         PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT;
    if (ptrace(PTRACE_SEIZE, child, NULL, options))
        fail("ptrace is denied: %s\n"
             "in a container, allow it with --cap-add=SYS_PTRACE; with Yama, set\n"
             "kernel.yama.ptrace_scope to 0 or 1; and do not run pinball under a debugger",
             strerror(errno));
}

/* A peer must see the end of a pipe when the program closes it, so the recorder keeps none. */
static void let_go_of_descriptors(void)
{
    struct stat status;
    struct rlimit files;
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    DIR *directory = opendir("/proc/self/fd");
    if (!directory)
        fail("cannot list the recorder's descriptors: %s", strerror(errno));
    for (const struct dirent *entry = readdir(directory); entry; entry = readdir(directory)) {
        int descriptor = strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] == '.' || fcntl(descriptor, F_GETFD) != 0 ||
            fstat(descriptor, &status))
            continue; /* the recorder's own are closed on exec */
        if (descriptor > STDERR_FILENO || !S_ISCHR(status.st_mode))
            dup3(null, descriptor, O_CLOEXEC);
    }
    closedir(directory);
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max; /* each mapped file takes one */
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

struct task *launch(char **arguments)
{
    int channel[2];
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) ? -1 : fork();
    if (child < 0)
        fail("cannot start a process: %s", strerror(errno));
    close(channel[child ? 1 : 0]);
    if (child == 0)
        run_child(channel[1], arguments);
    signal(SIGCHLD, SIG_DFL);
    seize(child);
    if (write(channel[0], "", 1) != 1)
        fail("cannot start a process: %s", strerror(errno));

    int status = 0;
    while (waitpid(child, &status, __WALL) == child && WIFSTOPPED(status) &&
           report_of(status) != REPORT_EXEC)
        ptrace(PTRACE_CONT, child, NULL,
               report_of(status) == REPORT_SIGNAL ? (long)WSTOPSIG(status) : 0L);
    if (report_of(status) != REPORT_EXEC)
        explain(channel[0], arguments[0]);
    close(channel[0]);
    let_go_of_descriptors();

    struct task *task = task_create(child, process_create(child, space_create()));
    task->phase = PHASE_CALL;
    task->has_status = true;
    task->status = status;
    LOG_RECORD(RECORD_PROCESS, NUMBER(child), NUMBER(0), NUMBER(0), NUMBER(false));
    return task;
}
