#include "x86/emit.h"

enum opcode {
    ADD = 0x03,
    ADD_AL = 0x04,
    CMP = 0x3b,
    REX = 0x40,
    PUSH = 0x50,
    POP = 0x58,
    EVEX = 0x62,
    GROUP_BYTE = 0x80,
    GROUP_DWORD = 0x81,
    GROUP_SHORT = 0x83,
    TEST = 0x85,
    XCHG = 0x87,
    MOV_STORE = 0x89,
    MOV_LOAD = 0x8b,
    LEA = 0x8d,
    SAHF = 0x9e,
    LAHF = 0x9f,
    MOV_CONSTANT = 0xb8,
    GROUP_SHIFT = 0xc1,
    RET = 0xc3,
    VEX = 0xc4,
    MOV_STORE_CONSTANT = 0xc7,
    INT3 = 0xcc,
    LOOP = 0xe2,
    JRCXZ = 0xe3,
    CALL = 0xe8,
    JMP = 0xe9,
    GROUP_INDIRECT = 0xff,
    LONG_NOP = 0x0f1f,
    MOV_STORE_VECTOR = 0x0f7f,
    JCC = 0x0f80,
    SETO = 0x0f90,
    KMOV_STORE = 0x0f91,
    GROUP_BASES = 0x0fae,
    MOVZX_BYTE = 0x0fb6,
    MOVZX_WORD = 0x0fb7,
    BSWAP = 0x0fc8,
};

enum extension {
    EXTENSION_ADD = 0,
    EXTENSION_CALL = 2,
    EXTENSION_JMP = 4,
    EXTENSION_SHR = 5,
    EXTENSION_CMP = 7
};
enum mode { NO_DISPLACEMENT, DISPLACEMENT_8, DISPLACEMENT_32, REGISTER };
enum { RM_SIB = 4, RM_RIP = 5, SIB_NO_INDEX = 4, SIB_NO_BASE = 5 };

static void emit_byte(struct emitter *out, unsigned byte)
{
    *out->at++ = byte;
}

static void emit_dword(struct emitter *out, uint32_t value)
{
    __builtin_memcpy(out->at, &value, sizeof value);
    out->at += sizeof value;
}

void emit_bytes(struct emitter *out, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        out->at[i] = ((const uint8_t *)bytes)[i];
    out->at += size;
}

void emit_prefix(struct emitter *out, enum x86_prefix prefix)
{
    emit_byte(out, prefix);
}

void emit_padding(struct emitter *out, size_t alignment)
{
    while ((uintptr_t)out->at % alignment)
        emit_byte(out, INT3);
}

/* ModRM and SIB have the same shape. */
static void emit_fields(struct emitter *out, unsigned high, unsigned middle, unsigned low)
{
    emit_byte(out, high << 6 | (middle & 7) << 3 | (low & 7));
}

static unsigned rex_bit(unsigned reg, enum x86_rex bit)
{
    return reg >= R8 && reg != NO_REGISTER ? bit : 0;
}

static void emit_opcode(struct emitter *out, unsigned rex, unsigned opcode)
{
    if (rex)
        emit_byte(out, REX | rex);
    if (opcode >> 8)
        emit_byte(out, opcode >> 8);
    emit_byte(out, opcode);
}

static void emit_register_form(struct emitter *out, enum width width, enum opcode opcode,
                               unsigned reg, enum x86_register rm)
{
    emit_opcode(out, width | rex_bit(reg, REX_R) | rex_bit(rm, REX_B), opcode);
    emit_fields(out, REGISTER, reg, rm);
}

static bool fits_byte(int32_t value)
{
    return value == (int8_t)value;
}

