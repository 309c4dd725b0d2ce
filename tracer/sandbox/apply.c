#include "sandbox/apply.h"

#include "runtime/cache.h"
#include "runtime/crc32.h"
#include "sandbox/threads.h"

/* How far a thread may run past an instruction that should stop it; saves stepping up to it. */
enum { OVERRUN = 1 << 16 };

static struct unpacker input;
static size_t field_count; /* of the step being applied, without its kind */

/* A run that paused keeps its target. */
static bool run_in_progress;
static uint64_t run_target;

static bool write_is_announced;

static enum status syscall_status(enum status status)
{
    return exchange.request.options & OPTION_STOP_AT_SYSCALLS ? status : STATUS_DONE;
}

static enum stop run_towards(uint64_t target, enum stop expected, uint64_t pause)
{
    if (expected == STOP_COUNT)
        return cache_run(lesser(target, pause), 0);
    if (pause - instructions <= target - instructions + OVERRUN)
        return cache_run(pause, 0);
    return cache_run(target + OVERRUN, OVERRUN / 2);
}

static enum status apply_run(struct unpacker *in)
{
    uint64_t count = unpack_number(in), expected = unpack_number(in);
    bool checked = !unpack_nil(in);
    uint32_t checksum = checked ? unpack_number(in) : 0;
    if (in->bad || expected > STOP_FAULT || count >> 48)
        return STATUS_MALFORMED;
    if (!run_in_progress)
        run_target = instructions + count;
    exchange.reply.expected_position = run_target;

    uint64_t pause = exchange.request.pause_position;
    if (pause < instructions)
        pause = UINT64_MAX;
    enum stop stop = run_towards(run_target, expected, pause);
    bool unfinished =
        instructions < run_target || (instructions == run_target && expected == STOP_FAULT);
    run_in_progress =
        stop == STOP_PROBE || (stop == STOP_COUNT && instructions == pause && unfinished);
    if (run_in_progress)
        return stop == STOP_PROBE ? with_detail(STATUS_PROBE, hits) : STATUS_PAUSED;

    bool retires = stop == STOP_SYSCALL || stop == STOP_INPUT;
    if (stop != expected || instructions + retires != run_target)
        return with_detail(STATUS_WRONG_STOP, stop);
    struct registers after = guest;
    if (retires)
        registers_retire(&after, stop, stopped_at.is.length);
    if (checked && registers_checksum(&after) != checksum)
        return with_detail(STATUS_WRONG_REGISTERS, registers_checksum(&after));
    if (retires)
        cache_retire(stop);
    return stop == STOP_SYSCALL ? with_detail(syscall_status(STATUS_SYSCALL_ENTRY), stopped_at.pc)
                                : STATUS_DONE;
}

static enum status apply_registers(struct unpacker *in)
{
    for (size_t i = 0; i < field_count / 2; i++) {
        uint64_t index = unpack_number(in), value = unpack_number(in);
        if (in->bad || index >= REGISTER_COUNT || !threads_set_register(index, value))
            return STATUS_MALFORMED;
    }
    return STATUS_DONE;
}

static enum status apply_write(struct unpacker *in)
{
    size_t size;
    uint64_t address = unpack_number(in);
    const uint8_t *bytes = unpack_binary(in, &size);
    if (in->bad || !memory_is_outside_runtime(address, size))
        return STATUS_MALFORMED;
    bool watched = triggers_watch((struct span){address, address + size}, true);
    write_is_announced = watched && !write_is_announced;
    if (write_is_announced)
        return STATUS_BEFORE_WRITE;
    if (!guarded_copy((void *)address, bytes, size))
        return STATUS_BAD_ADDRESS;
    return watched ? STATUS_AFTER_WRITE : STATUS_DONE;
}

static enum status apply_vector_state(struct unpacker *in)
{
    static struct xstate state;
    state = (struct xstate){.control = X87_INITIAL_CONTROL, .mxcsr = MXCSR_INITIAL};
    for (size_t i = 0; i < field_count / 2; i++) {
        size_t size;
        uint64_t component = unpack_number(in);
        const uint8_t *bytes = unpack_binary(in, &size);
        if (in->bad || component == XSTATE_SSE || component >= XSTATE_COMPONENTS)
            return STATUS_MALFORMED;
        if (!threads_have_component(component))
            return with_detail(STATUS_MISSING_STATE, component);
        struct xstate_extent extent = {0, XSTATE_LEGACY_SIZE};
        if (component != XSTATE_X87)
            extent = xstate_extent(component);
        if (size != extent.size)
            return STATUS_MALFORMED;
        memcpy((uint8_t *)&state + extent.offset, bytes, size);
        state.present |= component == XSTATE_X87 ? XSTATE_LEGACY_MASK : 1U << component;
    }
    return threads_set_vector_state(&state) ? STATUS_DONE : STATUS_MALFORMED;
}

