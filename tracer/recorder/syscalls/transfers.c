/* Reading and writing. */
#include <fcntl.h>
#include <sys/sysmacros.h>

#include "recorder/buffers.h"
#include "recorder/log.h"
#include "recorder/proc.h"
#include "recorder/syscalls/table.h"

/* A file never makes a reader wait for another process, so the read needs no scratch memory. */
static void prepare_read(struct task *task, struct call *call)
{
    enum { MEMORY_DEVICES = 1, KMSG = 11 };
    struct stat status;
    if (tasks.count == 1 || !proc_stat_descriptor(task->tid, call->arguments[0], &status))
        return;
    bool is_file = (S_ISREG(status.st_mode) && status.st_size) || S_ISBLK(status.st_mode);
    bool is_generator = S_ISCHR(status.st_mode) && major(status.st_rdev) == MEMORY_DEVICES &&
                        minor(status.st_rdev) != KMSG;
    call->may_block = !is_file && !is_generator;
}

static uint64_t open_flags(const struct task *task, int descriptor)
{
    return proc_keyed_number(proc_path(task->tid, "fdinfo/%d", descriptor), "flags:", 8);
}

static void finish_read(struct task *task, struct call *call)
{
    uint64_t room = 0;
    vector_each (buffer, call->buffers)
        room += buffer->use == BUFFER_FROM_RESULT ? buffer->size : 0;
    if (!gates_may_overrun(room, call->result) ||
        !(open_flags(task, call->arguments[0]) & O_DIRECT))
        return;
    vector_each (buffer, call->buffers)
        if (buffer->use == BUFFER_FROM_RESULT && buffer->used == buffer->address)
            log_memory(task, buffer->address, buffer->size);
}

/* The direction depends on which end of the pipe it is given. */
static void prepare_vmsplice(struct task *task, struct call *call)
{
    if ((open_flags(task, call->arguments[0]) & O_ACCMODE) != O_RDONLY)
        return;
    call->sink.stream = 0;
    buffers_add_vector(
        task,
        (struct buffer){call->arguments[1],
                        lesser(call->arguments[2], UINT32_MAX) * sizeof(struct iovec), BUFFER_INPUT,
                        .parent = IN_ARGUMENT, .slot = 1},
        BUFFER_FROM_RESULT);
}

#define READ(call, ...)                                                                            \
    CALL(call, WAITS_FOR_PEER, __VA_ARGS__, .prepare = prepare_read, .finish = finish_read)
#define COPY_NOTE "fails with EINVAL if it copies to standard output from anything but a file"

const struct syscall transfer_syscalls[] = {
    READ(read, .writes = {RESULT(1, 2, char)}, .buffered = GATE_READ),
    READ(pread64, .writes = {RESULT(1, 2, char)}, .buffered = GATE_READ),
    READ(readv, .writes = {IO_VECTOR(1, 2)}),
    READ(preadv, .writes = {IO_VECTOR(1, 2)}),
    READ(preadv2, .writes = {IO_VECTOR(1, 2)}),
    CALL(write, WAITS_FOR_PEER, .buffered = GATE_WRITE, .sink = {.data = DATA_BUFFER}),
    CALL(pwrite64, WAITS_FOR_PEER, .buffered = GATE_WRITE,
         .sink = {.data = DATA_BUFFER, .offset = 3}),
    CALL(writev, WAITS_FOR_PEER, .buffered = GATE_WRITE, .sink = {.data = DATA_VECTOR}),
    CALL(pwritev, WAITS_FOR_PEER, .buffered = GATE_WRITE,
         .sink = {.data = DATA_VECTOR, .offset = 3}),
    CALL(pwritev2, WAITS_FOR_PEER, .sink = {.data = DATA_VECTOR, .offset = 3}),
    CALL(vmsplice, WAITS_FOR_PEER, .sink = {.data = DATA_VECTOR}, .prepare = prepare_vmsplice),
    CALL(sendfile, WAITS_FOR_PEER, .writes = {FIXED(2, off_t)}, .reason = COPY_NOTE,
         .sink = {.data = DATA_FROM_DESCRIPTOR, .descriptor = 0, .source = 1}),
    CALL(splice, WAITS_FOR_PEER, .writes = {FIXED(1, off_t), FIXED(3, off_t)}, .reason = COPY_NOTE,
         .sink = {.data = DATA_FROM_DESCRIPTOR, .descriptor = 2, .offset = 3, .source = 0}),
    CALL(copy_file_range, WAITS_FOR_PEER, .writes = {FIXED(1, off_t), FIXED(3, off_t)},
         .sink = {.data = DATA_FROM_DESCRIPTOR, .descriptor = 2, .offset = 3, .source = 0}),
    CALL(tee, WAITS_FOR_PEER, .reason = COPY_NOTE,
         .sink = {.data = DATA_FROM_DESCRIPTOR, .descriptor = 1, .source = 0}),

#define ASYNCHRONOUS "the kernel would write to memory at no known position"
    REFUSE(io_setup, ASYNCHRONOUS),
    REFUSE(io_destroy, ASYNCHRONOUS),
    REFUSE(io_submit, ASYNCHRONOUS),
    REFUSE(io_cancel, ASYNCHRONOUS),
    REFUSE(io_getevents, ASYNCHRONOUS),
    REFUSE(io_pgetevents, ASYNCHRONOUS),
    REFUSE(io_uring_setup, ASYNCHRONOUS),
    REFUSE(io_uring_enter, ASYNCHRONOUS),
    REFUSE(io_uring_register, ASYNCHRONOUS),
    END_OF_ROWS,
};
