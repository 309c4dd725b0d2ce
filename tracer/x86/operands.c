#include "x86/operands.h"

/*
 * One letter per opcode in each map, for the ModRM operand.
 *
 *     0 no access   b a byte   w two bytes   v the operand size   q up to 8 bytes
 *     s up to 16 bytes, or a scalar if F2 or F3 says so   . up to 16 bytes   x up to 108 bytes
 *     a a whole xsave area
 */
/* clang-format off */
static const char one_byte_bounds[] =
    "bvbv....bvbv...." "bvbv....bvbv...." "bvbv....bvbv...." "bvbv....bvbv...." /* 00 */
    "................" "................" "...v.....v.v...." "................" /* 40 */
    "bvbvbvbvbvbvw0wq" "................" "................" "................" /* 80 */
    "bv....bv........" "bvbv....qxq.qxq." "................" "......bv......bq";/* c0 */

static const char two_byte_bounds[] =
    ".............0.." "ss......00000000" "..........q...qq" "................" /* 00 */
    "vvvvvvvvvvvvvvvv" ".s......ss..ssss" "..............q." "................" /* 40 */
    "................" "bbbbbbbbbbbbbbbb" "...vvv.....vvvav" "bv.v..bwv.vvvvbw" /* 80 */
    "bv.v............" "......q........." "................" "................";/* c0 */
/* clang-format on */

enum { ANY = -1, MEMORY = 8 };
#define BIT(value) (1U << (value))

/* Opcodes that reach memory through more than their ModRM operand. */
static const struct implicit_form {
    uint8_t map, first, last;
    int16_t extension; /* or a whole ModRM byte, or MEMORY for any memory form, or ANY */
    uint8_t implicit;
    bool uses_reg_operand;
    uint32_t values;
} legacy_forms[] = {
    {X86_MAP_ONE_BYTE, 0x50, 0x57, ANY, X86_PUSH, false, BIT(RSP)},
    {X86_MAP_ONE_BYTE, 0x58, 0x5f, ANY, X86_POP, false, BIT(RSP)},
    {X86_MAP_ONE_BYTE, 0x68, 0x68, ANY, X86_PUSH, false, BIT(RSP)},
    {X86_MAP_ONE_BYTE, 0x6a, 0x6a, ANY, X86_PUSH, false, BIT(RSP)},
    {X86_MAP_ONE_BYTE, 0x6c, 0x6f, ANY, X86_STRING, false, BIT(RSI) | BIT(RDI)}, /* ins, outs */
    {X86_MAP_ONE_BYTE, 0x8f, 0x8f, ANY, X86_ELSEWHERE, false, BIT(RSP)},         /* pop */
    {X86_MAP_ONE_BYTE, 0x9c, 0x9c, ANY, X86_PUSH, false, BIT(RSP)},
    {X86_MAP_ONE_BYTE, 0x9d, 0x9d, ANY, X86_POP, false, BIT(RSP)},
    {X86_MAP_ONE_BYTE, 0xa0, 0xa3, ANY, X86_ELSEWHERE, false, 0}, /* mov with a 64-bit address */
    {X86_MAP_ONE_BYTE, 0xa4, 0xa7, ANY, X86_STRING, false, BIT(RSI) | BIT(RDI)},
    {X86_MAP_ONE_BYTE, 0xaa, 0xaf, ANY, X86_STRING, false, BIT(RSI) | BIT(RDI)},
    {X86_MAP_ONE_BYTE, 0xc2, 0xc3, ANY, X86_POP, false, BIT(RSP)},                  /* ret */
    {X86_MAP_ONE_BYTE, 0xc8, 0xc8, ANY, X86_ELSEWHERE, false, BIT(RSP) | BIT(RBP)}, /* enter */
    {X86_MAP_ONE_BYTE, 0xc9, 0xc9, ANY, X86_LEAVE, false, BIT(RBP)},
    {X86_MAP_ONE_BYTE, 0xd7, 0xd7, ANY, X86_ELSEWHERE, false, BIT(RAX) | BIT(RBX)}, /* xlat */
    {X86_MAP_ONE_BYTE, 0xe8, 0xe8, ANY, X86_PUSH, false, BIT(RSP)},                 /* call */
    {X86_MAP_ONE_BYTE, 0xff, 0xff, 2, X86_PUSH, false, BIT(RSP)},                   /* call */
    {X86_MAP_ONE_BYTE, 0xff, 0xff, 6, X86_PUSH, false, BIT(RSP)},
    {X86_MAP_0F, 0x01, 0x01, 0xfc, X86_ELSEWHERE, false, BIT(RAX)},     /* clzero */
    {X86_MAP_0F, 0xa0, 0xa1, ANY, X86_ELSEWHERE, false, BIT(RSP)},      /* push and pop fs */
    {X86_MAP_0F, 0xa8, 0xa9, ANY, X86_ELSEWHERE, false, BIT(RSP)},      /* and gs */
    {X86_MAP_0F, 0xa3, 0xa3, MEMORY, X86_ELSEWHERE, true, 0},           /* bt */
    {X86_MAP_0F, 0xab, 0xab, MEMORY, X86_ELSEWHERE, true, 0},           /* bts */
    {X86_MAP_0F, 0xb3, 0xb3, MEMORY, X86_ELSEWHERE, true, 0},           /* btr */
    {X86_MAP_0F, 0xbb, 0xbb, MEMORY, X86_ELSEWHERE, true, 0},           /* btc */
    {X86_MAP_0F, 0xae, 0xae, MEMORY, X86_NO_IMPLICIT, false, BIT(RAX)}, /* xsave's components */
    {X86_MAP_0F, 0xf7, 0xf7, ANY, X86_ELSEWHERE, false, BIT(RDI) | BIT(VALUE_MASK)}, /* maskmov */
    {X86_MAP_0F38, 0xf8, 0xf8, MEMORY, X86_ELSEWHERE, true, 0},                      /* movdir64b */
};