/* `trailing` is the size of the immediate that follows, which a RIP-relative address spans. */
static void emit_memory_form(struct emitter *out, enum width width, enum opcode opcode,
                             unsigned reg, struct x86_address address, size_t trailing)
{
    unsigned rex =
        rex_bit(reg, REX_R) | rex_bit(address.index, REX_X) | rex_bit(address.base, REX_B);
    emit_opcode(out, width | rex, opcode);
    bool indexed = address.index != NO_REGISTER;
    unsigned index = indexed ? address.index : SIB_NO_INDEX;
    if (address.base == NO_REGISTER && !indexed && address.displacement >= 0) {
        emit_fields(out, NO_DISPLACEMENT, reg, RM_RIP);
        emit_dword(out, address.displacement - (uintptr_t)(out->at + 4 + trailing));
        return;
    }
    if (address.base == NO_REGISTER) {
        emit_fields(out, NO_DISPLACEMENT, reg, RM_SIB);
        emit_fields(out, address.scale, index, SIB_NO_BASE);
        emit_dword(out, address.displacement);
        return;
    }
    enum mode mode = fits_byte(address.displacement) ? DISPLACEMENT_8 : DISPLACEMENT_32;
    if (address.displacement == 0 && (address.base & 7) != RBP)
        mode = NO_DISPLACEMENT;
    bool needs_sib = indexed || (address.base & 7) == RSP;
    emit_fields(out, mode, reg, needs_sib ? RM_SIB : address.base);
    if (needs_sib)
        emit_fields(out, address.scale, index, address.base);
    if (mode == DISPLACEMENT_8)
        emit_byte(out, address.displacement);
    if (mode == DISPLACEMENT_32)
        emit_dword(out, address.displacement);
}

void emit_load(struct emitter *out, enum width width, enum x86_register to, struct x86_address from)
{
    emit_memory_form(out, width, MOV_LOAD, to, from, 0);
}

void emit_load_byte(struct emitter *out, enum x86_register to, struct x86_address from)
{
    emit_memory_form(out, WIDTH_32, MOVZX_BYTE, to, from, 0);
}

void emit_load_word(struct emitter *out, enum x86_register to, struct x86_address from)
{
    emit_memory_form(out, WIDTH_32, MOVZX_WORD, to, from, 0);
}

void emit_store(struct emitter *out, enum width width, struct x86_address to,
                enum x86_register from)
{
    emit_memory_form(out, width, MOV_STORE, from, to, 0);
}

void emit_store_constant(struct emitter *out, enum width width, struct x86_address to,
                         int32_t value)
{
    emit_memory_form(out, width, MOV_STORE_CONSTANT, 0, to, sizeof value);
    emit_dword(out, value);
}

void emit_lea(struct emitter *out, enum width width, enum x86_register to, struct x86_address from)
{
    emit_memory_form(out, width, LEA, to, from, 0);
}

void emit_move(struct emitter *out, enum x86_register to, enum x86_register from)
{
    emit_register_form(out, WIDTH_64, MOV_LOAD, to, from);
}

void emit_constant(struct emitter *out, enum x86_register to, uint64_t value)
{
    enum width width = value >> 32 ? WIDTH_64 : WIDTH_32;
    emit_opcode(out, width | rex_bit(to, REX_B), MOV_CONSTANT + (to & 7));
    emit_dword(out, value);
    if (width == WIDTH_64)
        emit_dword(out, value >> 32);
}

void emit_exchange(struct emitter *out, enum x86_register one, enum x86_register other)
{
    emit_register_form(out, WIDTH_64, XCHG, one, other);
}

void emit_keep_low_byte(struct emitter *out, enum x86_register reg)
{
    emit_register_form(out, WIDTH_32, MOVZX_BYTE, reg, reg);
}

void emit_keep_low_word(struct emitter *out, enum x86_register reg)
{
    emit_register_form(out, WIDTH_32, MOVZX_WORD, reg, reg);
}

void emit_byte_swap(struct emitter *out, enum width width, enum x86_register reg)
{
    emit_opcode(out, width | rex_bit(reg, REX_B), BSWAP + (reg & 7));
}

