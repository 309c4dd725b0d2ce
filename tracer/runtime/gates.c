#include "runtime/gates.h"

#include <asm/unistd.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/limits.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "runtime/support.h"

/* A gate may turn the call into one that does the same, but cannot wait. */
struct attempt {
    long number, arguments[6];
    /* The result which says that the program's own call would have waited, if there is one. */
    bool is_trial;
    long would_wait;
    struct iovec vector;
    const struct clearance *clearance;
};

static bool as_trial(struct attempt *attempt, long would_wait)
{
    attempt->is_trial = true;
    attempt->would_wait = would_wait;
    return true;
}

static bool status_of(const struct attempt *attempt, struct stat *out)
{
    return SYSTEM_CALL(fstat, attempt->arguments[0], (long)out) == 0;
}

static bool never_waits(const struct attempt *attempt)
{
    long flags = SYSTEM_CALL(fcntl, attempt->arguments[0], F_GETFL);
    return flags >= 0 && flags & O_NONBLOCK;
}

static bool is_watched(const struct attempt *attempt, const struct stat *status)
{
    uint64_t bit = status->st_ino % INODE_FILTER_BITS;
    return attempt->clearance->watched[bit / 8] >> bit % 8 & 1 ||
           status->st_dev == attempt->clearance->proc_device;
}

/* Such as an eventfd. */
static bool is_anonymous(const struct stat *status)
{
    return !(status->st_mode & S_IFMT);
}

/* For `read` and `write`. Older kernels cannot do it for pipes, and say so. */
static bool without_waiting(struct attempt *attempt, long vectored)
{
    long *arguments = attempt->arguments;
    if (!arguments[2])
        return false; /* only the program's own call would then reach the driver */
    attempt->number = vectored;
    attempt->vector = (struct iovec){(void *)arguments[1], arguments[2]};
    arguments[1] = (long)&attempt->vector;
    arguments[2] = 1;
    arguments[3] = arguments[4] = -1; /* the descriptor's own position */
    arguments[5] = RWF_NOWAIT;
    return as_trial(attempt, -EAGAIN);
}

/* Otherwise a receive that cannot wait would return less than the program's own. */
static bool takes_any_amount(const struct attempt *attempt)
{
    int least = 0;
    socklen_t size = sizeof least;
    SYSTEM_CALL(getsockopt, attempt->arguments[0], SOL_SOCKET, SO_RCVLOWAT, (long)&least,
                (long)&size);
    return least == 1;
}

static bool pass(struct attempt *attempt)
{
    (void)attempt;
    return true;
}

static bool pass_read(struct attempt *attempt)
{
    struct stat status;
    if (!status_of(attempt, &status))
        return false;
    /* Files that can wait, such as /proc/kmsg, claim to be empty. */
    if (S_ISREG(status.st_mode))
        return status.st_size;
    bool is_socket = S_ISSOCK(status.st_mode);
    if (attempt->number != __NR_read ||
        !(is_socket || S_ISFIFO(status.st_mode) || is_anonymous(&status)))
        return false;
    return never_waits(attempt) ||
           ((!is_socket || takes_any_amount(attempt)) && without_waiting(attempt, __NR_preadv2));
}

static bool pass_write(struct attempt *attempt)
{
    struct stat status;
    if (!status_of(attempt, &status) || is_watched(attempt, &status))
        return false;
    if (S_ISREG(status.st_mode))
        return true;
    if (!S_ISSOCK(status.st_mode) && !S_ISFIFO(status.st_mode) && !is_anonymous(&status))
        return false;
    /* Any other write could be cut short. */
    bool is_atomic = attempt->number == __NR_write && S_ISFIFO(status.st_mode) &&
                     (size_t)attempt->arguments[2] <= PIPE_BUF;
    return never_waits(attempt) || (is_atomic && without_waiting(attempt, __NR_pwritev2));
}

static bool pass_receive(struct attempt *attempt)
{
    long *flags = &attempt->arguments[3];
    if (attempt->arguments[4] || *flags & ~(MSG_DONTWAIT | MSG_PEEK | MSG_NOSIGNAL))
        return false;
    if (*flags & MSG_DONTWAIT || never_waits(attempt))
        return true;
    *flags |= MSG_DONTWAIT;
    return takes_any_amount(attempt) && as_trial(attempt, -EAGAIN);
}

static bool pass_send(struct attempt *attempt)
{
    struct stat status;
    long flags = attempt->arguments[attempt->number == __NR_sendmsg ? 2 : 3];
    return status_of(attempt, &status) && !is_watched(attempt, &status) &&
           (flags & MSG_DONTWAIT || never_waits(attempt));
}

/* Opening a FIFO or a device can wait, and truncating changes whatever maps the file. */
static bool pass_open(struct attempt *attempt)
{
    bool has_folder = attempt->number == __NR_openat;
    long folder = has_folder ? attempt->arguments[0] : AT_FDCWD;
    long path = attempt->arguments[has_folder], flags = attempt->arguments[has_folder + 1];
    struct stat status;
    if (flags & O_DIRECTORY || SYSTEM_CALL(newfstatat, folder, path, (long)&status) != 0)
        return true;
    if (S_ISREG(status.st_mode))
        return !attempt->clearance->has_leases &&
               !(flags & O_TRUNC && is_watched(attempt, &status));
    return S_ISDIR(status.st_mode);
}

