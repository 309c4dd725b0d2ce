#include "sandbox/threads.h"

#include <asm/prctl.h>

#include "runtime/switch.h"
#include "sandbox/exchange.h"
#include "sandbox/system.h"

struct thread {
    struct xstate vectors;
    struct registers registers;
};

static struct thread threads[MAX_THREADS];
static size_t current;
static uint32_t host_components;

void threads_set_up(void)
{
    host_components = xstate_host_mask();
}

bool threads_have_component(enum xstate_component component)
{
    return (host_components | XSTATE_LEGACY_MASK) >> component & 1;
}

/* Where the program can change the bases by itself, only the processor knows them. */
struct registers threads_current_registers(void)
{
    if (has_base_instructions)
        __asm__ volatile("rdfsbase %0; rdgsbase %1"
                         : "=r"(guest.of[FS_BASE]), "=r"(guest.of[GS_BASE]));
    return guest;
}

bool threads_set_register(size_t index, uint64_t value)
{
    guest.of[index] = value;
    if (index != FS_BASE && index != GS_BASE)
        return true;
    if (!has_base_instructions)
        return !system_call(__NR_arch_prctl, index == FS_BASE ? ARCH_SET_FS : ARCH_SET_GS, value, 0,
                            0, 0, 0);
    bool canonical = (int64_t)(value << 16) >> 16 == (int64_t)value;
    if (canonical && index == FS_BASE)
        __asm__ volatile("wrfsbase %0" : : "r"(value));
    else if (canonical)
        __asm__ volatile("wrgsbase %0" : : "r"(value));
    return canonical;
}

bool threads_set_vector_state(const struct xstate *state)
{
    return host_components ? guarded_xrstor(state, host_components) : guarded_fxrstor(state);
}

static void save_current(void)
{
    struct thread *thread = &threads[current];
    thread->registers = threads_current_registers();
    REQUIRE(host_components ? guarded_xsave(&thread->vectors, host_components)
                            : guarded_fxsave(&thread->vectors));
}

static void load(size_t slot)
{
    current = slot;
    guest = threads[slot].registers;
    threads_set_register(FS_BASE, guest.of[FS_BASE]);
    threads_set_register(GS_BASE, guest.of[GS_BASE]);
    REQUIRE(threads_set_vector_state(&threads[slot].vectors));
}

void threads_switch(size_t slot)
{
    if (slot == current)
        return;
    save_current();
    load(slot);
}

void threads_copy(size_t from, size_t to)
{
    save_current();
    threads[to] = threads[from];
    if (to == current)
        load(to);
}

void threads_describe(size_t slot, uint8_t *out)
{
    static const uint16_t sizes[XSTATE_COMPONENTS] = {
        [XSTATE_X87] = XSTATE_LEGACY_SIZE, [XSTATE_AVX] = 256,       [XSTATE_OPMASK] = 64,
        [XSTATE_ZMM_UPPER] = 512,          [XSTATE_ZMM_HIGH] = 1024,
    };
    save_current();
    const uint8_t *vectors = (const uint8_t *)&threads[slot].vectors;
    memcpy(out, &threads[slot].registers, sizeof(struct registers));
    out += sizeof(struct registers);
    for (unsigned component = 0; component < XSTATE_COMPONENTS; out += sizes[component++]) {
        memset(out, 0, sizes[component]);
        if (sizes[component] && threads_have_component(component))
            memcpy(out, vectors + (component ? xstate_extent(component).offset : 0),
                   sizes[component]);
    }
}