void emit_push(struct emitter *out, enum x86_register reg)
{
    emit_opcode(out, rex_bit(reg, REX_B), PUSH + (reg & 7));
}

void emit_pop(struct emitter *out, enum x86_register reg)
{
    emit_opcode(out, rex_bit(reg, REX_B), POP + (reg & 7));
}

void emit_compare_registers(struct emitter *out, enum x86_register one, enum x86_register other)
{
    emit_register_form(out, WIDTH_64, CMP, one, other);
}

void emit_compare_register(struct emitter *out, enum x86_register reg, uint32_t value)
{
    emit_register_form(out, WIDTH_32, GROUP_DWORD, EXTENSION_CMP, reg);
    emit_dword(out, value);
}

void emit_shift_right(struct emitter *out, enum x86_register reg, uint8_t count)
{
    emit_register_form(out, WIDTH_32, GROUP_SHIFT, EXTENSION_SHR, reg);
    emit_byte(out, count);
}

void emit_test(struct emitter *out, enum x86_register reg)
{
    emit_register_form(out, WIDTH_64, TEST, reg, reg);
}

void emit_flags_to_ax(struct emitter *out)
{
    emit_byte(out, LAHF);
    emit_register_form(out, WIDTH_32, SETO, 0, RAX);
}

void emit_set_if(struct emitter *out, unsigned condition, struct x86_address to)
{
    emit_memory_form(out, WIDTH_32, SETO + condition, 0, to, 0);
}

void emit_read_segment_base(struct emitter *out, enum x86_register to, enum x86_prefix segment)
{
    emit_prefix(out, PREFIX_REP);
    emit_register_form(out, WIDTH_64, GROUP_BASES, segment == PREFIX_GS, to);
}

/* vmovdqu, vmovdqu64 or kmovq. These prefixes hold the high bits of registers inverted. */
static void emit_vector_store_opcode(struct emitter *out, unsigned rex, struct x86_vector from)
{
    enum { WIDE = 0x80, NO_EXTRA_OPERAND = 0x78, LENGTH_256 = 4, EVEX_FIXED = 4, AS_IF_REP = 2 };
    enum { BELOW_16 = 0x10, LENGTH_512 = 0x40, NO_HIGH_INDEX = 8 };
    unsigned first = (~rex & 7) << 5 | X86_MAP_0F;
    emit_byte(out, from.file == X86_ZMM ? EVEX : VEX);
    if (from.file == X86_ZMM) {
        emit_byte(out, first | (from.number < 16 ? BELOW_16 : 0));
        emit_byte(out, WIDE | NO_EXTRA_OPERAND | EVEX_FIXED | AS_IF_REP);
        emit_byte(out, LENGTH_512 | NO_HIGH_INDEX);
    } else {
        emit_byte(out, first);
        emit_byte(out, NO_EXTRA_OPERAND | (from.file == X86_YMM ? LENGTH_256 | AS_IF_REP : WIDE));
    }
    emit_byte(out, from.file == X86_OPMASK ? KMOV_STORE : MOV_STORE_VECTOR);
}

void emit_store_vector(struct emitter *out, struct x86_address to, struct x86_vector from)
{
    unsigned rex = rex_bit(from.number & 15, REX_R) | rex_bit(to.base, REX_B);
    if (from.file == X86_XMM)
        emit_prefix(out, PREFIX_REP);
    if (from.file == X86_MMX || from.file == X86_XMM)
        emit_opcode(out, rex, MOV_STORE_VECTOR);
    else
        emit_vector_store_opcode(out, rex, from);
    /* EVEX would scale a short displacement. */
    emit_fields(out, DISPLACEMENT_32, from.number, RM_SIB);
    emit_fields(out, 0, SIB_NO_INDEX, to.base);
    emit_dword(out, to.displacement);
}

void emit_flags_from_ax(struct emitter *out)
{
    /* Overflows just when al is 1. */
    emit_byte(out, ADD_AL);
    emit_byte(out, INT8_MAX);
    emit_byte(out, SAHF);
}

