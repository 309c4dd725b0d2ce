#include "recorder/buffers.h"

#include <sys/mman.h>
#include <sys/uio.h>

#include "recorder/log.h"
#include "recorder/runtime.h"
#include "recorder/syscalls/table.h"
#include "recorder/tracee.h"

enum {
    MAX_TRANSFER = 0x7ffff000, /* no call moves more */
    MAX_SNAPSHOT = 256 << 20,  /* larger buffers are neither compared nor redirected */
    LOGGED_WHOLE = 512,        /* smaller buffers are not worth comparing */
    MIN_SCRATCH = 128 << 10,
    MAX_ADDRESS_LENGTH = 1 << 20, /* of a socket's address or option */
};

/* Away from where the kernel puts the program's mappings, but where sanitizers allow some. */
static const uint64_t scratch_hint = 0x7e9000000000;

int buffers_add(struct task *task, struct buffer buffer)
{
    buffer.size = buffer.address ? lesser(buffer.size, MAX_TRANSFER) : 0;
    buffer.unit = buffer.unit ? buffer.unit : 1;
    buffer.used = buffer.address;
    vector_push(task->call.buffers, buffer);
    return task->call.buffers.count - 1;
}

static struct buffer in_argument(const struct task *task, unsigned argument, uint64_t size,
                                 enum buffer_use use)
{
    return (struct buffer){task->call.arguments[argument], size, use, .parent = IN_ARGUMENT,
                           .slot = argument};
}

int buffers_add_argument(struct task *task, unsigned argument, uint64_t size)
{
    return buffers_add(task, in_argument(task, argument, size, BUFFER_WHOLE));
}

void buffers_add_vector(struct task *task, struct buffer array, enum buffer_use use)
{
    struct iovec parts[MAX_VECTOR_LENGTH];
    if (array.size > sizeof parts ||
        tracee_read(task, array.address, parts, array.size) != array.size)
        return; /* the call fails before it writes */
    int parent = buffers_add(task, array);
    for (size_t i = 0; i < array.size / sizeof *parts; i++)
        buffers_add(task, (struct buffer){(uintptr_t)parts[i].iov_base, parts[i].iov_len, use,
                                          .parent = parent, .slot = i * sizeof *parts});
}

static void add_output(struct task *task, struct output output)
{
    uint64_t count = task->call.arguments[output.count];
    /* The upper half of an `int` argument is garbage; no buffer is that large anyway. */
    uint64_t size = (output.size > 1 ? (uint32_t)count : count) * output.size;
    uint32_t length;
    struct buffer buffer = in_argument(task, output.argument, size, BUFFER_FROM_RESULT);
    switch (output.sizing) {
    case SIZE_FIXED:
        buffers_add_argument(task, output.argument, output.size);
        break;
    case SIZE_ARRAY:
        buffers_add_argument(task, output.argument, size);
        break;
    case SIZE_FROM_RESULT:
        buffer.unit = output.size;
        buffers_add(task, buffer);
        break;
    case SIZE_IN_POINTER:
        if (!count || !tracee_read_value(task, count, &length))
            break;
        buffers_add_argument(task, output.argument, lesser(length, MAX_ADDRESS_LENGTH));
        buffers_add_argument(task, output.count, sizeof length);
        break;
    case SIZE_VECTOR:
        buffer.use = BUFFER_INPUT;
        buffers_add_vector(task, buffer, BUFFER_FROM_RESULT);
        break;
    default:
        break;
    }
}

void buffers_add_from_row(struct task *task)
{
    const struct syscall *row = task->call.row;
    for (size_t i = 0; i < COUNT_OF(row->writes); i++)
        add_output(task, row->writes[i]);
}

/* Only a thread's own access, or the kernel's on its behalf, makes its stack grow. */
static bool is_ungrown_stack(const struct task *task, uint64_t address)
{
    const struct mapping *mapping = space_find(space_of(task), address);
    char probe;
    return mapping && mapping->flags & MAPPING_STACK && !tracee_read_value(task, address, &probe);
}