/* A terminal waits for its output, and so does a socket that lingers. */
static bool pass_close(struct attempt *attempt)
{
    struct stat status;
    struct linger linger = {0};
    socklen_t size = sizeof linger;
    if (!status_of(attempt, &status))
        return true;
    if (S_ISSOCK(status.st_mode))
        SYSTEM_CALL(getsockopt, attempt->arguments[0], SOL_SOCKET, SO_LINGER, (long)&linger,
                    (long)&size);
    return !S_ISCHR(status.st_mode) && !S_ISBLK(status.st_mode) && !linger.l_onoff;
}

static bool pass_fcntl(struct attempt *attempt)
{
    int request = (int)attempt->arguments[1];
    return request == F_GETFD || request == F_SETFD || request == F_GETFL || request == F_SETFL ||
           request == F_SETLK;
}

static bool pass_futex(struct attempt *attempt)
{
    uint32_t operation = attempt->arguments[1] & ~FUTEX_PRIVATE_FLAG;
    return operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET;
}

/* A trial that found nothing would have cleared the program's `revents` unseen. */
static bool pass_poll(struct attempt *attempt)
{
    return (int)attempt->arguments[2] == 0;
}

static bool pass_epoll(struct attempt *attempt)
{
    if (attempt->number == __NR_epoll_pwait && attempt->arguments[4])
        return false; /* it changes the signal mask */
    if ((int)attempt->arguments[3] != 0)
        as_trial(attempt, 0);
    attempt->arguments[3] = 0;
    return true;
}

static bool (*const gates[GATE_COUNT])(struct attempt *) = {
    [GATE_OPEN] = pass,           [GATE_QUICK] = pass,           [GATE_READ] = pass_read,
    [GATE_WRITE] = pass_write,    [GATE_RECEIVE] = pass_receive, [GATE_SEND] = pass_send,
    [GATE_OPEN_FILE] = pass_open, [GATE_CLOSE] = pass_close,     [GATE_FCNTL] = pass_fcntl,
    [GATE_FUTEX] = pass_futex,    [GATE_POLL] = pass_poll,       [GATE_EPOLL] = pass_epoll,
};

static uint64_t argument_of(const struct registers *registers, unsigned number)
{
    return registers->of[syscall_argument_registers[number]];
}

uint64_t gates_output_size(const struct buffered_call *call, struct output output,
                           const struct registers *registers, long result)
{
    if (!output.sizing || !argument_of(registers, output.argument))
        return 0;
    uint64_t room = output.sizing == SIZE_FIXED ? 1 : argument_of(registers, output.count);
    if (call->gate == GATE_READ && gates_may_overrun(room, result) &&
        SYSTEM_CALL(fcntl, (long)argument_of(registers, 0), F_GETFL) & O_DIRECT)
        return room;
    /* Some calls give the size that they would need. */
    return output.size * (output.sizing == SIZE_FROM_RESULT ? lesser(result, room) : room);
}

static bool can_log(struct output output, const struct clearance *clearance,
                    const struct registers *registers)
{
    if (output.sizing <= SIZE_FIXED)
        return true;
    uint64_t count = argument_of(registers, output.count),
             start = argument_of(registers, output.argument);
    if (count > (uint64_t)LARGEST_BUFFERED_OUTPUT / output.size)
        return false;
    for (size_t i = 0; i < COUNT_OF(clearance->writable); i++)
        if (start >= clearance->writable[i].start && start < clearance->writable[i].end &&
            count * output.size <= clearance->writable[i].end - start)
            return true;
    return !count;
}

bool gates_try(const struct buffered_call *call, const struct clearance *clearance,
               const struct registers *registers, long *result)
{
    if (call->gate == GATE_SHUT || call->gate > clearance->last_gate)
        return false;
    for (size_t i = 0; i < COUNT_OF(call->outputs); i++)
        if (!can_log(call->outputs[i], clearance, registers))
            return false;
    struct attempt attempt = {.number = (long)registers->of[RAX], .clearance = clearance};
    for (unsigned i = 0; i < COUNT_OF(attempt.arguments); i++)
        attempt.arguments[i] = (long)argument_of(registers, i);
    if (!gates[call->gate](&attempt))
        return false;
    *result = untraced_syscall(&attempt.number);
    /* The kernel, or a container, may know the program's own call and not the trial. */
    if (attempt.is_trial && (*result == attempt.would_wait || *result == -EOPNOTSUPP ||
                             *result == -EINVAL || *result == -ENOSYS || *result == -EPERM))
        return false;
    /* Only the recorder knows which part of a bad buffer can be read back. */
    return *result != -EFAULT && (*result != -EINTR || call->gate == GATE_CLOSE);
}
