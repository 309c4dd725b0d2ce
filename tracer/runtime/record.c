/* The runtime's side of a recording: runs one thread, and logs what needs no help. */
#include <sys/mman.h>

#include "runtime/cache.h"
#include "runtime/cpuid.h"
#include "runtime/emulate.h"
#include "runtime/translate.h"

enum {
    ATTENTION_INTERVAL = 1 << 20, /* instructions between looks at `attention` */
    EXACT_SLICE = 4096,           /* shorter slices end exactly where they are meant to */
    SPINS_BEFORE_YIELD = 16,
    CALLS_BEFORE_YIELD = 256, /* they take time that the count of instructions does not show */
    LOG_RESERVE = LARGEST_BUFFERED_OUTPUT + 4096, /* more than any one input or call logs */
};

struct context context __attribute__((visibility("hidden")));
static volatile struct mailbox *const mailbox = &context.mailbox;

void record_run(int trap_result);

/* Starts the log entry of an instruction that has been counted, given the registers before it. */
static struct packer begin_entry(enum stop stop, struct registers registers)
{
    struct packer out = {context.log + mailbox->logged.size};
    registers_retire(&registers, stop, stopped_at.is.length);
    pack_run(&out, instructions - mailbox->logged.instructions, stop, &registers);
    return out;
}

static void commit_entry(const struct packer *out)
{
    union log_mark mark = {.size = out->at - context.log, .instructions = instructions};
    __asm__ volatile("" : : : "memory");
    mailbox->logged.both = mark.both;
}

static enum stop log_input(void)
{
    struct registers before = guest;
    enum stop stop = cache_run_input();
    if (stop != STOP_COUNT)
        return stop;
    if (stopped_at.kind == X86_CPUID)
        cpuid_apply_masks(before.of[RAX], before.of[RCX], &context.settings);
    uint32_t written = 1 << RFLAGS;
    for (unsigned i = RAX; i <= R15; i++)
        written |= (guest.of[i] != before.of[i]) << i;
    struct packer out = begin_entry(STOP_INPUT, before);
    pack_registers(&out, &guest, written);
    commit_entry(&out);
    return STOP_COUNT;
}

static unsigned spins, calls;

static enum stop log_syscall(void)
{
    uint64_t number = guest.of[RAX];
    if (number >= SYSCALL_TABLE_SIZE)
        return STOP_SYSCALL;
    const struct buffered_call *call = &context.settings.buffered_calls[number];
    long result;
    if (!gates_try(call, &context.mailbox.clearance, &guest, &result))
        return STOP_SYSCALL;
    calls += call->gate != GATE_OPEN;
    struct registers before = guest;
    cache_retire(STOP_SYSCALL);
    struct packer out = begin_entry(STOP_SYSCALL, before);
    pack_flags_of_syscall(&out, &guest);
    for (size_t i = 0; i < COUNT_OF(call->outputs); i++) {
        uint64_t address = guest.of[syscall_argument_registers[call->outputs[i].argument]];
        uint64_t size = result < 0 ? 0 : gates_output_size(call, call->outputs[i], &guest, result);
        if (size)
            pack_write(&out, address, (const void *)address, size);
    }
    pack_result(&out, number, result);
    guest.of[RAX] = result;
    commit_entry(&out);
    return STOP_COUNT;
}

/* Returns STOP_COUNT if the thread can go on. */
static enum stop run_and_log(uint64_t limit, uint64_t slack)
{
    enum stop stop = cache_run(limit, slack);
    if (stop == STOP_PROBE && aim_allows_step()) {
        stop = cache_run(instructions + 1, 0);
        stop = stop == STOP_COUNT && !aim->targets ? STOP_PROBE : stop;
    }
    mailbox->instructions = instructions;
    if (stop == STOP_INPUT)
        return log_input();
    if (stop == STOP_SYSCALL)
        return log_syscall();
    if (stop == STOP_PAUSE && !(mailbox->yield_at_spin && ++spins == SPINS_BEFORE_YIELD))
        return STOP_COUNT;
    return stop;
}

static bool can_go_on(enum stop stop)
{
    return stop == STOP_COUNT && !mailbox->attention &&
           mailbox->logged.size < LOG_SIZE - LOG_RESERVE &&
           !(mailbox->yield_at_spin && calls >= CALLS_BEFORE_YIELD);
}

static enum stop run_slice(void)
{
    uint64_t slice = mailbox->limit - instructions;
    uint64_t slack = slice > EXACT_SLICE ? lesser(slice / 4, ATTENTION_INTERVAL / 2) : 0;
    enum stop stop;
    spins = calls = 0;
    aim = mailbox->aim.kind ? &context.mailbox.aim : NULL;
    aim_prepare();
    do
        stop = run_and_log(lesser(mailbox->limit, instructions + ATTENTION_INTERVAL), slack);
    while (can_go_on(stop) && mailbox->limit - instructions > slack);
    return stop;
}

static void use_huge_pages(uintptr_t start, size_t size)
{
    SYSTEM_CALL(madvise, (long)start, (long)size, MADV_HUGEPAGE);
}

static void set_up(void)
{
    image_relocate(image_start);
    store_offer_huge_areas(use_huge_pages);
    virtual_xcr0 = context.settings.xcr0;
    translate_exits_at_pause = true;
    store_flush();
}

/* Leaves in `guest` the registers for the system call that stops the thread. */
void record_run(int trap_result)
{
    if (!mailbox->unread) {
        mailbox->rejection = trap_result;
        guest.of[RAX] = TRAP_ONLY;
        return;
    }
    mailbox->unread = false;
    if (!hot.at)
        set_up();
    for (size_t i = 0; i < mailbox->code_change_count; i++)
        code_map_set(context.code_changes[i].start, context.code_changes[i].end,
                     context.code_changes[i].kind);
    mailbox->code_change_count = 0;
    guest = context.mailbox.guest;
    instructions = mailbox->instructions;

    enum stop stop = run_slice();

    if (stop == STOP_FAULT)
        mailbox->midway = plan_fetch(guest.of[RIP], &stopped_at) != CODE_NONE &&
                          x86_can_fault_midway(&stopped_at.is);
    if (stop == STOP_UNRUNNABLE)
        mailbox->midway = stopped_at.pc == guest.of[RIP] && stopped_at.kind == X86_INDIRECT_CALL;
    context.mailbox.guest = guest;
    mailbox->instructions = instructions;
    mailbox->stop = stop;
    mailbox->length = stopped_at.is.length;
    if (stop != STOP_SYSCALL)
        guest.of[RAX] = TRAP_ONLY;
}
