#include "x86/decode.h"

/* What follows an opcode. The opcode maps below hold one of these letters per opcode. */
enum operands {
    NOTHING = '.',
    INVALID = 'x',
    PREFIX = 'p',
    BYTE = 'b',
    WORD = 'w',
    DWORD = 'd',
    WORD_AND_BYTE = 'e',
    SIZED = 'z',      /* 2 or 4 bytes, by operand size */
    FULL_SIZED = 'v', /* 2, 4 or 8 bytes */
    OFFSET = 'o',     /* an absolute address */
    MODRM = 'm',
    MODRM_BYTE = 'B',
    MODRM_DWORD = 'D',
    MODRM_SIZED = 'Z',
    MODRM_REGISTERS = 'r',  /* never memory, whatever its mode says */
    MODRM_TEST_BYTE = 't',  /* only `test` in this group has an immediate */
    MODRM_TEST_SIZED = 'T', /* likewise */
    MODRM_BIT_FIELD = 'f',  /* AMD's extrq and insertq, with two bytes */
};

static const char one_byte_map[] = "mmmmbzxxmmmmbzx."  /* 00 */
                                   "mmmmbzxxmmmmbzxx"  /* 10 */
                                   "mmmmbzpxmmmmbzpx"  /* 20 */
                                   "mmmmbzpxmmmmbzpx"  /* 30 */
                                   "pppppppppppppppp"  /* 40 */
                                   "................"  /* 50 */
                                   "xx.mppppzZbB...."  /* 60 */
                                   "bbbbbbbbbbbbbbbb"  /* 70 */
                                   "BZxBmmmmmmmmmmmm"  /* 80 */
                                   "..........x....."  /* 90 */
                                   "oooo....bz......"  /* a0 */
                                   "bbbbbbbbvvvvvvvv"  /* b0 */
                                   "BBw...BZe.w..bx."  /* c0 */
                                   "mmmmxxx.mmmmmmmm"  /* d0 */
                                   "bbbbbbbbddxb...."  /* e0 */
                                   "p.pp..tT......mm"; /* f0 */

static const char two_byte_map[] = "mmmmx.....x.xm.B"  /* 00 */
                                   "mmmmmmmmmmmmmmmm"  /* 10 */
                                   "rrrrxxxxmmmmmmmm"  /* 20 */
                                   "......x..x.xxxxx"  /* 30 */
                                   "mmmmmmmmmmmmmmmm"  /* 40 */
                                   "mmmmmmmmmmmmmmmm"  /* 50 */
                                   "mmmmmmmmmmmmmmmm"  /* 60 */
                                   "BBBBmmm.fmxxmmmm"  /* 70 */
                                   "dddddddddddddddd"  /* 80 */
                                   "mmmmmmmmmmmmmmmm"  /* 90 */
                                   "...mBmmm...mBmmm"  /* a0 */
                                   "mmmmmmmmmmBmmmmm"  /* b0 */
                                   "mmBmBBBm........"  /* c0 */
                                   "mmmmmmmmmmmmmmmm"  /* d0 */
                                   "mmmmmmmmmmmmmmmm"  /* e0 */
                                   "mmmmmmmmmmmmmmmm"; /* f0 */

enum escape {
    ESCAPE_0F = 0x0f,
    ESCAPE_0F38 = 0x38,
    ESCAPE_0F3A = 0x3a,
    ESCAPE_EVEX = 0x62,
    ESCAPE_XOP = 0x8f,
    ESCAPE_VEX3 = 0xc4,
    ESCAPE_VEX2 = 0xc5,
};

enum { PREFIX_LOCK = 0xf0, OPCODE_VZEROUPPER = 0x77 };
enum { MAP_FP16_A = 5, MAP_FP16_B = 6, MAP_XOP_BYTE = 8, MAP_XOP_PLAIN, MAP_XOP_DWORD };
enum { RM_SIB = 4, RM_NO_BASE = 5, MOD_REGISTER = 3 };

/*
 * Reads are not checked, since they stay within X86_READ_AHEAD. The code cache mostly sees an
 * instruction only once, so the decoder computes rather than branches where it can.
 */
struct cursor {
    const uint8_t *bytes;
    size_t at;
};

static uint8_t peek(const struct cursor *cursor)
{
    return cursor->bytes[cursor->at];
}

static uint8_t take(struct cursor *cursor)
{
    return cursor->bytes[cursor->at++];
}

