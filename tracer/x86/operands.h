/*
 * What an instruction's memory accesses depend on. The answers err on the side of too much: the
 * exact kinds and sizes come from iced-x86, in the engine.
 */
#pragma once

#include "x86/traits.h"

/* The numbers below these are those of `enum x86_register`. */
enum x86_value {
    VALUE_SEGMENT_BASE = NO_REGISTER,
    VALUE_MASK,      /* an opmask, or a vector of up to 32 bytes whose sign bits are the mask */
    VALUE_INDICES,   /* the index vector of a gather or scatter */
    VALUE_RSI_AFTER, /* when a repeated string instruction has stopped */
    VALUE_RDI_AFTER,
    VALUE_OPERAND, /* the address of the ModRM operand, but for its displacement */
    VALUE_OUTCOME, /* of a branch: whether it is taken, in the low byte, or else its target */
    VALUE_COUNT,
};

/* A bit for each value that is needed to tell which bytes the instruction accesses. */
uint32_t x86_address_values(const struct x86_instruction *instruction);

/* A bit for each of r8 to r15 that the instruction may use, and perhaps for other registers. */
uint32_t x86_named_registers(const struct x86_instruction *instruction);

/* How an instruction finds memory, apart from any plain ModRM operand. */
enum x86_implicit {
    X86_NO_IMPLICIT,
    X86_PUSH,
    X86_POP,
    X86_STRING,
    X86_LEAVE,
    X86_ELSEWHERE, /* rare forms, which may go anywhere */
};

enum x86_implicit x86_implicit_access(const struct x86_instruction *instruction);

/* The most bytes that it accesses at its ModRM operand; 0 for lea, nop and prefetch. */
unsigned x86_operand_bound(const struct x86_instruction *instruction);

/* The bytes in an element of a string instruction, or in the operand of a common integer one. */
unsigned x86_integer_size(const struct x86_instruction *instruction);

/* Whether the displacement is a multiple of a size that only the opcode tells. */
static inline bool x86_has_scaled_displacement(const struct x86_instruction *instruction)
{
    return instruction->encoding == X86_EVEX && instruction->modrm >> 6 == 1;
}

/* The registers that hold VALUE_MASK and VALUE_INDICES. */
struct x86_vector x86_mask_register(const struct x86_instruction *instruction);
struct x86_vector x86_index_register(const struct x86_instruction *instruction);

/* The base and index of the ModRM operand; rip counts as none. */
struct x86_address x86_operand_terms(const struct x86_instruction *instruction);

/* The address of the ModRM operand, without its segment's base. */
uint64_t x86_operand_address(const struct x86_instruction *instruction, uint64_t pc,
                             const uint64_t *registers);
