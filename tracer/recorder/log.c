#include "recorder/log.h"

#include <fcntl.h>
#include <unistd.h>

#include "recorder/tracee.h"
#include "x86/xstate.h"

enum { FRAME_TARGET = 1 << 20, STEPS_TARGET = 256 << 10 };

static int output = -1;
static byte_vector frame;

/* Consecutive steps of one thread become one record. */
static struct {
    byte_vector bytes;
    pid_t pid, tid;
    uint64_t instructions;
} steps;

static struct packer room_in(byte_vector *vector, size_t size)
{
    vector_reserve(*vector, vector->count + size);
    return (struct packer){vector->items + vector->count};
}

void log_open(int descriptor)
{
    output = descriptor;
    fcntl(output, F_SETFD, FD_CLOEXEC);
    fcntl(output, F_SETPIPE_SZ, FRAME_TARGET);
    room_in(&frame, sizeof(uint32_t));
    frame.count = sizeof(uint32_t);
}

static void send_frame(void)
{
    uint32_t size = frame.count - sizeof size;
    memcpy(frame.items, &size, sizeof size);
    for (size_t sent = 0; size && sent < frame.count;) {
        ssize_t result = write(output, frame.items + sent, frame.count - sent);
        if (result < 0 && errno != EINTR)
            _exit(EXIT_OWN_FAILURE); /* the writer is gone, and has said why */
        sent += result < 0 ? 0 : result;
    }
    frame.count = sizeof size;
}

static void pack_strings(struct packer *out, const char *strings, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += !strings[i];
    pack_array(out, count);
    for (; count--; strings += strlen(strings) + 1)
        pack_binary(out, strings, strlen(strings));
}

static void append_record(enum record kind, const struct field *fields, size_t count)
{
    size_t size = (count + 2) * PACKED_NUMBER_MAX;
    for (size_t i = 0; i < count; i++)
        if (fields[i].type != FIELD_NUMBER)
            size += fields[i].number * (fields[i].type == FIELD_STRINGS ? 2 : 1);
    struct packer out = room_in(&frame, size);
    pack_array(&out, count + 1);
    pack_unsigned(&out, kind);
    for (const struct field *field = fields; field < fields + count; field++) {
        if (field->type == FIELD_NUMBER)
            pack_unsigned(&out, field->number);
        else if (field->type == FIELD_BYTES)
            pack_binary(&out, field->bytes, field->number);
        else
            pack_strings(&out, field->bytes, field->number);
    }
    frame.count = out.at - frame.items;
    if (frame.count >= FRAME_TARGET)
        send_frame();
}

static void close_steps(void)
{
    const struct field fields[] = {NUMBER(steps.pid), NUMBER(steps.tid), NUMBER(steps.instructions),
                                   BYTES(steps.bytes.items, steps.bytes.count)};
    if (steps.bytes.count)
        append_record(RECORD_STEPS, fields, COUNT_OF(fields));
    steps.bytes.count = steps.instructions = 0;
}

void log_record(enum record kind, const struct field *fields, size_t count)
{
    close_steps();
    append_record(kind, fields, count);
}

void log_flush(void)
{
    close_steps();
    send_frame();
}

static struct packer begin_step(const struct task *task, size_t payload)
{
    if (task->tid != steps.tid || steps.bytes.count >= STEPS_TARGET)
        close_steps();
    steps.pid = task->process->pid;
    steps.tid = task->tid;
    return room_in(&steps.bytes, STEP_MAX_SIZE + payload);
}

static void end_step(struct packer out)
{
    steps.bytes.count = out.at - steps.bytes.items;
}

void log_packed_steps(const struct task *task, const void *packed, size_t size,
                      uint64_t instructions)
{
    struct packer out = begin_step(task, size);
    out.at = mempcpy(out.at, packed, size);
    steps.instructions += instructions;
    end_step(out);
}

void log_run(struct task *task, enum stop stop)
{
    struct packer out = begin_step(task, 0);
    pack_run(&out, task->unlogged, stop, task->phase == PHASE_RUNNING ? NULL : &task->registers);
    if (stop == STOP_SYSCALL)
        pack_flags_of_syscall(&out, &task->registers);
    steps.instructions += task->unlogged;
    task->unlogged = 0;
    end_step(out);
}

void log_progress(struct task *task)
{
    if (task->unlogged)
        log_run(task, STOP_COUNT);
}

void log_registers(const struct task *task, uint32_t chosen)
{
    struct packer out = begin_step(task, 0);
    pack_registers(&out, &task->registers, chosen);
    end_step(out);
}

void log_result(const struct task *task, uint64_t number, int64_t result)
{
    struct packer out = begin_step(task, 0);
    pack_result(&out, number, result);
    end_step(out);
}

void log_write(const struct task *task, uint64_t address, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += MAX_PIECE) {
        size_t piece = lesser(size - done, MAX_PIECE);
        struct packer out = begin_step(task, piece);
        pack_write(&out, address + done, (const uint8_t *)bytes + done, piece);
        end_step(out);
    }
}

void log_memory(const struct task *task, uint64_t address, uint64_t size)
{
    static uint8_t piece[MAX_PIECE];
    for (size_t got = 1; size && got; address += got, size -= got) {
        got = tracee_read(task, address, piece, lesser(size, sizeof piece));
        log_write(task, address, piece, got);
    }
}

void log_output(const struct task *task, int stream, uint64_t address, size_t size,
                uint32_t checksum)
{
    const uint64_t fields[] = {STEP_PRINT, stream, address, size, checksum};
    struct packer out = begin_step(task, 0);
    pack_array(&out, COUNT_OF(fields));
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        pack_unsigned(&out, fields[i]);
    end_step(out);
}

void log_initial_vector_state(const struct task *task)
{
    struct packer out = begin_step(task, 0);
    pack_array(&out, 1);
    pack_unsigned(&out, STEP_VECTOR_STATE);
    end_step(out);
}

/* Components that the virtual processor hides are logged too, if the program uses them anyway. */
void log_vector_state(struct task *task)
{
    struct xstate state;
    uint64_t components = tracee_get_vector_state(task, &state);
    xstate_make_portable(&state, components);
    uint64_t extended = state.present & components & ~(uint64_t)XSTATE_LEGACY_MASK;
    struct packer out = begin_step(task, sizeof state);
    pack_array(&out, 3 + 2 * __builtin_popcountll(extended));
    pack_unsigned(&out, STEP_VECTOR_STATE);
    pack_unsigned(&out, XSTATE_X87);
    pack_binary(&out, &state, XSTATE_LEGACY_SIZE);
    for (unsigned component = XSTATE_AVX; component < XSTATE_COMPONENTS; component++) {
        if (extended >> component & 1) {
            struct xstate_extent extent = xstate_extent(component);
            pack_unsigned(&out, component);
            pack_binary(&out, (uint8_t *)&state + extent.offset, extent.size);
        }
    }
    end_step(out);
}
