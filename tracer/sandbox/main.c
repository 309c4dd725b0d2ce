/*
 * The process that a replay runs in: one for each address space of the program. It moves itself
 * to where the program leaves room, throws away everything else, confines itself, and then serves
 * the engine (exchange.h).
 */
#include <sys/mman.h>

#include "runtime/cache.h"
#include "runtime/emulate.h"
#include "sandbox/apply.h"
#include "sandbox/system.h"
#include "sandbox/threads.h"

_Static_assert(sizeof exchange.probes <= 1 << 20 && sizeof exchange.guide <= 9 << 20,
               "replay/_exchange.py leaves them this much");

struct exchange exchange __attribute__((aligned(PAGE_BYTES)));
int descriptors[2 * MAX_DESCRIPTORS]; /* a fork can come while the input has some */
size_t descriptor_count;

/* These two are set before the move, so they must lie in the part that is copied. */
static bool can_write_bases __attribute__((section(".data")));
static struct {
    uint32_t base, xcr0;
} greeting __attribute__((section(".data")));

long sandbox_move(const uint64_t *initial_stack);
_Noreturn void sandbox_main(void) __attribute__((visibility("hidden")));

static uint64_t auxiliary_value(const uint64_t *initial_stack, uint64_t type)
{
    const uint64_t *word = initial_stack + initial_stack[0] + 2; /* past argc and argv */
    while (*word++)
        continue;
    while (word[0] && word[0] != type)
        word += 2;
    return word[0] ? word[1] : 0;
}

/* Returns the distance from this image to its copy. */
long sandbox_move(const uint64_t *initial_stack)
{
    enum { HWCAP2_BASE_INSTRUCTIONS = 2 };
    can_write_bases = auxiliary_value(initial_stack, AT_HWCAP2) & HWCAP2_BASE_INSTRUCTIONS;
    if (system_call(__NR_read, CONTROL_SOCKET, (long)&greeting, sizeof greeting, 0, 0, 0) !=
        sizeof greeting)
        system_exit(EXIT_CLOSED);
    long base =
        system_call(__NR_mmap, greeting.base, RUNTIME_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base != greeting.base)
        system_exit(EXIT_NO_ROOM);
    memcpy((char *)base, image_start, (uintptr_t)image_loaded_end - (uintptr_t)image_start);
    image_relocate((char *)base);
    return base - (long)image_start;
}

static void close_descriptors(void)
{
    while (descriptor_count)
        system_call(__NR_close, descriptors[--descriptor_count], 0, 0, 0, 0, 0);
}

static void map_exchange(int descriptor)
{
    if (system_call(__NR_mmap, (long)&exchange, sizeof exchange, PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_FIXED, descriptor, 0) < 0)
        system_exit(EXIT_NO_ROOM);
}

static enum status serve_continue(void)
{
    uint64_t options = exchange.request.options;
    if (options & OPTION_RESTART_PROBES)
        probes_restart(&exchange.probes, exchange.counters);
    guide_consult(&exchange.guide);
    probes_set_stream(exchange.streams[options & OPTION_SECOND_STREAM ? 1 : 0], STREAM_WORDS,
                      exchange.request.enough_words);
    enum status status = apply_continue();
    exchange.reply.stream_words = probes_stream_words();
    exchange.reply.reach = watched_reach;
    exchange.reply.top_of_stack = 0;
    if (status == STATUS_PROBE && hits & (HIT_BREAKPOINT | HIT_RETURN))
        guarded_copy(&exchange.reply.top_of_stack, (const void *)guest.of[RSP], sizeof(uint64_t));
    if (status == STATUS_DONE)
        close_descriptors();
    exchange.reply.registers = threads_current_registers();
    return status;
}

static enum status serve_apply(void)
{
    apply_begin(exchange.request.argument);
    return serve_continue();
}

/* Both copies reply, each on its own socket. */
static enum status serve_fork(void)
{
    long child = system_fork();
    if (child == 0) {
        system_call(__NR_dup2, descriptors[descriptor_count - 2], CONTROL_SOCKET, 0, 0, 0, 0);
        map_exchange(descriptors[descriptor_count - 1]);
        cache_forget_hits();
    }
    close_descriptors();
    return child < 0 ? with_detail(STATUS_REFUSED, -child) : STATUS_DONE;
}

static enum status serve_read(void)
{
    uint64_t address = exchange.request.argument, size = lesser(exchange.request.size, OUTPUT_SIZE);
    bool readable = memory_is_outside_runtime(address, size) &&
                    guarded_copy(exchange.output, (const void *)address, size);
    return readable ? STATUS_DONE : STATUS_BAD_ADDRESS;
}

static enum status serve_thread(void)
{
    threads_describe(exchange.request.argument % MAX_THREADS, exchange.output);
    return STATUS_DONE;
}

static enum status (*const servers[])(void) = {
    [COMMAND_APPLY] = serve_apply, [COMMAND_CONTINUE] = serve_continue, [COMMAND_FORK] = serve_fork,
    [COMMAND_READ] = serve_read,   [COMMAND_THREAD] = serve_thread,
};

static void use_huge_pages(uintptr_t start, size_t size)
{
    system_call(__NR_madvise, (long)start, (long)size, MADV_HUGEPAGE, 0, 0, 0);
}

_Noreturn void sandbox_main(void)
{
    store_offer_huge_areas(use_huge_pages);
    system_confine();
    descriptor_count = system_receive(descriptors, false);
    map_exchange(descriptors[0]);
    close_descriptors();
    virtual_xcr0 = greeting.xcr0;
    has_base_instructions = can_write_bases;
    threads_set_up();
    store_flush();
    for (bool is_halted = false;;) {
        descriptor_count += system_receive(descriptors + descriptor_count, is_halted);
        REQUIRE(exchange.request.command < COUNT_OF(servers));
        exchange.reply.output_size = 0;
        enum status status = servers[exchange.request.command]();
        is_halted = status != STATUS_DONE || exchange.request.command >= COMMAND_READ;
        exchange.reply.status = status;
        exchange.reply.position = instructions;
        exchange.reply.last_signal = last_signal;
        system_reply();
    }
}