void emit_add(struct emitter *out, enum x86_register to, struct x86_address from)
{
    emit_memory_form(out, WIDTH_32, ADD, to, from, 0);
}

void emit_add_constant(struct emitter *out, struct x86_address to, int32_t value)
{
    size_t size = fits_byte(value) ? 1 : 4;
    emit_memory_form(out, WIDTH_32, size == 1 ? GROUP_SHORT : GROUP_DWORD, EXTENSION_ADD, to, size);
    emit_bytes(out, &value, size);
}

void emit_compare_constant(struct emitter *out, struct x86_address with, size_t size,
                           uint32_t value)
{
    emit_memory_form(out, WIDTH_32, size == 1 ? GROUP_BYTE : GROUP_DWORD, EXTENSION_CMP, with,
                     size);
    emit_bytes(out, &value, size);
}

void patch_branch(uint8_t *distance_field, const void *target)
{
    int32_t distance = (intptr_t)target - (intptr_t)(distance_field + 4);
    __builtin_memcpy(distance_field, &distance, sizeof distance);
}

const void *branch_target(const uint8_t *distance_field)
{
    int32_t distance;
    __builtin_memcpy(&distance, distance_field, sizeof distance);
    return distance_field + sizeof distance + distance;
}

void negate_jump_if(uint8_t *distance_field)
{
    distance_field[-1] ^= 1;
}

static uint8_t *emit_branch(struct emitter *out, unsigned opcode, const void *target)
{
    emit_opcode(out, 0, opcode);
    uint8_t *field = out->at;
    patch_branch(field, target);
    out->at += 4;
    return field;
}

uint8_t *emit_jump(struct emitter *out, const void *target)
{
    return emit_branch(out, JMP, target);
}

uint8_t *emit_call(struct emitter *out, const void *target)
{
    return emit_branch(out, CALL, target);
}

uint8_t *emit_jump_if(struct emitter *out, unsigned condition, const void *target)
{
    return emit_branch(out, JCC + condition, target);
}

/*
 * Gives an 8-bit branch a long reach at no cost when it is not taken: it leads into the middle of
 * an eight-byte nop, whose SIB byte and displacement spell a jump.
 */
static uint8_t *emit_short_branch(struct emitter *out, unsigned opcode, const void *target)
{
    enum { NOP_HEAD_SIZE = 3 };
    emit_byte(out, opcode);
    emit_byte(out, NOP_HEAD_SIZE);
    emit_opcode(out, 0, LONG_NOP);
    emit_fields(out, DISPLACEMENT_32, 0, RM_SIB);
    return emit_jump(out, target);
}

uint8_t *emit_jump_if_rcx_zero(struct emitter *out, const void *target)
{
    return emit_short_branch(out, JRCXZ, target);
}

uint8_t *emit_jump_unless_rcx_zero(struct emitter *out, const void *target)
{
    emit_byte(out, JRCXZ);
    emit_byte(out, JUMP_SIZE);
    return emit_jump(out, target);
}

uint8_t *emit_jump_unless_rcx_one(struct emitter *out, const void *target)
{
    return emit_short_branch(out, LOOP, target);
}

uint8_t *emit_loop(struct emitter *out, const struct x86_instruction *original, const void *target)
{
    if (original->address_size_prefix)
        emit_prefix(out, PREFIX_ADDRESS_SIZE);
    return emit_short_branch(out, original->opcode, target);
}

void emit_jump_through(struct emitter *out, struct x86_address pointer)
{
    emit_memory_form(out, WIDTH_32, GROUP_INDIRECT, EXTENSION_JMP, pointer, 0);
}

void emit_call_register(struct emitter *out, enum x86_register target)
{
    emit_register_form(out, WIDTH_32, GROUP_INDIRECT, EXTENSION_CALL, target);
}

void emit_return(struct emitter *out)
{
    emit_byte(out, RET);
}