#define GATHER (BIT(VALUE_MASK) | BIT(VALUE_INDICES))

static const struct implicit_form vector_forms[] = {
    {X86_MAP_0F, 0xf7, 0xf7, ANY, X86_ELSEWHERE, false, BIT(RDI) | BIT(VALUE_MASK)},
    {X86_MAP_0F38, 0x90, 0x93, MEMORY, X86_ELSEWHERE, false, GATHER},
    {X86_MAP_0F38, 0xa0, 0xa3, MEMORY, X86_ELSEWHERE, false, GATHER}, /* scatters */
    /* vmaskmov and vpmaskmov. Under EVEX these opcodes are others, to which a mask is harmless. */
    {X86_MAP_0F38, 0x2c, 0x2f, MEMORY, X86_NO_IMPLICIT, false, BIT(VALUE_MASK)},
    {X86_MAP_0F38, 0x8c, 0x8e, MEMORY, X86_NO_IMPLICIT, false, BIT(VALUE_MASK)},
};

static bool matches(const struct implicit_form *form, const struct x86_instruction *is)
{
    if (is->opcode < form->first || is->opcode > form->last || is->map != form->map)
        return false;
    if (form->extension == MEMORY)
        return is->has_memory_operand;
    int extension = form->extension > MEMORY ? is->modrm : (int)x86_extension(is);
    return form->extension == ANY || form->extension == extension;
}

static const struct implicit_form *form_of(const struct x86_instruction *is)
{
    static const struct implicit_form none;
    bool legacy = is->encoding == X86_LEGACY;
    const struct implicit_form *forms = legacy ? legacy_forms : vector_forms;
    size_t size = legacy ? sizeof legacy_forms : sizeof vector_forms;
    for (size_t i = 0; i < size / sizeof *forms; i++)
        if (matches(&forms[i], is))
            return &forms[i];
    return &none;
}

enum x86_implicit x86_implicit_access(const struct x86_instruction *instruction)
{
    return form_of(instruction)->implicit;
}

unsigned x86_integer_size(const struct x86_instruction *instruction)
{
    if (x86_implicit_access(instruction) == X86_STRING && !(instruction->opcode & 1))
        return 1;
    return instruction->rex & REX_W ? 8 : instruction->operand_size_prefix ? 2 : 4;
}

