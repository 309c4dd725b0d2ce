/* An x86-64 length decoder: it finds the fields of an instruction, not their meaning. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { X86_MAX_LENGTH = 15, X86_READ_AHEAD = 40 };

/* In the order of their encoding. */
enum x86_register {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    NO_REGISTER,
};

enum x86_encoding { X86_LEGACY, X86_VEX, X86_EVEX, X86_XOP };
enum x86_map { X86_MAP_ONE_BYTE, X86_MAP_0F, X86_MAP_0F38, X86_MAP_0F3A };
enum x86_rex { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

enum x86_prefix {
    PREFIX_FS = 0x64,
    PREFIX_GS = 0x65,
    PREFIX_OPERAND_SIZE = 0x66,
    PREFIX_ADDRESS_SIZE = 0x67,
    PREFIX_REPNE = 0xf2,
    PREFIX_REP = 0xf3,
};

struct x86_instruction {
    int64_t immediate;    /* sign-extended; of a direct branch, the distance from its end */
    int32_t displacement; /* as encoded, so not scaled under EVEX */
    uint8_t length;
    uint8_t encoding; /* enum x86_encoding */
    uint8_t map;      /* enum x86_map, or a higher number under EVEX and XOP */
    uint8_t opcode;
    uint8_t rex;             /* enum x86_rex, from whichever prefix carries the bits */
    uint8_t vector_register; /* the extra operand of VEX, EVEX and XOP, or NO_REGISTER */
    uint8_t opmask;          /* k1 to k7 under EVEX, or 0 */
    uint8_t segment;         /* PREFIX_FS, PREFIX_GS or 0 */
    uint8_t repeat;          /* PREFIX_REP, PREFIX_REPNE or 0 */
    uint8_t modrm_offset;    /* 0 if there is no ModRM byte */
    uint8_t modrm;
    uint8_t sib;
    bool operand_size_prefix;
    bool address_size_prefix;
    bool lock;
    bool high_index;         /* under EVEX, a vector index is 16 or more */
    bool has_memory_operand; /* through ModRM */
    bool rip_relative;       /* then the displacement is the four bytes after ModRM */
};

/* An address: base + (index << scale) + displacement. */
struct x86_address {
    uint8_t base, index, scale;
    int32_t displacement;
};

enum x86_vector_file { X86_MMX, X86_XMM, X86_YMM, X86_ZMM, X86_OPMASK };

struct x86_vector {
    uint8_t file, number;
};

/*
 * Returns the length, or 0 if the bytes are no instruction or one longer than `available`. It is
 * faster if X86_READ_AHEAD bytes are available.
 */
size_t x86_decode(const uint8_t *bytes, size_t available, struct x86_instruction *out);

/* The memory operand of an instruction that is not RIP-relative, as it is encoded. */
struct x86_address x86_memory_operand(const struct x86_instruction *instruction);

/* The opcode extension of a group instruction. */
static inline unsigned x86_extension(const struct x86_instruction *instruction)
{
    return instruction->modrm >> 3 & 7;
}

static inline enum x86_register x86_reg_operand(const struct x86_instruction *instruction)
{
    return x86_extension(instruction) | (instruction->rex & REX_R ? 8 : 0);
}

static inline enum x86_register x86_rm_operand(const struct x86_instruction *instruction)
{
    return (instruction->modrm & 7) | (instruction->rex & REX_B ? 8 : 0);
}

static inline uint64_t x86_branch_target(const struct x86_instruction *instruction, uint64_t pc)
{
    return pc + instruction->length + instruction->immediate;
}

static inline uint64_t x86_rip_target(const struct x86_instruction *instruction, uint64_t pc)
{
    uint64_t target = pc + instruction->length + instruction->displacement;
    return instruction->address_size_prefix ? (uint32_t)target : target;
}