static int64_t take_signed(struct cursor *cursor, unsigned size)
{
    uint64_t word;
    __builtin_memcpy(&word, cursor->bytes + cursor->at, sizeof word);
    cursor->at += size;
    unsigned excess = (64 - 8 * size) % 64;
    return (int64_t)(word << excess) >> excess & -(int64_t)(size != 0);
}

static bool is_rex(uint8_t byte)
{
    return byte >> 4 == 4;
}

/* A REX prefix counts only when it comes last. */
static void take_prefixes(struct cursor *cursor, struct x86_instruction *out)
{
    while (one_byte_map[cursor->bytes[cursor->at + is_rex(peek(cursor))]] == PREFIX &&
           cursor->at < X86_MAX_LENGTH) {
        uint8_t prefix = take(cursor);
        out->operand_size_prefix |= prefix == PREFIX_OPERAND_SIZE;
        out->address_size_prefix |= prefix == PREFIX_ADDRESS_SIZE;
        out->lock |= prefix == PREFIX_LOCK;
        if (prefix == PREFIX_FS || prefix == PREFIX_GS)
            out->segment = prefix;
        if (prefix == PREFIX_REP || prefix == PREFIX_REPNE)
            out->repeat = prefix;
    }
    bool has_rex = is_rex(peek(cursor));
    out->rex = peek(cursor) & 15 * has_rex;
    cursor->at += has_rex;
}

static enum operands vector_operands(const struct x86_instruction *out)
{
    if (out->encoding == X86_XOP) {
        if (out->map > MAP_XOP_DWORD)
            return INVALID;
        return out->map == MAP_XOP_BYTE    ? MODRM_BYTE
               : out->map == MAP_XOP_DWORD ? MODRM_DWORD
                                           : MODRM;
    }
    if (out->map == X86_MAP_0F && out->opcode == OPCODE_VZEROUPPER)
        return NOTHING;
    if (out->map == X86_MAP_0F)
        return two_byte_map[out->opcode] == MODRM_BYTE ? MODRM_BYTE : MODRM;
    if (out->map == X86_MAP_0F3A)
        return MODRM_BYTE;
    bool half_precision = out->map == MAP_FP16_A || out->map == MAP_FP16_B;
    return out->map == X86_MAP_0F38 || (out->encoding == X86_EVEX && half_precision) ? MODRM
                                                                                     : INVALID;
}

static enum operands take_vector_opcode(struct cursor *cursor, uint8_t escape,
                                        struct x86_instruction *out)
{
    uint8_t first = take(cursor);
    uint8_t second = escape == ESCAPE_VEX2 ? first & 0x7f : take(cursor);
    out->encoding = escape == ESCAPE_EVEX ? X86_EVEX : escape == ESCAPE_XOP ? X86_XOP : X86_VEX;
    out->rex = (~first >> 5 & (escape == ESCAPE_VEX2 ? REX_R : 7)) | (second >> 7 ? REX_W : 0);
    out->map = escape == ESCAPE_VEX2 ? X86_MAP_0F : first & (escape == ESCAPE_EVEX ? 15 : 31);
    out->vector_register = ~second >> 3 & 15;
    if (escape == ESCAPE_EVEX) {
        uint8_t third = take(cursor);
        out->opmask = third & 7;
        out->high_index = !(third & 8);
    }
    out->opcode = take(cursor);
    return vector_operands(out);
}

static enum operands take_opcode(struct cursor *cursor, struct x86_instruction *out)
{
    uint8_t byte = take(cursor);
    bool xop = byte == ESCAPE_XOP && (peek(cursor) & 31) >= MAP_XOP_BYTE;
    if (xop || byte == ESCAPE_VEX2 || byte == ESCAPE_VEX3 || byte == ESCAPE_EVEX)
        return take_vector_opcode(cursor, byte, out);
    out->opcode = byte;
    if (byte != ESCAPE_0F)
        return one_byte_map[byte];
    out->map = X86_MAP_0F;
    out->opcode = byte = take(cursor);
    if (byte != ESCAPE_0F38 && byte != ESCAPE_0F3A)
        return two_byte_map[byte];
    out->map = byte == ESCAPE_0F38 ? X86_MAP_0F38 : X86_MAP_0F3A;
    out->opcode = take(cursor);
    return byte == ESCAPE_0F38 ? MODRM : MODRM_BYTE;
}

