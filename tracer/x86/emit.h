/* Emitters for the few instructions that the code cache writes itself. */
#pragma once

#include "x86/decode.h"

/* All code and all absolute addresses lie in the first 2 GiB, so that 32 bits reach them. */
struct emitter {
    uint8_t *at;
};

enum { JUMP_SIZE = 5 };

/* The operand size of an emitted instruction. */
enum width { WIDTH_32 = 0, WIDTH_64 = REX_W };

/* As in the opcode of a conditional jump; the lowest bit negates. */
enum condition {
    IF_NOT_BELOW = 3,
    IF_EQUAL = 4,
    IF_NOT_EQUAL = 5,
    IF_NEGATIVE = 8,
    IF_NOT_NEGATIVE = 9
};

static inline struct x86_address at_register(enum x86_register base, int32_t displacement)
{
    return (struct x86_address){base, NO_REGISTER, 0, displacement};
}

static inline struct x86_address at_absolute(const void *place)
{
    return (struct x86_address){NO_REGISTER, NO_REGISTER, 0, (int32_t)(uintptr_t)place};
}

/* An element of a table of eight-byte entries. */
static inline struct x86_address at_element(const void *table, enum x86_register index)
{
    return (struct x86_address){NO_REGISTER, index, 3, (int32_t)(uintptr_t)table};
}

void emit_bytes(struct emitter *out, const void *bytes, size_t size);
void emit_prefix(struct emitter *out, enum x86_prefix prefix);
void emit_padding(struct emitter *out, size_t alignment); /* not to be executed */

/* These leave the flags alone. */
void emit_load(struct emitter *out, enum width width, enum x86_register to,
               struct x86_address from);
void emit_load_byte(struct emitter *out, enum x86_register to, struct x86_address from);
void emit_load_word(struct emitter *out, enum x86_register to, struct x86_address from);
void emit_store(struct emitter *out, enum width width, struct x86_address to,
                enum x86_register from);
void emit_store_constant(struct emitter *out, enum width width, struct x86_address to,
                         int32_t value);
void emit_lea(struct emitter *out, enum width width, enum x86_register to, struct x86_address from);
void emit_move(struct emitter *out, enum x86_register to, enum x86_register from);
void emit_constant(struct emitter *out, enum x86_register to, uint64_t value);
void emit_exchange(struct emitter *out, enum x86_register one, enum x86_register other);
void emit_keep_low_byte(struct emitter *out, enum x86_register reg); /* of rax to rbx */
void emit_keep_low_word(struct emitter *out, enum x86_register reg);
void emit_byte_swap(struct emitter *out, enum width width, enum x86_register reg);
void emit_push(struct emitter *out, enum x86_register reg);
void emit_pop(struct emitter *out, enum x86_register reg);
void emit_flags_to_ax(struct emitter *out);
void emit_set_if(struct emitter *out, unsigned condition, struct x86_address to);
void emit_read_segment_base(struct emitter *out, enum x86_register to, enum x86_prefix segment);
/* `to` has a base and no index. */
void emit_store_vector(struct emitter *out, struct x86_address to, struct x86_vector from);

/* These write the flags. */
void emit_flags_from_ax(struct emitter *out);
void emit_compare_registers(struct emitter *out, enum x86_register one, enum x86_register other);
void emit_compare_register(struct emitter *out, enum x86_register reg,
                           uint32_t value);                                       /* 32 bits */
void emit_shift_right(struct emitter *out, enum x86_register reg, uint8_t count); /* 32 bits */
void emit_test(struct emitter *out, enum x86_register reg);
void emit_add(struct emitter *out, enum x86_register to, struct x86_address from); /* 32 bits */
void emit_add_constant(struct emitter *out, struct x86_address to, int32_t value);
void emit_compare_constant(struct emitter *out, struct x86_address with, size_t size,
                           uint32_t value);

/* Each branch returns its 32-bit distance field, which `patch_branch` can point elsewhere. */
uint8_t *emit_jump(struct emitter *out, const void *target);
uint8_t *emit_call(struct emitter *out, const void *target);
uint8_t *emit_jump_if(struct emitter *out, unsigned condition, const void *target);
uint8_t *emit_jump_if_rcx_zero(struct emitter *out, const void *target);
uint8_t *emit_jump_unless_rcx_zero(struct emitter *out, const void *target);
uint8_t *emit_jump_unless_rcx_one(struct emitter *out, const void *target); /* destroys rcx */
/* A copy of `loop`, or of its kin, with a reach of 32 bits. */
uint8_t *emit_loop(struct emitter *out, const struct x86_instruction *original, const void *target);
void patch_branch(uint8_t *distance_field, const void *target);
const void *branch_target(const uint8_t *distance_field);
void negate_jump_if(uint8_t *distance_field);

void emit_jump_through(struct emitter *out, struct x86_address pointer);
void emit_call_register(struct emitter *out, enum x86_register target);
void emit_return(struct emitter *out);
