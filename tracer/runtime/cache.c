#include "runtime/cache.h"

#include <cpuid.h>

#include "runtime/emulate.h"
#include "runtime/probes.h"
#include "runtime/translate.h"

uint64_t instructions;
struct fetched stopped_at;

/* Whether the latest exit asked for a single step. */
static bool step_is_wanted;

/* The hits that the instruction at rip has already caused. */
static unsigned passed;

void cache_forget_hits(void)
{
    passed = 0;
}

static bool is_repeated_string(uint64_t pc)
{
    struct fetched item;
    return plan_fetch(pc, &item) != CODE_NONE && item.is.repeat &&
           x86_implicit_access(&item.is) == X86_STRING;
}

static enum stop after_fault(void)
{
    struct site site;
    REQUIRE(store_locate(faulting_code, &site));
    if (site.spilled != NO_REGISTER)
        guest.of[site.spilled] = spill_slot;
    guest.of[RIP] = site.pc;
    instructions = clock_read(site.count);
    notes_cut(faulting_code, active_probes && is_repeated_string(site.pc));
    return STOP_FAULT;
}

static enum stop run_emulated(uint32_t origin)
{
    if (plan_fetch(guest.of[RIP], &stopped_at) == CODE_NONE)
        return STOP_UNRUNNABLE;
    enum stop stop = emulate(&stopped_at);
    instructions += stop == STOP_COUNT || stop == STOP_PAUSE;
    if (stop == STOP_FAULT)
        notes_cut(origin, false);
    return stop;
}

static bool is_canonical(uint64_t address)
{
    enum { FIVE_LEVEL_PAGING = 1 << 16 };
    unsigned eax, ebx, ecx = 0, edx;
    if ((int64_t)(address << 16) >> 16 == (int64_t)address)
        return true;
    __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx);
    return ecx & FIVE_LEVEL_PAGING && (int64_t)(address << 7) >> 7 == (int64_t)address;
}

/* Takes back the branch that has just retired, which the processor would have refused. */
static enum stop undo_branch(void)
{
    struct site site;
    REQUIRE(store_locate(source_slot, &site) && plan_fetch(site.pc, &stopped_at) != CODE_NONE);
    if (stopped_at.kind == X86_RETURN)
        guest.of[RSP] -= 8 + (uint16_t)stopped_at.is.immediate;
    else if (stopped_at.kind == X86_INDIRECT_CALL)
        guest.of[RSP] += 8;
    guest.of[RIP] = site.pc;
    instructions--;
    notes_cut(source_slot, false);
    return STOP_UNRUNNABLE;
}

/* Brings `guest` and `instructions` up to date. Returns STOP_COUNT if the thread can go on. */
static enum stop after_leaving(void)
{
    if (exit_slot == LEFT_BY_FAULT)
        return after_fault();
    if (exit_slot == LEFT_BY_INDIRECT_MISS) {
        guest.of[RIP] = target_slot;
        instructions = clock_read(0);
        if (!is_canonical(target_slot))
            return undo_branch();
        translate_link_indirect(target_slot);
        return STOP_COUNT;
    }
    const struct exit *exit = from_low_address(exit_slot);
    guest.of[RIP] = exit->kind == EXIT_TARGET ? target_slot : exit->pc;
    instructions = clock_read(exit->count);
    if (exit->kind == EXIT_TARGET && !is_canonical(target_slot))
        return undo_branch();
    if (exit->kind == EXIT_LINK)
        translate_link(exit);
    else if (exit->kind == EXIT_LINK_CALL)
        translate_link_call(exit);
    else if (exit->kind == EXIT_STALE)
        store_retire(from_low_address(exit->trace));
    else if (exit->kind == EXIT_EXPIRED || exit->kind == EXIT_STEP)
        notes_cut(exit->origin, false);
    else if (exit->kind == EXIT_AIM)
        return STOP_PROBE;
    step_is_wanted = exit->kind == EXIT_STEP;
    return exit->kind == EXIT_EMULATE ? run_emulated(exit->origin) : STOP_COUNT;
}

static enum stop enter(enum entry entry, uint64_t allowance)
{
    if (!store_has_room() || (guest.of[RFLAGS] & FLAG_ALIGNMENT_CHECK && store_has_unaligned_loads))
        store_flush();
    const struct trace *trace = translate(guest.of[RIP], entry, 0);
    if (!trace)
        return STOP_UNRUNNABLE;
    if (active_probes)
        allowance = lesser(allowance, notes_enter(instructions));
    clock_wind(instructions, trace->potential, allowance);
    step_is_wanted = false;
    cache_enter(from_low_address(trace->code));
    return after_leaving();
}

static enum stop step_with_state(unsigned marks)
{
    uint64_t position = instructions;
    struct excerpted places = guide_plan_excerpts();
    if (marks & MARK_BEFORE)
        guide_note_state(MARK_BEFORE, position, places);
    enum stop stop = enter(ENTRY_STEP, 0);
    if (marks & MARK_AFTER && instructions > position)
        guide_note_state(MARK_AFTER, position, places);
    return stop;
}

static enum stop run_probed(bool stepping, uint64_t allowance)
{
    hits = notes_check_room();
    unsigned due = hits ? 0 : triggers_due();
    hits |= due & ~passed;
    passed |= due;
    if (!hits && guide_must_ask(guest.of[RIP]) && !stepping)
        hits = HIT_NEW_CODE;
    if (hits)
        return STOP_PROBE;
    uint64_t before = instructions;
    unsigned marks = guide_marks(guest.of[RIP]);
    enum stop stop = marks & MARK_STATE                  ? step_with_state(marks)
                     : stepping || due || step_is_wanted ? enter(ENTRY_STEP, 0)
                                                         : enter(ENTRY_DIRECT, allowance);
    if (stop == STOP_COUNT && instructions == before)
        return STOP_COUNT;
    passed = 0;
    hits = due & HIT_REACH ? HIT_REACHED : 0;
    return stop == STOP_COUNT && hits ? STOP_PROBE : stop;
}

enum stop cache_run(uint64_t limit, uint64_t slack)
{
    /* An update at the head of a trace can use up a small allowance before anything has run. */
    bool stalled = false;
    while (limit - instructions > slack) {
        uint64_t remaining = limit - instructions;
        bool stepping = stalled || remaining < CLOCK_MARGIN + CLOCK_SLOTS;
        uint64_t allowance = stepping ? 0 : remaining - CLOCK_MARGIN;
        enum stop stop = active_probes ? run_probed(stepping, allowance)
                                       : enter(stepping ? ENTRY_STEP : ENTRY_DIRECT, allowance);
        REQUIRE(instructions <= limit);
        /* After a flush the engine must learn all pieces again, which only counts make up for. */
        if (!(active_probes & ~PROBE_COUNTS))
            store_age((remaining - (limit - instructions)) / (active_probes ? 4 : 1));
        if (stop != STOP_COUNT)
            return stop;
        stalled = limit - instructions == remaining;
    }
    return STOP_COUNT;
}

enum stop cache_run_input(void)
{
    uint64_t before = instructions;
    enum stop stop = STOP_COUNT;
    /* The first try may only find that the cached copy is of older code. */
    while (stop == STOP_COUNT && instructions == before)
        stop = enter(ENTRY_INPUT, 0);
    return stop;
}