static enum status apply_result(struct unpacker *in)
{
    unpack_number(in); /* the number of the call is for plugins */
    guest.of[RAX] = unpack_number(in);
    return syscall_status(STATUS_SYSCALL_EXIT);
}

static enum status apply_print(struct unpacker *in)
{
    uint64_t stream = unpack_number(in), address = unpack_number(in), size = unpack_number(in);
    uint32_t checksum = unpack_number(in);
    struct output_header header = {stream, size};
    if (in->bad || size > OUTPUT_SIZE - sizeof header || !memory_is_outside_runtime(address, size))
        return STATUS_MALFORMED;
    if (exchange.reply.output_size + sizeof header + size > OUTPUT_SIZE)
        return STATUS_OUTPUT_FULL;
    uint8_t *place = exchange.output + exchange.reply.output_size;
    if (!guarded_copy(place + sizeof header, (const void *)address, size))
        return STATUS_BAD_ADDRESS;
    uint32_t found = crc32_of(place + sizeof header, size);
    if (found != checksum)
        return with_detail(STATUS_WRONG_OUTPUT, found);
    memcpy(place, &header, sizeof header);
    exchange.reply.output_size += sizeof header + size;
    return STATUS_DONE;
}

static enum status apply_switch(struct unpacker *in)
{
    uint64_t slot = unpack_number(in);
    instructions = unpack_number(in);
    if (slot >= MAX_THREADS)
        return STATUS_MALFORMED;
    threads_switch(slot);
    return STATUS_DONE;
}

static enum status apply_expect(struct unpacker *in)
{
    return unpack_number(in) == instructions ? STATUS_DONE : STATUS_MALFORMED;
}

static enum status apply_copy_thread(struct unpacker *in)
{
    uint64_t from = unpack_number(in), to = unpack_number(in);
    if (from >= MAX_THREADS || to >= MAX_THREADS)
        return STATUS_MALFORMED;
    threads_copy(from, to);
    return STATUS_DONE;
}

enum { PAIRS = -1 };

static const struct {
    enum status (*apply)(struct unpacker *);
    int fields;
} handlers[OPERATION_END] = {
    [STEP_RUN] = {apply_run, 3},
    [STEP_REGISTERS] = {apply_registers, PAIRS},
    [STEP_WRITE] = {apply_write, 2},
    [STEP_VECTOR_STATE] = {apply_vector_state, PAIRS},
    [STEP_RESULT] = {apply_result, 2},
    [STEP_PRINT] = {apply_print, 4},
    [OPERATION_SWITCH] = {apply_switch, 2},
    [OPERATION_EXPECT] = {apply_expect, 1},
    [OPERATION_COPY_THREAD] = {apply_copy_thread, 2},
    [OPERATION_MAP] = {memory_map, 5},
    [OPERATION_UNMAP] = {memory_unmap, 2},
    [OPERATION_PROTECT] = {memory_protect, 3},
    [OPERATION_MOVE] = {memory_move, 4},
    [OPERATION_DISCARD] = {memory_discard, 2},
};

static enum status apply_next(struct unpacker *in)
{
    field_count = unpack_array(in) - 1;
    uint64_t kind = unpack_number(in);
    if (in->bad || kind >= OPERATION_END)
        return STATUS_MALFORMED;
    int fields = handlers[kind].fields;
    if (fields == PAIRS ? field_count % 2 != 0 : field_count != (size_t)fields)
        return STATUS_MALFORMED;
    enum status status = handlers[kind].apply(in);
    return in->bad ? STATUS_MALFORMED : status;
}

void apply_begin(size_t input_size)
{
    input =
        (struct unpacker){exchange.input, exchange.input + lesser(input_size, INPUT_SIZE), false};
    run_in_progress = false;
}

enum status apply_continue(void)
{
    while (input.at < input.end) {
        struct unpacker step = input;
        enum status status = apply_next(&step);
        exchange.reply.step_offset = input.at - exchange.input;
        if (status == STATUS_DONE ||
            (status >= STATUS_AFTER_WRITE && status <= STATUS_SYSCALL_EXIT))
            input = step;
        if (status != STATUS_DONE)
            return status;
    }
    return STATUS_DONE;
}
