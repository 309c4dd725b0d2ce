#include "pintool/traces.h"

#include "pintool/callbacks.h"
#include "pintool/calls.h"
#include "pintool/images.h"
#include "pintool/memo.h"
#include "pintool/moment.h"
#include "pintool/passages.h"

static struct memo live; /* by address */
static VECTOR(struct trace *) dead;

static struct ins describe(uint64_t pc, const uint8_t *bytes, const struct x86_instruction *is)
{
    enum x86_implicit implicit = x86_implicit_access(is);
    struct ins ins = {.pc = pc,
                      .form = NOT_FOUND,
                      .encoding = NOT_FOUND,
                      .length = is->length,
                      .kind = x86_classify(is),
                      .is_repeated = is->repeat && implicit == X86_STRING,
                      .is_conditional_move = x86_predicate(is) != X86_UNCONDITIONAL,
                      .may_access = implicit || x86_operand_bound(is)};
    memcpy(ins.bytes, bytes, is->length);
    return ins;
}

static bool ends_trace(const struct ins *ins)
{
    return !ins_falls_through(ins) || ins->is_repeated || ins->kind == X86_CPUID ||
           ins->kind == X86_POPF || ins->kind == X86_UNDEFINED;
}

static void form_blocks(struct trace *trace)
{
    for (size_t i = 0; i < trace->count; i++) {
        if (!i || ins_is_conditional(&trace->items[i - 1]))
            trace->blocks[trace->block_count++].first = &trace->items[i];
        struct block *block = &trace->blocks[trace->block_count - 1];
        block->first->block_size = ++block->count;
    }
}

struct trace *trace_decode(uint64_t pc, const uint8_t *bytes, size_t size, size_t limit,
                           bool is_routine)
{
    static VECTOR(struct ins) items;
    struct x86_instruction is;
    items.count = 0;
    for (size_t at = 0, branches = 0;
         items.count < limit && x86_decode(bytes + at, lesser(size - at, X86_MAX_LENGTH), &is);
         at += is.length) {
        struct ins ins = describe(pc + at, bytes + at, &is);
        vector_push(items, ins);
        branches += ins_is_conditional(&ins);
        if (!is_routine && (ends_trace(&ins) || branches == MAX_BLOCKS))
            break;
    }
    if (!items.count)
        return NULL;
    struct trace *trace = allocate(sizeof *trace + items.count * sizeof *items.items);
    trace->count = items.count;
    trace->is_routine = is_routine;
    for (size_t i = 0; i < items.count; i++) {
        trace->items[i] = items.items[i];
        trace->items[i].trace = trace;
    }
    if (!is_routine)
        form_blocks(trace);
    return trace;
}

void trace_free(struct trace *trace)
{
    for (size_t i = 0; trace && i < trace->count; i++)
        calls_free(trace->items[i].calls);
    free(trace);
}

static const uint8_t *bytes_of(const struct member *member)
{
    return program->instructions.items[member->instruction].bytes;
}

bool traces_agree(const struct ins *ins, struct evidence evidence)
{
    size_t count = lesser(evidence.count, trace_last(ins->trace) - ins + 1);
    for (size_t i = 0; i < count; i++)
        if (ins[i].pc != evidence.members[i].pc ||
            memcmp(ins[i].bytes, bytes_of(&evidence.members[i]), sizeof ins->bytes) != 0)
            return false;
    return true;
}

static bool is_whole(const struct trace *trace, size_t limit)
{
    const struct ins *last = trace ? trace_last(trace) : NULL;
    return last && (ends_trace(last) || trace->count == limit ||
                    (trace->block_count == MAX_BLOCKS && ins_is_conditional(last)));
}

