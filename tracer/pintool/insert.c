/* Turns a tool's requests into calls on instructions. */
#include "pintool/buffers.h"
#include "pintool/callbacks.h"
#include "pintool/calls.h"
#include "pintool/context.h"
#include "pintool/images.h"
#include "pintool/marks.h"
#include "pintool/memo.h"

struct insertion {
    struct insertion *next;
    pinball_word point, manner, function;
    size_t word_count;
    const pinball_word *words;
};

static bool is_loading_image;
static const struct trace *open_trace;

/* Those made when an image was loaded, by address. They hold for each trace that is made later. */
static struct memo standing;
static struct memo routines_with_state;

struct reader {
    const pinball_word *at, *end;
};

static pinball_word take(struct reader *reader)
{
    if (reader->at == reader->end)
        refuse("the arguments of an inserted call do not end with IARG_END\n"
               "check also that each IARG kind which takes a value has one");
    return *reader->at++;
}

static uint8_t result_register(pinball_word reg)
{
    struct place place = context_place(reg);
    if (place.kind != PLACE_TOOL)
        refuse("IARG_RETURN_REGS: a replay cannot change the program's registers\n"
               "use one from PIN_ClaimToolRegister");
    return place.number;
}

/* A routine that returns a BOOL or an INT32 leaves anything in the rest of rax. */
static uint8_t result_size(pinball_word function)
{
    static struct memo sizes;
    uint64_t *size = memo_at_word(&sizes, function);
    if (!*size)
        *size = channel_ask((struct message){ASK_RESULT_SIZE, .first = function}, NULL).first;
    return *size;
}

static struct argument read_argument(pinball_word kind, struct reader *reader,
                                     const struct call *call)
{
    pinball_word value = arguments_take_value(kind) ? take(reader) : 0;
    struct argument argument = arguments_prepare(kind, value, call->ins, call->point);
    if (argument.source == FROM_OPERAND || argument.source == FROM_ACCESSES)
        marks_want_addresses();
    if (call->manner & PINBALL_FILL) {
        pinball_word offset = take(reader), size = buffers_record_size(call->function);
        if (offset > size || argument.width > size - offset)
            refuse("INS_InsertFillBuffer: a field of %u bytes at offset %lu does not fit a record "
                   "of %lu",
                   argument.width, offset, size);
        argument.offset = offset;
    }
    return argument;
}

static struct call *read_call(struct ins *ins, const struct insertion *insertion)
{
    struct argument arguments[MAX_ARGUMENTS];
    struct reader reader = {insertion->words, insertion->words + insertion->word_count};
    struct call call = {.ins = ins,
                        .function = insertion->function,
                        .order = CALL_ORDER_DEFAULT,
                        .point = insertion->point,
                        .manner = insertion->manner,
                        .result = NO_RESULT};
    call.needs_state = ins->may_access && memo_get(&routines_with_state, call.function);
    for (pinball_word kind; (kind = take(&reader)) != IARG_END;) {
        if (kind == IARG_CALL_ORDER) {
            call.order = (int32_t)take(&reader);
        } else if (kind == IARG_RETURN_REGS) {
            call.result = result_register(take(&reader));
        } else if (kind != IARG_FAST_ANALYSIS_CALL) {
            if (call.count == MAX_ARGUMENTS)
                refuse("an analysis routine can take at most %d arguments", MAX_ARGUMENTS);
            arguments[call.count] = read_argument(kind, &reader, &call);
            call.needs_state |= arguments_need_state(&arguments[call.count++]);
        }
    }
    if (call.manner & PINBALL_IF || call.result != NO_RESULT)
        call.result_size = result_size(call.function);
    struct call *copy = allocate(sizeof call + call.count * sizeof *arguments);
    *copy = call;
    memcpy(copy->arguments, arguments, call.count * sizeof *arguments);
    return copy;
}

static struct call **place_after_if(struct call *then)
{
    struct call *found = NULL;
    for (struct call *call = then->ins->calls; call; call = call->next)
        if (call->manner & PINBALL_IF && !call->has_then && call->point == then->point)
            found = call;
    if (!found)
        refuse("a Then call at %#lx has no If call before it\n"
               "insert one for the same instruction and IPOINT first",
               then->ins->pc);
    found->has_then = true;
    then->order = found->order;
    return &found->next;
}

static bool comes_before(const struct call *one, const struct call *other)
{
    return one->point != other->point ? one->point < other->point : one->order < other->order;
}

static struct call *attach(struct ins *ins, const struct insertion *insertion)
{
    _Static_assert(IPOINT_BEFORE < IPOINT_AFTER && IPOINT_BEFORE < IPOINT_TAKEN_BRANCH, "sorted");
    struct call *call = read_call(ins, insertion), **place = &ins->calls;
    if (call->manner & PINBALL_THEN)
        place = place_after_if(call);
    else
        while (*place && !comes_before(call, *place))
            place = &(*place)->next;
    call->next = *place;
    *place = call;
    return call;
}

static void keep_standing(uint64_t pc, const struct insertion *insertion)
{
    size_t size = insertion->word_count * sizeof *insertion->words;
    struct insertion *copy = allocate(sizeof *copy + size);
    *copy = *insertion;
    copy->words = memcpy(copy + 1, insertion->words, size);
    struct insertion **last = (struct insertion **)memo_at_word(&standing, pc);
    while (*last)
        last = &(*last)->next;
    *last = copy;
}

