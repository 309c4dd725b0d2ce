/*
 * The sandbox's interpreter of steps. The kernel and the code cache are replaced by checks that no
 * step makes them touch the runtime.
 */
#include <errno.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include "runtime/cache.h"
#include "sandbox/apply.h"
#include "sandbox/system.h"
#include "sandbox/threads.h"

#include "input.h"

enum { LONGEST_INPUT = 1 << 16, LONGEST_COPY = 1 << 12, MOST_HALTS = 1000, DESCRIPTOR = 5 };

/* The linker puts `image_start` where the runtime usually lies. */
struct exchange exchange;
int descriptors[2 * MAX_DESCRIPTORS] = {DESCRIPTOR};
size_t descriptor_count = 1;
struct registers guest;
struct fetched stopped_at = {.is.length = 2};
uint64_t instructions;
unsigned hits;
bool has_base_instructions;

static void expect_outside(uint64_t address, uint64_t size)
{
    unsigned __int128 end = (unsigned __int128)address + size, base = (uintptr_t)image_start;
    EXPECT(!size || (end >> 64 == 0 && (end <= base || address >= base + RUNTIME_SIZE)));
}

long system_call(long number, long a, long b, long c, long d, long e, long f)
{
    (void)f;
    if (number == __NR_arch_prctl)
        return b < 0 ? -EPERM : 0;
    expect_outside(a, b);
    if (number == __NR_mmap)
        EXPECT(!(c & PROT_EXEC) && e == (d & MAP_ANONYMOUS ? -1 : DESCRIPTOR));
    else if (number == __NR_mprotect)
        EXPECT(!(c & PROT_EXEC));
    else if (number == __NR_mremap)
        expect_outside(e, c);
    else
        EXPECT(number == __NR_munmap || number == __NR_madvise);
    /* The kernel refuses a range with a hole, and any that is empty. */
    return !b ? -EINVAL : number == __NR_mremap && a <= 1 << 20 && b > 1 << 20 ? -EFAULT : 0;
}

static bool is_in_exchange(const void *place)
{
    return (uintptr_t)place - (uintptr_t)&exchange < sizeof exchange;
}

bool guarded_copy(void *to, const void *from, size_t size)
{
    static uint8_t memory[LONGEST_COPY];
    bool is_print = is_in_exchange(to) && !is_in_exchange(from);
    expect_outside((uintptr_t)(is_print ? from : to), size);
    if (is_print)
        EXPECT((uint8_t *)to >= exchange.output &&
               size <= (size_t)(exchange.output + OUTPUT_SIZE - (uint8_t *)to));
    if (size > sizeof memory)
        return false;
    memcpy(is_print ? to : memory, is_print ? memory : from, size);
    return true;
}

enum stop cache_run(uint64_t limit, uint64_t slack)
{
    uint64_t stop = guest.of[RBX] % (STOP_PROBE + 1);
    guest.of[RBX] >>= 3;
    instructions = stop == STOP_COUNT ? limit : limit - 2 * slack - (stop != STOP_FAULT);
    return stop;
}

bool triggers_watch(struct span range, bool is_write)
{
    return is_write && range.start % 2;
}

#define SUCCEEDS(name, ...)                                                                        \
    bool name(__VA_ARGS__)                                                                         \
    {                                                                                              \
        return true;                                                                               \
    }
#pragma GCC diagnostic ignored "-Wunused-parameter"
SUCCEEDS(guarded_xsave, void *area, uint32_t components)
SUCCEEDS(guarded_xrstor, const void *area, uint32_t components)
SUCCEEDS(guarded_fxsave, void *area)
SUCCEEDS(guarded_fxrstor, const void *area)

void store_flush(void)
{
}

void store_retire_range(uint64_t start, uint64_t end)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > LONGEST_INPUT)
        return 0;
    ASAN_UNPOISON_MEMORY_REGION(exchange.input, size);
    ASAN_POISON_MEMORY_REGION(exchange.input + size, LONGEST_INPUT);
    memcpy(exchange.input, data, size);
    threads_set_up();
    code_map_set(0, UINT64_MAX, CODE_NONE);
    guest = (struct registers){0};
    exchange.request = (struct request){.pause_position = size % 3 ? UINT64_MAX : 100,
                                        .options = size % 2 * OPTION_STOP_AT_SYSCALLS};
    apply_begin(size);
    for (unsigned halts = 0; halts < MOST_HALTS; halts++) {
        exchange.reply.output_size = exchange.reply.step_offset = 0;
        enum status status = apply_continue();
        EXPECT(status <= STATUS_MISSING_STATE && exchange.reply.output_size <= OUTPUT_SIZE);
        EXPECT(exchange.reply.step_offset <= size);
        if (status == STATUS_DONE || status >= STATUS_MALFORMED)
            break;
        exchange.request.pause_position = UINT64_MAX;
    }
    return 0;
}
