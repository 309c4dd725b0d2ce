#include "pintool/passages.h"

#include <sys/mman.h>

#include "pintool/callbacks.h"
#include "pintool/calls.h"
#include "x86/emit.h"

enum { MAX_PASSAGES = 1 << 21, CODE_BYTES = 256 << 20, MOST_CALL_BYTES = 256 };

/* These hold a passage's arguments across its calls. */
enum { NOTE = RBX, MOMENT = RBP };

struct passage *passages[MAX_PIECES];

static struct passage pool[MAX_PASSAGES];
static VECTOR(uint32_t) numbers; /* one for each in the pool */
static uint8_t *area;
static struct emitter out;

void passages_forget(void)
{
    vector_each (number, numbers)
        passages[*number] = NULL;
    numbers.count = 0;
    out.at = area;
}

#define IN_MOMENT(field) at_register((enum x86_register)MOMENT, offsetof(struct moment, field))

static struct x86_address noted(const struct member *member, unsigned value)
{
    return at_register((enum x86_register)NOTE,
                       (int32_t)(member_word(member, value) * sizeof(uint64_t)));
}

static bool is_simple(const struct argument *argument)
{
    if (argument->source == FROM_OPERAND)
        return form_is_regular(&argument->operand.form);
    return argument->source <= FROM_TARGET;
}

static bool can_inline(const struct call *call)
{
    bool is_predicated = call->manner & PINBALL_PREDICATED && call->ins->is_conditional_move;
    bool can = !(call->manner & PINBALL_FILL) && !(call->manner & PINBALL_IF && is_predicated) &&
               call->result == NO_RESULT && call->count <= REGISTER_ARGUMENTS;
    for (size_t i = 0; i < call->count; i++)
        can &= is_simple(&call->arguments[i]);
    return can;
}

static void emit_address(const struct access_form *form, const struct member *member,
                         enum x86_register to)
{
    int64_t addend = form->displacement;
    if (form->is_relative)
        addend += (int64_t)member_relative_address(program, member);
    emit_load(&out, WIDTH_64, to, noted(member, form->base));
    if (addend != (int32_t)addend) {
        emit_constant(&out, RAX, addend);
        emit_lea(&out, WIDTH_64, to, (struct x86_address){to, RAX, 0, 0});
    } else if (addend) {
        emit_lea(&out, WIDTH_64, to, at_register(to, (int32_t)addend));
    }
}

static void emit_argument(const struct argument *argument, const struct member *member,
                          enum x86_register to)
{
    if (argument->source == FROM_CONSTANT)
        emit_constant(&out, to, argument->value);
    else if (argument->source == FROM_THREAD)
        emit_load(&out, WIDTH_64, to, IN_MOMENT(thread_number));
    else if (argument->source == FROM_OPERAND)
        emit_address(&argument->operand.form, member, to);
    else if (argument->source == FROM_OUTCOME)
        emit_load_byte(&out, to, noted(member, VALUE_OUTCOME));
    else
        emit_load(&out, WIDTH_64, to, noted(member, VALUE_OUTCOME));
}

static void emit_far_call(uintptr_t function)
{
    if (labs((long)(function - (uintptr_t)out.at)) < INT32_MAX / 2) {
        emit_call(&out, (const void *)function);
    } else {
        emit_constant(&out, R11, function);
        emit_call_register(&out, R11);
    }
}

static uint8_t *emit_skip(struct x86_address flag, size_t size, unsigned condition)
{
    emit_compare_constant(&out, flag, size, 0);
    return emit_jump_if(&out, condition, out.at);
}

static void emit_inline_call(const struct call *call, const struct member *member)
{
    static const enum x86_register registers[] = {RDI, RSI, RDX, RCX, R8, R9};
    uint8_t *skips[2];
    size_t skip_count = 0;
    if (call->point != IPOINT_BEFORE && ins_is_conditional(call->ins))
        skips[skip_count++] = emit_skip(noted(member, VALUE_OUTCOME), 1,
                                        call->point == IPOINT_AFTER ? IF_NOT_EQUAL : IF_EQUAL);
    else if (call->manner & PINBALL_PREDICATED && call->ins->is_conditional_move)
        skips[skip_count++] = emit_skip(noted(member, VALUE_OUTCOME), 1, IF_EQUAL);
    if (call->manner & PINBALL_THEN) {
        emit_load(&out, WIDTH_64, RCX, IN_MOMENT(verdict));
        emit_test(&out, RCX);
        skips[skip_count++] = emit_jump_if(&out, IF_EQUAL, out.at);
    }
    emit_constant(&out, RAX, (uintptr_t)call);
    emit_store(&out, WIDTH_64, IN_MOMENT(call), RAX);
    for (size_t i = 0; i < call->count; i++)
        emit_argument(&call->arguments[i], member, registers[i]);
    if (call->manner & PINBALL_IF)
        emit_constant(&out, RAX, 0); /* as in `call_function` */
    emit_far_call(call->function);
    if (call->manner & PINBALL_IF)
        emit_store(&out, WIDTH_64, IN_MOMENT(verdict), RAX);
    while (skip_count)
        patch_branch(skips[--skip_count], out.at);
}

static void emit_calls(const struct ins *ins, const struct member *member, size_t index)
{
    emit_store_constant(&out, WIDTH_32, IN_MOMENT(index), (int32_t)index);
    for (const struct call *call = ins->calls; call; call = call->next) {
        if (can_inline(call)) {
            emit_inline_call(call, member);
        } else {
            emit_constant(&out, RDI, (uintptr_t)call);
            emit_far_call((uintptr_t)calls_make);
        }
    }
}

static passage_code *compile(const struct piece *piece, struct ins *const *path)
{
    static const enum x86_register saved[] = {RBX, RBP, RAX}; /* the last aligns the stack */
    emit_padding(&out, 16);
    uint8_t *start = out.at;
    for (size_t i = 0; i < COUNT_OF(saved); i++)
        emit_push(&out, saved[i]);
    emit_move(&out, (enum x86_register)NOTE, RDI);
    emit_move(&out, (enum x86_register)MOMENT, RSI);
    for (size_t i = 0; i < piece->members; i++)
        if (path[i]->calls)
            emit_calls(path[i], &piece_members(program, piece)[i], i);
    for (size_t i = COUNT_OF(saved); i--;)
        emit_pop(&out, saved[i]);
    emit_return(&out);
    return (passage_code *)(uintptr_t)start;
}

/* Where executable memory is denied, all calls are made the slow way. */
static bool has_area(void)
{
    if (!area)
        out.at = area = mmap(NULL, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return area != MAP_FAILED;
}

void passages_add(size_t number, struct passage passage, struct ins *const *path)
{
    const struct piece *piece = &program->pieces.items[passage.piece];
    size_t call_count = 0;
    for (size_t i = 0; i < piece->members; i++)
        for (const struct call *call = path[i]->calls; call; call = call->next)
            call_count++;
    if (!has_area())
        return;
    size_t room = area + CODE_BYTES - out.at;
    if (numbers.count == MAX_PASSAGES || (call_count + 1) * MOST_CALL_BYTES > room) {
        passages_forget();
        return;
    }
    passage.code = call_count ? compile(piece, path) : NULL;
    passage.other = passages[number];
    passages[number] = &pool[numbers.count];
    pool[numbers.count] = passage;
    vector_push(numbers, number);
}