static void take_snapshot(struct task *task, struct buffer *buffer)
{
    byte_vector *snapshots = &task->call.snapshots;
    if (buffer->size > MAX_SNAPSHOT)
        return;
    vector_reserve(*snapshots, snapshots->count + buffer->size);
    buffer->snapshot = snapshots->count;
    buffer->has_snapshot = tracee_read(task, buffer->address, snapshots->items + snapshots->count,
                                       buffer->size) == buffer->size;
    snapshots->count += buffer->size;
}

static bool find_scratch(struct task *task, uint64_t size)
{
    struct space *space = space_of(task);
    for (size_t i = space->idle_scratch.count; i-- > 0;) {
        if (space->idle_scratch.items[i].end - space->idle_scratch.items[i].start >= size) {
            task->call.scratch = space->idle_scratch.items[i];
            vector_remove(space->idle_scratch, i, 1);
            return true;
        }
    }
    static uint64_t spread;
    uint64_t rounded = MIN_SCRATCH;
    while (rounded < size)
        rounded *= 2;
    spread = (spread + rounded) % (64ULL << 30);
    const uint64_t arguments[6] = {scratch_hint + spread - rounded,
                                   rounded,
                                   PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                                   -1,
                                   0};
    long start = runtime_remote_syscall(task, true, __NR_mmap, arguments);
    if (start > 0)
        task->call.scratch = (struct range){start, start + rounded};
    return start > 0;
}

/* Keeps each buffer's place in its page, which O_DIRECT cares about. */
static uint64_t place_after(uint64_t cursor, const struct buffer *buffer)
{
    uint64_t alignment = buffer->size >= LOGGED_WHOLE ? PAGE_BYTES : 8;
    return cursor + (buffer->address - cursor) % alignment;
}

static void redirect_buffers(struct task *task)
{
    struct call *call = &task->call;
    uint64_t size = 0;
    vector_each (buffer, call->buffers)
        size = buffer->size ? place_after(size, buffer) + buffer->size : size;
    if (!size || !find_scratch(task, size))
        return;
    uint64_t cursor = call->scratch.start;
    vector_each (buffer, call->buffers) {
        /* A bad buffer stays where it is, so that the call fails as it would have. */
        const struct buffer *parent =
            buffer->parent == IN_ARGUMENT ? NULL : &call->buffers.items[buffer->parent];
        bool movable = buffer->use == BUFFER_FROM_RESULT ? !is_ungrown_stack(task, buffer->address)
                                                         : buffer->has_snapshot;
        if (!buffer->size || !movable ||
            (buffer->use != BUFFER_INPUT && !buffer->whole_is_mapped) ||
            (parent && parent->used == parent->address))
            continue;
        buffer->used = place_after(cursor, buffer);
        cursor = buffer->used + buffer->size;
        if (buffer->has_snapshot)
            tracee_must_write(task, buffer->used, call->snapshots.items + buffer->snapshot,
                              buffer->size);
        if (parent)
            tracee_must_write(task, parent->used + buffer->slot, &buffer->used,
                              sizeof buffer->used);
        else
            call->kernel_arguments[buffer->slot] = buffer->used;
    }
}

void buffers_begin(struct task *task, bool redirect)
{
    vector_each (buffer, task->call.buffers) {
        if (buffer->use != BUFFER_INPUT) {
            uint64_t writable = space_writable_size(space_of(task), buffer->address, buffer->size);
            buffer->whole_is_mapped = writable == buffer->size;
            buffer->size = writable;
        }
        bool compared = buffer->use == BUFFER_WHOLE && buffer->size > LOGGED_WHOLE;
        if (compared || (redirect && buffer->use != BUFFER_FROM_RESULT))
            take_snapshot(task, buffer);
    }
    if (redirect)
        redirect_buffers(task);
}

