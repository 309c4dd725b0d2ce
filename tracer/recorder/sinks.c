#include "recorder/sinks.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

#include "recorder/buffers.h"
#include "recorder/log.h"
#include "recorder/outside.h"
#include "recorder/proc.h"
#include "recorder/signals.h"
#include "recorder/syscalls/table.h"
#include "recorder/tracee.h"
#include "runtime/crc32.h"

enum { MARKED_DESCRIPTORS = 64 };

static struct {
    bool open, is_terminal;
    struct stat status;
} streams[STDERR_FILENO + 1];

static dev_t proc_device;
static uint8_t piece[MAX_PIECE];

void sinks_set_up(void)
{
    struct stat status;
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        streams[stream].open =
            fcntl(stream, F_GETFD) == 0 && fstat(stream, &streams[stream].status) == 0;
        streams[stream].is_terminal = isatty(stream);
    }
    if (stat("/proc/self", &status) == 0)
        proc_device = status.st_dev;
}

void sinks_describe(struct clearance *out)
{
    out->proc_device = proc_device;
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        clearance_watch(out, streams[stream].status.st_ino);
}

static bool leads_to_stream(const struct task *task, int descriptor, const struct stat *status,
                            int stream)
{
    if (!streams[stream].open)
        return false;
    if (streams[stream].is_terminal && S_ISCHR(status->st_mode) && status->st_rdev == makedev(5, 0))
        return getsid(task->tid) == getsid(0); /* /dev/tty */
    if (status->st_dev != streams[stream].status.st_dev ||
        status->st_ino != streams[stream].status.st_ino)
        return false;
    /* That the output goes to /dev/null does not make output of all that goes there. */
    return !S_ISCHR(status->st_mode) || streams[stream].is_terminal ||
           syscall(__NR_kcmp, getpid(), task->tid, KCMP_FILE, stream, descriptor) <= 0;
}

static pid_t owner_of_memory_file(const struct task *task, int descriptor)
{
    const char *path = proc_link(proc_path(task->tid, "fd/%d", descriptor)),
               *last = strrchr(path, '/');
    if (!last || strcmp(last, "/mem") != 0)
        return 0;
    while (last > path && last[-1] != '/')
        last--;
    return strtol(last, NULL, 10);
}

/* Output and error are often one open file, and then only a descriptor's history tells which. */
static bool came_from_error(const struct task *task, unsigned descriptor)
{
    return descriptor < MARKED_DESCRIPTORS && task->process->error_descriptors >> descriptor & 1;
}

void sinks_classify(struct task *task)
{
    struct call *call = &task->call;
    int descriptor = call->arguments[call->row->sink.descriptor];
    struct stat status;
    if (call->row->sink.data == NO_SINK || !proc_stat_descriptor(task->tid, descriptor, &status))
        return;
    bool is_output = leads_to_stream(task, descriptor, &status, STDOUT_FILENO);
    bool is_error = leads_to_stream(task, descriptor, &status, STDERR_FILENO);
    if (is_output || is_error)
        call->sink.stream = is_error && (!is_output || came_from_error(task, descriptor))
                                ? STDERR_FILENO
                                : STDOUT_FILENO;
    if (!S_ISREG(status.st_mode))
        return;
    call->sink.device = status.st_dev;
    call->sink.inode = status.st_ino;
    if (status.st_dev == proc_device)
        call->sink.memory_of = owner_of_memory_file(task, descriptor);
    /* A file does not make a write wait, but a pipe that the bytes come from can. */
    call->may_block = call->settles = call->row->sink.data == DATA_FROM_DESCRIPTOR;
}

bool sinks_must_wait(const struct task *task)
{
    const struct stat *own = &streams[task->call.sink.stream].status;
    for (size_t i = 0; task->call.sink.stream && !task->call.sink.out_of_turn && i < tasks.count;
         i++) {
        const struct task *other = tasks.items[i];
        const struct stat *theirs = &streams[other->call.sink.stream].status;
        if (other->call.active && other->call.sink.stream && other->phase != PHASE_ENTRY &&
            !other->stopped_by_job_control && own->st_ino == theirs->st_ino)
            return true;
    }
    return false;
}

