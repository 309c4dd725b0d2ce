#include "pintool/marks.h"

/*
 * Asking costs a round trip for each trace, which a tool that never needs state should not pay.
 * Most that do need it show that at once.
 */
enum { TRIAL_QUESTIONS = 200 };

static struct guide *guide;
static size_t count, questions;
static bool wants_addresses;
static bool decides_late; /* the tool has wanted state for code that was about to run */

static bool is_full(void)
{
    return count > COUNT_OF(guide->entries) / 4 * 3;
}

static void publish(void)
{
    guide->count = count;
    guide->wants_addresses = wants_addresses;
    guide->is_asking = !is_full() && (decides_late || questions < TRIAL_QUESTIONS);
}

void marks_attach(struct guide *shared)
{
    guide = shared;
    count = 0;
    publish();
}

static void add(uint64_t pc, unsigned marks)
{
    if (is_full())
        return;
    uint64_t *entry = &guide->entries[guide_find(guide, pc)];
    count += !*entry;
    __atomic_store_n(entry, *entry | pc << MARK_BITS | marks, __ATOMIC_RELAXED);
}

void marks_want_state(const struct ins *ins, enum IPOINT point)
{
    /* Between the iterations of a repeated instruction, the state follows from that before it. */
    unsigned marks = point == IPOINT_BEFORE ? MARK_BEFORE
                     : ins->is_repeated     ? MARK_STATE
                                            : MARK_AFTER;
    bool is_in_trace = !ins->trace->is_routine;
    /* What it has translated without asking may destroy flags that it took for dead. */
    guide->generation += is_in_trace && !decides_late && !guide->is_asking;
    decides_late |= is_in_trace;
    /* The step is no new code, and neither is what follows it. */
    add(ins->pc, is_in_trace ? marks | MARK_HEAD : marks);
    if (is_in_trace && ins != trace_last(ins->trace)) {
        add(ins->pc + ins->length, MARK_HEAD);
        add(trace_last(ins->trace)->pc, MARK_LAST);
    }
    publish();
}

void marks_mend(const struct ins *ins, enum IPOINT point)
{
    /* The result of a system call or an input comes from the pinball, after any note. */
    bool is_supplied = ins->kind >= X86_SYSCALL && ins->kind <= X86_INPUT;
    if (is_full() || (is_supplied && point != IPOINT_BEFORE))
        return;
    marks_want_state(ins, point);
    guide->generation++;
}

void marks_want_addresses(void)
{
    wants_addresses = true;
    publish();
}

void marks_admit(uint64_t pc, const struct ins *next)
{
    questions++;
    add(pc, MARK_HEAD);
    if (next)
        add(trace_last(next->trace)->pc, MARK_LAST);
    publish();
}