static void check_point(const struct ins *ins, pinball_word point)
{
    if (point == IPOINT_AFTER && !ins_falls_through(ins) && ins->kind != X86_SYSCALL)
        refuse("IPOINT_AFTER: the instruction at %#lx has no fall-through\n"
               "test INS_IsValidForIpointAfter first, or use IPOINT_TAKEN_BRANCH",
               ins->pc);
    if (point == IPOINT_TAKEN_BRANCH && !is_transfer(ins->kind))
        refuse("IPOINT_TAKEN_BRANCH: the instruction at %#lx is no branch, call or return\n"
               "test INS_IsValidForIpointTakenBranch first",
               ins->pc);
    if (point != IPOINT_BEFORE && point != IPOINT_AFTER && point != IPOINT_TAKEN_BRANCH)
        refuse("%lu is no IPOINT", point);
}

static void insert_at(struct ins *ins, struct insertion insertion)
{
    if (ins->trace->is_routine ? !is_loading_image : ins->trace != open_trace)
        refuse("a call is inserted at %#lx outside the callback for that code\n"
               "a routine and its instructions can be instrumented only in an IMG or RTN callback",
               ins->pc);
    if (insertion.point == IPOINT_TAKEN_BRANCH && trace_is_cut_at(ins))
        return;
    check_point(ins, insertion.point);
    struct call *call = attach(ins, &insertion);
    if (call->needs_state)
        marks_want_state(ins, call->point);
    if (ins->trace->is_routine)
        keep_standing(ins->pc, &insertion);
}

static void insert_in_run(struct ins *first, struct ins *last, struct insertion insertion)
{
    if (first->trace->extent == TRACE_REMAINDER)
        insertion.manner |= MANNER_SPENT;
    if (insertion.point != IPOINT_TAKEN_BRANCH) {
        insert_at(insertion.point == IPOINT_BEFORE ? first : last, insertion);
        return;
    }
    for (struct ins *ins = first; ins <= last; ins++)
        if (is_transfer(ins->kind))
            insert_at(ins, insertion);
}

static void insert_in_routine(pinball_word routine, struct insertion insertion)
{
    if (!is_loading_image)
        refuse("RTN_InsertCall is allowed only in an IMG or RTN callback\n"
               "elsewhere, compare INS_Address with RTN_Address, and use INS_InsertCall");
    if (insertion.point == IPOINT_BEFORE) {
        insert_at(routine_entry(routine), insertion);
        return;
    }
    if (insertion.point != IPOINT_AFTER)
        refuse("RTN_InsertCall takes IPOINT_BEFORE or IPOINT_AFTER");
    struct trace *trace = routine_instructions(routine);
    insertion.point = IPOINT_BEFORE;
    for (size_t i = 0; trace && i < trace->count; i++)
        if (trace->items[i].kind == X86_RETURN)
            insert_at(&trace->items[i], insertion);
}

void pinball_insert(pinball_word level, pinball_word handle, pinball_word point,
                    pinball_word manner, pinball_word function, const pinball_word *words,
                    pinball_word word_count)
{
    struct insertion insertion = {NULL,       point == IPOINT_ANYWHERE ? IPOINT_BEFORE : point,
                                  manner,     function,
                                  word_count, words};
    if (manner & PINBALL_FILL)
        buffers_record_size(function);
    if (!function)
        refuse("the analysis routine of an inserted call is null");
    if (level == PINBALL_AT_INS) {
        insert_at(ins_of(handle, "INS_InsertCall"), insertion);
    } else if (level == PINBALL_AT_BBL) {
        struct block *block = block_of(handle, "BBL_InsertCall");
        insert_in_run(block->first, block->first + block->count - 1, insertion);
    } else if (level == PINBALL_AT_TRACE) {
        struct trace *trace = trace_of(handle, "TRACE_InsertCall");
        insert_in_run(trace->items, trace_last(trace), insertion);
    } else {
        insert_in_routine(handle, insertion);
    }
}

void calls_begin_image(void)
{
    is_loading_image = true;
}

void calls_begin_trace(struct trace *trace)
{
    open_trace = trace;
    for (size_t i = 0; standing.entries.count && i < trace->count; i++)
        for (const struct insertion *each = (void *)memo_get(&standing, trace->items[i].pc); each;
             each = each->next)
            attach(&trace->items[i], each);
}

void calls_end_instrumenting(void)
{
    is_loading_image = false;
    open_trace = NULL;
}

void calls_forget_standing(uint64_t start, uint64_t end)
{
    vector_each (entry, standing.entries) {
        uint64_t pc;
        memcpy(&pc, standing.keys.items + entry->key, sizeof pc);
        while (pc >= start && pc < end && entry->value) {
            struct insertion *first = (struct insertion *)entry->value;
            entry->value = (uintptr_t)first->next;
            free(first);
        }
    }
}

static void give_state(struct call *call, const void *example)
{
    if (call->function == ((const struct call *)example)->function && call->ins->may_access) {
        call->needs_state = true;
        marks_mend(call->ins, call->point);
    }
}

void calls_need_state(const struct call *example)
{
    uint64_t *is_known = memo_at_word(&routines_with_state, example->function);
    if (!*is_known) {
        *is_known = true;
        traces_each_call(give_state, example);
    }
    marks_mend(example->ins, example->point);
}