void sinks_release_signalled(void)
{
    vector_each (each, tasks) {
        struct task *task = *each;
        if (task->phase != PHASE_ENTRY)
            continue;
        uint64_t unseen = signals_ignored(task);
        const char *path = proc_path(task->tid, "status");
        unseen |= proc_keyed_number(path, "\nSigBlk:", 16);
        uint64_t pending =
            proc_keyed_number(path, "\nSigPnd:", 16) | proc_keyed_number(path, "\nShdPnd:", 16);
        task->call.sink.out_of_turn = pending & ~unseen;
    }
}

void sinks_note_duplicate(struct task *task, unsigned original, int64_t copy)
{
    uint64_t *marks = &task->process->error_descriptors;
    if (copy >= 0 && copy < MARKED_DESCRIPTORS)
        *marks = (*marks & ~(1ULL << copy)) | (uint64_t)came_from_error(task, original) << copy;
}

void sinks_prepare(struct task *task)
{
    struct call *call = &task->call;
    struct stat source;
    if (call->sink.inode && object_find(call->sink.device, call->sink.inode))
        outside_check_writes();
    if (!call->sink.stream)
        return;
    /* Output that passes through neither memory nor a file is lost; programs then use write. */
    if (call->row->sink.data == DATA_UNSEEN)
        call_answer(call, -ENOSYS);
    if (call->row->sink.data == DATA_FROM_DESCRIPTOR &&
        proc_stat_descriptor(task->tid, call->arguments[call->row->sink.source], &source) &&
        (!S_ISREG(source.st_mode) || !source.st_blocks))
        call_answer(call, -EINVAL);
}

static uint64_t file_position(const struct task *task, int descriptor)
{
    return proc_keyed_number(proc_path(task->tid, "fdinfo/%d", descriptor), "pos:", 10);
}

/* Where a transfer began, given the optional pointer to an offset that it has advanced. */
static uint64_t start_of_transfer(const struct task *task, int descriptor, uint64_t offset_pointer)
{
    uint64_t end;
    if (!offset_pointer || !tracee_read_value(task, offset_pointer, &end))
        end = file_position(task, descriptor);
    return end - task->call.result;
}

/* Returns a checksum of up to `size` bytes of the data, and logs them as printed if asked to. */
static uint32_t visit_memory(struct task *task, uint64_t address, uint64_t size, bool log)
{
    uint32_t all = 0;
    for (size_t got = 1; size && got; address += got, size -= got) {
        got = tracee_read(task, address, piece, lesser(size, sizeof piece));
        uint32_t checksum = crc32_of(piece, got);
        all = all * 31 + checksum;
        if (log && got)
            log_output(task, task->call.sink.stream, address, got, checksum);
    }
    if (log && size && task_is_alive(task) && proc_state(task->tid) == 't')
        warn("cannot read back some of the program's output; the replay will not print it");
    return all;
}

static uint32_t visit_data(struct task *task, uint64_t size, bool log)
{
    const struct call *call = &task->call;
    struct iovec parts[MAX_VECTOR_LENGTH];
    struct msghdr message = {.msg_iov = (void *)call->arguments[1],
                             .msg_iovlen = call->arguments[2]};
    if (call->row->sink.data == DATA_BUFFER)
        return visit_memory(task, call->arguments[1], lesser(size, call->arguments[2]), log);
    if (call->row->sink.data == DATA_MESSAGE &&
        !tracee_read_value(task, call->arguments[1], &message))
        return 0;
    size_t wanted = lesser(message.msg_iovlen, COUNT_OF(parts)) * sizeof *parts;
    size_t count = tracee_read(task, (uintptr_t)message.msg_iov, parts, wanted) / sizeof *parts;
    uint32_t all = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t part = lesser(size, parts[i].iov_len);
        all = all * 31 + visit_memory(task, (uintptr_t)parts[i].iov_base, part, log);
        size -= part;
    }
    return all;
}

void sinks_note_sleep(struct task *task)
{
    struct sink *sink = &task->call.sink;
    sink->has_slept = true;
    if (!sink->stream || sink->has_checksum || task->call.row->sink.data == DATA_FROM_DESCRIPTOR)
        return;
    sink->checksum = visit_data(task, UINT64_MAX, false);
    sink->has_checksum = true;
}