unsigned x86_operand_bound(const struct x86_instruction *instruction)
{
    enum { XMM = 16, YMM = 32, ZMM = 64, X87_STATE = 108, XSAVE_AREA = 4096 };
    static const uint16_t sizes[128] = {
        ['b'] = 1, ['w'] = 2, ['q'] = 8, ['.'] = XMM, ['x'] = X87_STATE, ['a'] = XSAVE_AREA,
    };
    if (!instruction->has_memory_operand)
        return 0;
    if (instruction->encoding != X86_LEGACY)
        return instruction->encoding == X86_EVEX ? ZMM : YMM;
    /* Key Locker, movdir64b and their kin have this prefix, or are implicit. */
    if (instruction->map > X86_MAP_0F)
        return instruction->repeat == PREFIX_REP || x86_implicit_access(instruction) ? ZMM : XMM;
    const char *bounds = instruction->map == X86_MAP_0F ? two_byte_bounds : one_byte_bounds;
    uint8_t letter = bounds[instruction->opcode];
    if (letter == 's')
        return instruction->repeat == PREFIX_REP ? 4 : instruction->repeat ? 8 : XMM;
    return letter == 'v' ? x86_integer_size(instruction) : sizes[letter];
}

struct x86_address x86_operand_terms(const struct x86_instruction *instruction)
{
    struct x86_address terms = x86_memory_operand(instruction);
    terms.displacement = 0;
    return instruction->rip_relative ? (struct x86_address){NO_REGISTER, NO_REGISTER, 0, 0} : terms;
}

static uint32_t address_registers(const struct x86_instruction *is, bool has_vector_index)
{
    struct x86_address address = x86_operand_terms(is);
    uint32_t registers = BIT(address.base) | (has_vector_index ? 0 : BIT(address.index));
    return registers & ~BIT(NO_REGISTER);
}

uint32_t x86_address_values(const struct x86_instruction *instruction)
{
    const struct implicit_form *form = form_of(instruction);
    uint32_t values = form->values;
    bool has_operand = x86_operand_bound(instruction);
    bool is_one_sum =
        has_operand && !(values & BIT(VALUE_INDICES)) && !instruction->address_size_prefix;
    if (has_operand)
        values |= is_one_sum ? BIT(VALUE_OPERAND)
                             : address_registers(instruction, values & BIT(VALUE_INDICES));
    if (has_operand && instruction->opmask)
        values |= BIT(VALUE_MASK);
    if (form->uses_reg_operand)
        values |= BIT(x86_reg_operand(instruction));
    if (form->implicit == X86_STRING && instruction->repeat)
        values |= BIT(VALUE_RSI_AFTER) | BIT(VALUE_RDI_AFTER);
    if (instruction->segment && ((has_operand && !is_one_sum) || form->implicit))
        values |= BIT(VALUE_SEGMENT_BASE);
    return values;
}

uint32_t x86_named_registers(const struct x86_instruction *instruction)
{
    if (!instruction->modrm_offset)
        return instruction->rex & REX_B ? BIT(R8 + (instruction->opcode & 7)) : 0;
    return BIT(x86_reg_operand(instruction)) | BIT(instruction->vector_register) |
           (instruction->has_memory_operand ? address_registers(instruction, false)
                                            : BIT(x86_rm_operand(instruction)));
}

struct x86_vector x86_mask_register(const struct x86_instruction *instruction)
{
    if (instruction->encoding == X86_EVEX)
        return (struct x86_vector){X86_OPMASK, instruction->opmask};
    if (instruction->has_memory_operand)
        return (struct x86_vector){X86_YMM, instruction->vector_register};
    if (instruction->encoding == X86_LEGACY && !instruction->operand_size_prefix)
        return (struct x86_vector){X86_MMX, instruction->modrm & 7};
    return (struct x86_vector){instruction->encoding == X86_LEGACY ? X86_XMM : X86_YMM,
                               x86_rm_operand(instruction)};
}

struct x86_vector x86_index_register(const struct x86_instruction *instruction)
{
    unsigned number = (instruction->sib >> 3 & 7) | (instruction->rex & REX_X ? 8 : 0);
    if (instruction->encoding != X86_EVEX)
        return (struct x86_vector){X86_YMM, number};
    return (struct x86_vector){X86_ZMM, number | (instruction->high_index ? 16 : 0)};
}

uint64_t x86_operand_address(const struct x86_instruction *instruction, uint64_t pc,
                             const uint64_t *registers)
{
    if (instruction->rip_relative)
        return x86_rip_target(instruction, pc);
    struct x86_address operand = x86_memory_operand(instruction);
    uint64_t address = (int64_t)operand.displacement;
    if (operand.base != NO_REGISTER)
        address += registers[operand.base];
    if (operand.index != NO_REGISTER)
        address += registers[operand.index] << operand.scale;
    return instruction->address_size_prefix ? (uint32_t)address : address;
}