/* The program's buffer can have gone while the call was blocked. */
static void copy_back(struct task *task, uint64_t address, const uint8_t *bytes, size_t size)
{
    size_t written = tracee_write(task, address, bytes, size);
    log_write(task, address, bytes, written);
    if (written < size)
        task->call.result = -EFAULT;
}

static void finish_prefix(struct task *task, const struct buffer *buffer, uint64_t size)
{
    static uint8_t piece[MAX_PIECE];
    if (buffer->used == buffer->address) {
        log_memory(task, buffer->address,
                   lesser(size, space_writable_size(space_of(task), buffer->address, size)));
        return;
    }
    for (uint64_t done = 0; done < size; done += sizeof piece) {
        size_t count = lesser(size - done, sizeof piece);
        tracee_must_read(task, buffer->used + done, piece, count);
        copy_back(task, buffer->address + done, piece, count);
    }
}

/* Takes only the bytes that the kernel changed: other threads may have written the rest. */
static void finish_compared(struct task *task, int index)
{
    enum { GAP = 64 }; /* of equal bytes, which starts a new step */
    static byte_vector now;
    const struct call *call = &task->call;
    const struct buffer *buffer = &call->buffers.items[index];
    const uint8_t *before = call->snapshots.items + buffer->snapshot;
    vector_reserve(now, buffer->size);
    size_t size = tracee_read(task, buffer->used, now.items, buffer->size);
    vector_each (child, call->buffers)
        if (child->parent == index && child->slot + sizeof child->address <= size)
            memcpy(now.items + child->slot, before + child->slot, sizeof child->address);

    for (size_t start = 0, end; start < size; start = end) {
        end = start + 1;
        if (now.items[start] == before[start])
            continue;
        for (size_t at = end; at < size && at < end + GAP; at++)
            end = now.items[at] != before[at] ? at + 1 : end;
        if (buffer->used == buffer->address) {
            log_write(task, buffer->address + start, now.items + start, end - start);
            continue;
        }
        static byte_vector merged;
        vector_reserve(merged, end - start);
        tracee_read(task, buffer->address + start, merged.items, end - start);
        for (size_t at = start; at < end; at++)
            if (now.items[at] != before[at])
                merged.items[at - start] = now.items[at];
        copy_back(task, buffer->address + start, merged.items, end - start);
    }
}

void buffers_finish(struct task *task)
{
    struct call *call = &task->call;
    uint64_t units_left = call_failed(call) ? 0 : call->result;
    /* A copy that faults half-way has written more than the result says. */
    bool faulted = call->result == -EFAULT;
    vector_each (buffer, call->buffers)
        faulted |= buffer->use == BUFFER_FROM_RESULT && !buffer->whole_is_mapped;
    for (size_t i = 0; i < call->buffers.count; i++) {
        const struct buffer *buffer = &call->buffers.items[i];
        if (buffer->use == BUFFER_FROM_RESULT) {
            uint64_t units = lesser(units_left, buffer->size / buffer->unit);
            bool whole = faulted && buffer->used == buffer->address;
            units_left -= units;
            finish_prefix(task, buffer, whole ? buffer->size : units * buffer->unit);
        } else if (buffer->use == BUFFER_WHOLE && buffer->has_snapshot) {
            finish_compared(task, i);
        } else if (buffer->use == BUFFER_WHOLE) {
            finish_prefix(task, buffer, buffer->size);
        }
    }
}

void buffers_release_scratch(struct task *task)
{
    if (task->call.scratch.start)
        vector_push(space_of(task)->idle_scratch, task->call.scratch);
    task->call.scratch.start = 0;
}

int buffers_answer(struct task *task, uint64_t address, const void *bytes, size_t size)
{
    size_t written = tracee_write(task, address, bytes, size);
    log_write(task, address, bytes, written);
    return written == size ? 0 : -EFAULT;
}