static void log_printed_file(struct task *task)
{
    const struct call *call = &task->call;
    int source = call->arguments[call->row->sink.source];
    uint64_t at = start_of_transfer(task, source, call->arguments[call->row->sink.source + 1]);
    int file = open(proc_path(task->tid, "fd/%d", source), O_RDONLY | O_CLOEXEC);
    if (file < 0)
        file = proc_borrow_descriptor(task->process->pid, source);
    for (uint64_t end = at + call->result; at < end;) {
        ssize_t got = pread(file, piece, lesser(end - at, sizeof piece), at);
        if (got <= 0) {
            warn("cannot read back what %s copied to the output; the replay will not print it",
                 call->row->name);
            break;
        }
        LOG_RECORD(RECORD_OUTPUT, NUMBER(task->process->pid), NUMBER(call->sink.stream),
                   BYTES(piece, got));
        at += got;
    }
    if (file >= 0)
        close(file);
}

static void log_printed(struct task *task)
{
    const struct call *call = &task->call;
    if (call->row->sink.data == DATA_FROM_DESCRIPTOR) {
        log_printed_file(task);
        return;
    }
    if (call->sink.has_checksum && visit_data(task, UINT64_MAX, false) != call->sink.checksum)
        warn("process %d (%s) changed a buffer while a blocked write was printing it\n"
             "the replay is exact, but prints that buffer as it was when the write returned",
             task->process->pid, task->process->name);
    visit_data(task, call->result, true);
}

static uint64_t start_of_write(const struct task *task)
{
    const struct call *call = &task->call;
    uint64_t offset = call->row->sink.offset ? call->arguments[call->row->sink.offset] : 0;
    bool by_pointer = call->row->sink.data == DATA_FROM_DESCRIPTOR;
    if (call->row->sink.offset && !by_pointer && offset != UINT64_MAX)
        return offset;
    return start_of_transfer(task, call->arguments[call->row->sink.descriptor],
                             by_pointer ? offset : 0);
}

void sinks_finish(struct task *task)
{
    const struct call *call = &task->call;
    if (call->result <= 0)
        return;
    if (call->sink.stream)
        log_printed(task);
    struct object *object =
        call->sink.inode ? object_find(call->sink.device, call->sink.inode) : NULL;
    if (!object && !call->sink.memory_of)
        return;
    struct stat source;
    if (object && call->sink.has_slept && call->row->sink.data == DATA_FROM_DESCRIPTOR &&
        proc_stat_descriptor(task->tid, call->arguments[call->row->sink.source], &source) &&
        !S_ISREG(source.st_mode))
        warn("process %d (%s) waited in %s, which then wrote to a file that is mapped\n"
             "if another thread read those bytes at once, the replay may diverge",
             task->process->pid, task->process->name, call->row->name);
    uint64_t start = start_of_write(task);
    if (object)
        object_refresh(object, start, start + call->result);
    else
        sinks_memory_changed(call->sink.memory_of, start, call->result);
}

void sinks_file_changed(struct task *task, int descriptor, uint64_t start, uint64_t end)
{
    struct stat status;
    struct object *object = proc_stat_descriptor(task->tid, descriptor, &status)
                                ? object_find(status.st_dev, status.st_ino)
                                : NULL;
    if (object)
        object_refresh(object, start, end);
}

void sinks_memory_changed(pid_t tid, uint64_t address, uint64_t size)
{
    const struct task *named = task_find(tid);
    struct task *target = named ? task_in_space(space_of(named)) : NULL;
    if (!named)
        warn("the program writes to the memory of a process outside the recording\n"
             "if such a process writes back, that is not captured, and the replay may diverge");
    if (!target)
        return;
    /* /proc/PID/mem writes even where the program cannot. */
    space_each (part, space_of(target), page_down(address), page_up(address + size)) {
        unsigned protection = part.access & ACCESS_PROTECTION;
        uint64_t at = greater(part.start, address), end = lesser(part.end, address + size);
        space_protect(target->process, part.start, part.end, protection | ACCESS_WRITE);
        for (size_t got = 1; at < end && got; at += got) {
            got = tracee_force_read(target, at, piece, lesser(end - at, sizeof piece));
            log_write(target, at, piece, got);
        }
        space_protect(target->process, part.start, part.end, protection);
    }
}