/* An image's file gives the code with no stop, but the program may have changed it since. */
static struct trace *read_trace(uint64_t pc, struct evidence evidence, size_t limit)
{
    uint8_t bytes[MAX_INSTRUCTIONS * X86_MAX_LENGTH];
    size_t size = images_code(bytes, pc, sizeof bytes);
    struct trace *trace = trace_decode(pc, bytes, size, limit, false);
    if (is_whole(trace, limit) && traces_agree(trace->items, evidence))
        return trace;
    trace_free(trace);
    size = moment_read(bytes, pc, sizeof bytes);
    /* Code can run from pages that cannot be read. */
    for (size_t i = 0, at = 0; i < evidence.count; at += evidence.members[i++].length) {
        memcpy(bytes + at, bytes_of(&evidence.members[i]), evidence.members[i].length);
        size = greater(size, at + evidence.members[i].length);
    }
    return trace_decode(pc, bytes, size, limit, false);
}

static struct trace *make(uint64_t pc, struct evidence evidence, size_t limit,
                          enum trace_extent extent)
{
    here()->call = NULL;
    struct trace *trace = read_trace(pc, evidence, limit);
    if (!trace)
        return NULL;
    trace->extent = extent;
    calls_begin_trace(trace);
    CALL_BACK(PINBALL_ON_TRACE, (uintptr_t)trace);
    for (size_t i = 0; i < trace->count; i++)
        CALL_BACK(PINBALL_ON_INS, (uintptr_t)&trace->items[i]);
    calls_end_instrumenting();
    return trace;
}

static void retire(struct trace *trace)
{
    trace->is_dead = true;
    vector_push(dead, trace);
}

void traces_outdate(const struct ins *ins)
{
    images_distrust(ins->pc);
    images_distrust(trace_last(ins->trace)->pc);
    if (ins->trace->is_dead)
        return;
    *memo_at_word(&live, ins->trace->items[0].pc) = 0;
    retire(ins->trace);
    passages_forget();
}

struct trace *traces_find(uint64_t pc, struct evidence evidence)
{
    struct trace *trace = (struct trace *)memo_get(&live, pc);
    if (trace && traces_agree(trace->items, evidence))
        return trace;
    if (trace)
        traces_outdate(trace->items);
    trace = make(pc, evidence, MAX_INSTRUCTIONS, TRACE_WHOLE);
    *memo_at_word(&live, pc) = (uintptr_t)trace;
    return trace;
}

struct trace *traces_make_short(uint64_t pc, struct evidence evidence, size_t limit)
{
    struct trace *trace = make(pc, evidence, limit, TRACE_SHORT);
    retire(trace);
    return trace;
}

struct trace *traces_make_remainder(const struct ins *ins, struct evidence evidence)
{
    size_t count = 1;
    while (ins + count <= trace_last(ins->trace) && !ins[count].block_size)
        count++;
    struct trace *trace = make(ins->pc, evidence, count, TRACE_REMAINDER);
    /* All of it stands for the one block. */
    for (size_t i = 0; i < trace->count; i++)
        trace->items[i].block_size = 0;
    retire(trace);
    return trace;
}

void traces_forget(uint64_t start, uint64_t end)
{
    vector_each (entry, live.entries) {
        struct trace *trace = (struct trace *)entry->value;
        if (trace && trace->items[0].pc < end && trace_last(trace)->pc >= start) {
            retire(trace);
            entry->value = 0;
        }
    }
    passages_forget();
}

void traces_bury(void)
{
    size_t kept = 0;
    for (size_t i = 0; i < dead.count; i++) {
        if (threads_are_in(dead.items[i]))
            dead.items[kept++] = dead.items[i];
        else
            trace_free(dead.items[i]);
    }
    dead.count = kept;
}

void traces_each_call(void (*visit)(struct call *, const void *), const void *argument)
{
    vector_each (entry, live.entries) {
        const struct trace *trace = (struct trace *)entry->value;
        for (size_t i = 0; trace && i < trace->count; i++)
            for (struct call *call = trace->items[i].calls; call; call = call->next)
                visit(call, argument);
    }
}

void pinball_PIN_RemoveInstrumentation(void)
{
    require_main_thread();
    traces_forget(0, UINT64_MAX);
}