static void take_modrm(struct cursor *cursor, enum operands operands, struct x86_instruction *out)
{
    out->modrm_offset = cursor->at;
    out->modrm = take(cursor);
    static const uint8_t displacement_sizes[4][2] = {{0, 4}, {1, 1}, {4, 4}, {0, 0}};
    unsigned mode = operands == MODRM_REGISTERS ? MOD_REGISTER : out->modrm >> 6;
    unsigned rm = out->modrm & 7;
    out->has_memory_operand = mode != MOD_REGISTER;
    out->rip_relative = (mode == 0) & (rm == RM_NO_BASE);
    bool has_sib = (mode != MOD_REGISTER) & (rm == RM_SIB);
    out->sib = peek(cursor) * has_sib;
    cursor->at += has_sib;
    bool lacks_base = (rm == RM_NO_BASE) | ((out->sib & 7) == RM_NO_BASE);
    out->displacement = take_signed(cursor, displacement_sizes[mode][lacks_base]);
}

static bool has_modrm(enum operands operands)
{
    static const bool table[128] = {
        [MODRM] = true,           [MODRM_BYTE] = true,       [MODRM_DWORD] = true,
        [MODRM_SIZED] = true,     [MODRM_REGISTERS] = true,  [MODRM_TEST_BYTE] = true,
        [MODRM_BIT_FIELD] = true, [MODRM_TEST_SIZED] = true,
    };
    return table[operands];
}

static unsigned immediate_size(enum operands operands, const struct x86_instruction *out)
{
    static const uint8_t fixed[128] = {
        [BYTE] = 1,          [MODRM_BYTE] = 1, [WORD] = 2,
        [WORD_AND_BYTE] = 3, [DWORD] = 4,      [MODRM_DWORD] = 4,
    };
    static const bool varies[128] = {
        [SIZED] = true,           [MODRM_SIZED] = true, [FULL_SIZED] = true,
        [MODRM_TEST_BYTE] = true, [OFFSET] = true,      [MODRM_TEST_SIZED] = true,
        [MODRM_BIT_FIELD] = true,
    };
    if (!varies[operands])
        return fixed[operands];
    unsigned sized = out->operand_size_prefix && !(out->rex & REX_W) ? 2 : 4;
    switch (operands) {
    case FULL_SIZED:
        return out->rex & REX_W ? 8 : sized;
    case OFFSET:
        return out->address_size_prefix ? 4 : 8;
    case MODRM_TEST_BYTE:
        return x86_extension(out) < 2 ? 1 : 0;
    case MODRM_TEST_SIZED:
        return x86_extension(out) < 2 ? sized : 0;
    case MODRM_BIT_FIELD:
        return out->operand_size_prefix || out->repeat == PREFIX_REPNE ? 2 : 0;
    default:
        return sized;
    }
}

size_t x86_decode(const uint8_t *bytes, size_t available, struct x86_instruction *out)
{
    uint8_t padded[X86_READ_AHEAD];
    struct cursor cursor = {bytes, 0};
    if (available < X86_READ_AHEAD) {
        __builtin_memset(padded, 0, sizeof padded);
        for (size_t i = 0; i < available; i++)
            padded[i] = bytes[i];
        cursor.bytes = padded;
    }
    available = available < X86_MAX_LENGTH ? available : X86_MAX_LENGTH;
    *out = (struct x86_instruction){.vector_register = NO_REGISTER};
    take_prefixes(&cursor, out);
    enum operands operands = take_opcode(&cursor, out);
    if (has_modrm(operands))
        take_modrm(&cursor, operands, out);
    out->immediate = take_signed(&cursor, immediate_size(operands, out));
    out->length = operands == INVALID || cursor.at > available ? 0 : cursor.at;
    return out->length;
}

struct x86_address x86_memory_operand(const struct x86_instruction *instruction)
{
    struct x86_address address = {x86_rm_operand(instruction), NO_REGISTER, 0,
                                  instruction->displacement};
    if ((instruction->modrm & 7) != RM_SIB)
        return address;
    unsigned base = instruction->sib & 7;
    unsigned index = (instruction->sib >> 3 & 7) | (instruction->rex & REX_X ? 8 : 0);
    bool no_base = base == RM_NO_BASE && instruction->modrm >> 6 == 0;
    address.base = no_base ? NO_REGISTER : base | (instruction->rex & REX_B ? 8 : 0);
    address.index = index == RSP ? NO_REGISTER : index;
    address.scale = instruction->sib >> 6;
    return address;
}
