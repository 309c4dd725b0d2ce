#include "pintool/inlining.h"

#include "pintool/callbacks.h"
#include "pintool/calls.h"

static bool is_simple(const struct argument *argument, const struct member *member)
{
    if (argument->source == FROM_OPERAND)
        return form_is_regular(&argument->operand.form) &&
               operands_are_noted(&argument->operand.form, member);
    return argument->source <= FROM_TARGET;
}

static bool can_inline(const struct call *call, const struct member *member)
{
    bool is_predicated = call->manner & PINBALL_PREDICATED && call->ins->is_conditional_move;
    bool can = !(call->manner & PINBALL_FILL) && !(call->manner & PINBALL_IF && is_predicated) &&
               call->result == NO_RESULT && call->count <= REGISTER_ARGUMENTS;
    for (size_t i = 0; i < call->count; i++)
        can &= is_simple(&call->arguments[i], member);
    return can;
}

static void emit_address(struct emitter *out, const struct access_form *form,
                         const struct member *member, enum x86_register to)
{
    int64_t addend = form->displacement;
    if (form->is_relative)
        addend += (int64_t)member_relative_address(program, member);
    emit_load(out, WIDTH_64, to, at_noted(member, form->base));
    if (addend != (int32_t)addend) {
        emit_constant(out, RAX, addend);
        emit_lea(out, WIDTH_64, to, (struct x86_address){to, RAX, 0, 0});
    } else if (addend) {
        emit_lea(out, WIDTH_64, to, at_register(to, (int32_t)addend));
    }
}

static void emit_argument(struct emitter *out, const struct argument *argument,
                          const struct member *member, enum x86_register to)
{
    if (argument->source == FROM_CONSTANT)
        emit_constant(out, to, argument->value);
    else if (argument->source == FROM_THREAD)
        emit_load(out, WIDTH_64, to, IN_MOMENT(thread_number));
    else if (argument->source == FROM_OPERAND)
        emit_address(out, &argument->operand.form, member, to);
    else if (argument->source == FROM_OUTCOME)
        emit_load_byte(out, to, at_noted(member, VALUE_OUTCOME));
    else
        emit_load(out, WIDTH_64, to, at_noted(member, VALUE_OUTCOME));
}

static void emit_far_call(struct emitter *out, uintptr_t function)
{
    if (labs((long)(function - (uintptr_t)out->at)) < INT32_MAX / 2) {
        emit_call(out, (const void *)function);
    } else {
        emit_constant(out, R11, function);
        emit_call_register(out, R11);
    }
}

static uint8_t *emit_skip(struct emitter *out, struct x86_address flag, size_t size,
                          unsigned condition)
{
    emit_compare_constant(out, flag, size, 0);
    return emit_jump_if(out, condition, out->at);
}

static void emit_verdict(struct emitter *out, const struct call *call)
{
    if (call->result_size == sizeof(uint8_t))
        emit_keep_low_byte(out, RAX);
    else if (call->result_size == sizeof(uint16_t))
        emit_keep_low_word(out, RAX);
    else if (call->result_size == sizeof(uint32_t))
        emit_lea(out, WIDTH_32, RAX, at_register(RAX, 0));
    emit_store(out, WIDTH_64, IN_MOMENT(verdict), RAX);
}

static void emit_inline_call(struct emitter *out, const struct call *call,
                             const struct member *member)
{
    static const enum x86_register registers[] = {RDI, RSI, RDX, RCX, R8, R9};
    uint8_t *skips[2];
    size_t skip_count = 0;
    if (call->point != IPOINT_BEFORE && ins_is_conditional(call->ins))
        skips[skip_count++] = emit_skip(out, at_noted(member, VALUE_OUTCOME), 1,
                                        call->point == IPOINT_AFTER ? IF_NOT_EQUAL : IF_EQUAL);
    else if (call->manner & PINBALL_PREDICATED && call->ins->is_conditional_move)
        skips[skip_count++] = emit_skip(out, at_noted(member, VALUE_OUTCOME), 1, IF_EQUAL);
    if (call->manner & PINBALL_THEN) {
        emit_load(out, WIDTH_64, RCX, IN_MOMENT(verdict));
        emit_test(out, RCX);
        skips[skip_count++] = emit_jump_if(out, IF_EQUAL, out->at);
    }
    for (size_t i = 0; i < call->count; i++)
        emit_argument(out, &call->arguments[i], member, registers[i]);
    if (call->manner & PINBALL_IF)
        emit_constant(out, RAX, 0); /* as in `call_function` */
    emit_far_call(out, call->function);
    if (call->manner & PINBALL_IF)
        emit_verdict(out, call);
    while (skip_count)
        patch_branch(skips[--skip_count], out->at);
}

void emit_analysis_call(struct emitter *out, const struct call *call, const struct member *member,
                        uint32_t site)
{
    emit_store_constant(out, WIDTH_32, IN_MOMENT(site), (int32_t)site);
    if (can_inline(call, member)) {
        emit_inline_call(out, call, member);
    } else {
        emit_constant(out, RDI, (uintptr_t)call);
        emit_far_call(out, (uintptr_t)calls_make);
    }
}
