/* What a tool can ask of instructions, blocks and traces, short of decoding them in full. */
#include "pintool/channel.h"
#include "pintool/operands.h"

static void *valid(pinball_word handle, const char *caller, const char *type)
{
    if (!handle)
        refuse("%s was given an invalid %s\ntest it with %s_Valid first", caller, type, type);
    return (void *)handle;
}

struct ins *ins_of(pinball_word handle, const char *caller)
{
    return valid(handle, caller, "INS");
}

struct block *block_of(pinball_word handle, const char *caller)
{
    return valid(handle, caller, "BBL");
}

struct trace *trace_of(pinball_word handle, const char *caller)
{
    return valid(handle, caller, "TRACE");
}

#define PROPERTY(type, name, value)                                                                \
    pinball_word pinball_##name(pinball_word handle)                                               \
    {                                                                                              \
        struct type *(type) = type##_of(handle, #name);                                            \
        return (pinball_word)(value);                                                              \
    }

static uint64_t end_of(const struct ins *ins)
{
    return ins->pc + ins->length;
}

static bool is_direct(const struct ins *ins)
{
    return ins->kind >= X86_JUMP && ins->kind <= X86_CALL;
}

static bool is_call(const struct ins *ins)
{
    return ins->kind == X86_CALL || ins->kind == X86_INDIRECT_CALL;
}

static uint64_t direct_target(const struct ins *ins)
{
    if (!is_direct(ins))
        refuse("INS_DirectControlFlowTargetAddress: the instruction at %#lx has no fixed target\n"
               "test INS_IsDirectControlFlow first, or use IARG_BRANCH_TARGET_ADDR",
               ins->pc);
    struct x86_instruction is = ins_decode(ins);
    return x86_branch_target(&is, ins->pc);
}

static bool is_atomic(const struct ins *ins)
{
    struct x86_instruction is = ins_decode(ins);
    return x86_is_atomic(&is);
}

static uint32_t operand_size(struct ins *ins, bool is_write, size_t nth)
{
    struct operand operand;
    return operands_find(ins, is_write, nth, &operand) ? greater(operand.size, 1) : 0;
}

static bool has_shape(struct ins *ins, enum shape shape)
{
    struct operand operands[MAX_OPERANDS];
    for (size_t i = 0, count = operands_of(ins, operands); i < count; i++)
        if (operands[i].form.shape == shape)
            return true;
    return false;
}

static bool is_last(const struct ins *ins)
{
    return ins == trace_last(ins->trace) || ins[1].block_size;
}

static struct ins *tail(const struct block *block)
{
    return block->first + block->count - 1;
}

static struct block *last_block(struct trace *trace)
{
    return &trace->blocks[trace->block_count - 1];
}

/* clang-format off */
PROPERTY(ins, INS_Address, ins->pc)
PROPERTY(ins, INS_Size, ins->length)
PROPERTY(ins, INS_NextAddress, end_of(ins))
PROPERTY(ins, INS_Next, is_last(ins) ? NULL : ins + 1)
PROPERTY(ins, INS_Prev, ins == ins->trace->items || ins->block_size ? NULL : ins - 1)
PROPERTY(ins, INS_Rtn, pinball_RTN_FindByAddress(ins->pc))
PROPERTY(ins, INS_IsBranch, is_transfer(ins->kind) && !is_call(ins) && ins->kind != X86_RETURN)
PROPERTY(ins, INS_IsCall, is_call(ins))
PROPERTY(ins, INS_IsRet, ins->kind == X86_RETURN)
PROPERTY(ins, INS_IsSyscall, ins->kind == X86_SYSCALL)
PROPERTY(ins, INS_IsControlFlow, is_transfer(ins->kind))
PROPERTY(ins, INS_IsDirectControlFlow, is_direct(ins))
PROPERTY(ins, INS_IsIndirectControlFlow, is_transfer(ins->kind) && !is_direct(ins))
PROPERTY(ins, INS_DirectControlFlowTargetAddress, direct_target(ins))
PROPERTY(ins, INS_HasFallThrough, ins_falls_through(ins))
PROPERTY(ins, INS_HasRealRep, ins->is_repeated)
PROPERTY(ins, INS_IsPredicated, ins->is_repeated || ins->is_conditional_move)
PROPERTY(ins, INS_IsAtomicUpdate, is_atomic(ins))
PROPERTY(ins, INS_IsMemoryRead, operand_size(ins, false, 0) != 0)
PROPERTY(ins, INS_IsMemoryWrite, operand_size(ins, true, 0) != 0)
PROPERTY(ins, INS_HasMemoryRead2, operand_size(ins, false, 1) && !has_shape(ins, SHAPE_GATHER))
PROPERTY(ins, INS_MemoryReadSize, operand_size(ins, false, 0))
PROPERTY(ins, INS_MemoryWriteSize, operand_size(ins, true, 0))
PROPERTY(ins, INS_MemoryOperandCount, operands_of(ins, (struct operand[MAX_OPERANDS]){0}))
PROPERTY(ins, INS_HasScatteredMemoryAccess, has_shape(ins, SHAPE_GATHER))
PROPERTY(ins, INS_IsStandardMemop, !has_shape(ins, SHAPE_GATHER) && !has_shape(ins, SHAPE_STATE))

PROPERTY(block, BBL_InsHead, block->first)
PROPERTY(block, BBL_InsTail, tail(block))
PROPERTY(block, BBL_Next, block == last_block(block->first->trace) ? NULL : block + 1)
PROPERTY(block, BBL_Prev, block == block->first->trace->blocks ? NULL : block - 1)
PROPERTY(block, BBL_NumIns, block->count)
PROPERTY(block, BBL_Address, block->first->pc)
PROPERTY(block, BBL_Size, end_of(tail(block)) - block->first->pc)
PROPERTY(block, BBL_HasFallThrough, ins_falls_through(tail(block)))

PROPERTY(trace, TRACE_BblHead, trace->blocks)
PROPERTY(trace, TRACE_BblTail, last_block(trace))
PROPERTY(trace, TRACE_NumBbl, trace->block_count)
PROPERTY(trace, TRACE_NumIns, trace->count)
PROPERTY(trace, TRACE_Address, trace->items->pc)
PROPERTY(trace, TRACE_Size, end_of(trace_last(trace)) - trace->items->pc)
PROPERTY(trace, TRACE_Rtn, pinball_RTN_FindByAddress(trace->items->pc))
PROPERTY(trace, TRACE_HasFallThrough, ins_falls_through(trace_last(trace)))
/* clang-format on */

#define OPERAND_PROPERTY(name, field)                                                              \
    pinball_word pinball_##name(pinball_word ins, pinball_word operand)                            \
    {                                                                                              \
        return operands_at(ins_of(ins, #name), operand, #name).field;                              \
    }

OPERAND_PROPERTY(INS_MemoryOperandIsRead, is_read)
OPERAND_PROPERTY(INS_MemoryOperandIsWritten, is_written)
OPERAND_PROPERTY(INS_MemoryOperandSize, size)
