#include "x86/traits.h"

/*
 * One letter per opcode in each map.
 *
 * Kinds:  . plain   j jump   b branch   l loop   c call   r return   t trap   i input
 *         f popf   u undefined   ! unsupported   ? decided by the rows of `special_forms`
 * Flags:  . pass   r read   o overwrite   ? decided by the opcode extension
 * Stores: . none   m to its ModRM operand   k to the stack   i to an implicit address
 *         ? decided by the opcode extension
 */
struct opcode_map {
    char kinds[257], flags[257], stores[257];
};

/* clang-format off */
static const struct opcode_map one_byte = {
    .kinds = "................" "................" "................" "................" /* 00 */
             "................" "................" "................" "bbbbbbbbbbbbbbbb" /* 40 */
             "................" "?............f.." "................" "................" /* 80 */
             "..rr...?..!!tt.!" ".........?...?.." "llll....cj.j...." ".t..u..........?",/* c0 */
    .flags = "oooooo..oooooo.." "rrrrrr..rrrrrr.." "oooooo..oooooo.." "oooooo..oooooo.." /* 00 */
             "................" "................" "................" "rrrrrrrrrrrrrrrr" /* 40 */
             "????oo.........." "............r..r" "......rroo....rr" "................" /* 80 */
             "??..........rrrr" "????......rr...." "rr.............." ".r...r??........",/* c0 */
    .stores= "mm......mm......" "mm......mm......" "mm......mm......" "mm.............." /* 00 */
             "................" "kkkkkkkk........" "........k.k.ii.." "................" /* 40 */
             "????..mmmm..m..m" "............k..." "..iiii....ii...." "................" /* 80 */
             "mm....mmk......." "mmmm.....m.m.m.m" "........k......." "......??......m?",/* c0 */
};

static const struct opcode_map two_byte = {
    .kinds = "??ii.?.....u...." "................" "................" ".i.i!..........." /* 00 */
             "................" "................" "................" "................" /* 40 */
             "bbbbbbbbbbbbbbbb" "................" "..?...!!......?." ".........u......" /* 80 */
             ".......?........" "................" "................" "...............u",/* c0 */
    .flags = "rr...r.r........" "................" "..............oo" "....rr.r........" /* 00 */
             "rrrrrrrrrrrrrrrr" "................" "................" "................" /* 40 */
             "rrrrrrrrrrrrrrrr" "rrrrrrrrrrrrrrrr" "................" "oo......o......." /* 80 */
             "oo.............." "................" "................" "................",/* c0 */
    .stores= "ii.............." ".m.m...m...m...." ".........m.m...." ".......i........" /* 00 */
             "................" "................" "................" "........m.....mm" /* 40 */
             "................" "mmmmmmmmmmmmmmmm" "k...mmiik..immm." "mm.i......mi...." /* 80 */
             "mm.m...m........" "......m........." ".......m........" ".......i........",/* c0 */
};
/* clang-format on */

enum form { ANY_FORM, MEMORY_FORM, REGISTER_FORM };
enum { ANY = -1 };

/* An instruction that its opcode alone does not identify. The first row that matches wins. */
struct special_form {
    uint8_t map, opcode;
    int16_t extension; /* or a whole ModRM byte, or ANY */
    uint8_t form;      /* enum form */
    int16_t repeat;    /* the prefix that it needs, 0 for none, or ANY */
    uint8_t kind;
};

static const struct special_form special_forms[] = {
    {X86_MAP_ONE_BYTE, 0xff, 2, ANY_FORM, ANY, X86_INDIRECT_CALL},
    {X86_MAP_ONE_BYTE, 0xff, 4, ANY_FORM, ANY, X86_INDIRECT_JUMP},
    {X86_MAP_ONE_BYTE, 0xff, 3, MEMORY_FORM, ANY, X86_UNSUPPORTED}, /* far call */
    {X86_MAP_ONE_BYTE, 0xff, 5, MEMORY_FORM, ANY, X86_UNSUPPORTED}, /* far jump */
    {X86_MAP_ONE_BYTE, 0x90, ANY, ANY_FORM, PREFIX_REP, X86_PAUSE},
    {X86_MAP_ONE_BYTE, 0xc7, 0xf8, ANY_FORM, ANY, X86_UNSUPPORTED}, /* xbegin */
    {X86_MAP_ONE_BYTE, 0xd9, 6, MEMORY_FORM, ANY, X86_FNSTENV},
    {X86_MAP_ONE_BYTE, 0xdd, 6, MEMORY_FORM, ANY, X86_FNSAVE},
    {X86_MAP_0F, 0x05, ANY, ANY_FORM, ANY, X86_SYSCALL},
    {X86_MAP_0F, 0xa2, ANY, ANY_FORM, ANY, X86_CPUID},
    {X86_MAP_0F, 0x00, ANY, MEMORY_FORM, ANY, X86_UNSUPPORTED}, /* sldt and str to memory */
    {X86_MAP_0F, 0x00, ANY, REGISTER_FORM, ANY, X86_INPUT},
    {X86_MAP_0F, 0x01, 0xd0, ANY_FORM, 0, X86_XGETBV},
    {X86_MAP_0F, 0x01, 0xe8, ANY_FORM, 0, X86_PLAIN},           /* serialize */
    {X86_MAP_0F, 0x01, 0xfc, ANY_FORM, ANY, X86_PLAIN},         /* clzero */
    {X86_MAP_0F, 0x01, ANY, MEMORY_FORM, ANY, X86_UNSUPPORTED}, /* sgdt, sidt, smsw */
    {X86_MAP_0F, 0x01, ANY, REGISTER_FORM, ANY, X86_INPUT},     /* rdtscp, rdpkru, xtest... */
    {X86_MAP_0F, 0xae, 0, MEMORY_FORM, 0, X86_FXSAVE},
    {X86_MAP_0F, 0xae, 4, MEMORY_FORM, 0, X86_XSAVE},
    {X86_MAP_0F, 0xae, 5, MEMORY_FORM, 0, X86_XRSTOR},
    {X86_MAP_0F, 0xae, 6, MEMORY_FORM, 0, X86_XSAVE},              /* xsaveopt */
    {X86_MAP_0F, 0xae, 6, REGISTER_FORM, PREFIX_REPNE, X86_INPUT}, /* umwait */
    {X86_MAP_0F, 0xc7, 4, MEMORY_FORM, ANY, X86_UNSUPPORTED},      /* xsavec */
    {X86_MAP_0F, 0xc7, 7, REGISTER_FORM, PREFIX_REP, X86_INPUT},   /* rdpid */
    {X86_MAP_0F, 0xc7, 6, REGISTER_FORM, 0, X86_INPUT},            /* rdrand */
    {X86_MAP_0F, 0xc7, 7, REGISTER_FORM, 0, X86_INPUT},            /* rdseed */
};

enum opcode {
    OPCODE_GROUP_ARITHMETIC_LAST = 0x83,
    OPCODE_EXCHANGE = 0x86,
    OPCODE_STRING_FIRST = 0xa4,
    OPCODE_STRING_LAST = 0xaf,
    OPCODE_INTERRUPT = 0xcd,
    OPCODE_GROUP_UNARY_FIRST = 0xf6,
    OPCODE_GROUP_INDIRECT = 0xff,
    OPCODE_0F_FENCES = 0xae,
    OPCODE_0F38_GATHER = 0x90,
    OPCODE_0F38_SCATTER = 0xa0,
    OPCODE_0F38_ADCX = 0xf6,
    OPCODE_0F38_MOVDIR64B = 0xf8,
};

enum { OVERFLOW_VECTOR = 4, LEGACY_SYSTEM_CALL_VECTOR = 0x80 };

static const struct opcode_map *map_of(const struct x86_instruction *instruction)
{
    if (instruction->encoding != X86_LEGACY || instruction->map > X86_MAP_0F)
        return NULL;
    return instruction->map == X86_MAP_0F ? &two_byte : &one_byte;
}

static bool matches(const struct special_form *row, const struct x86_instruction *instruction)
{
    int extension = row->extension > 7 ? instruction->modrm : (int)x86_extension(instruction);
    return row->opcode == instruction->opcode && row->map == instruction->map &&
           (row->extension == ANY || row->extension == extension) &&
           (row->form == ANY_FORM ||
            (row->form == MEMORY_FORM) == instruction->has_memory_operand) &&
           (row->repeat == ANY || row->repeat == instruction->repeat);
}

static enum x86_kind special_kind(const struct x86_instruction *instruction)
{
    /* With this prefix, the rows of xsaveopt and mfence become clwb and tpause. */
    if (instruction->opcode == OPCODE_0F_FENCES && instruction->operand_size_prefix)
        return instruction->has_memory_operand ? X86_PLAIN : X86_INPUT;
    for (size_t i = 0; i < sizeof special_forms / sizeof *special_forms; i++)
        if (matches(&special_forms[i], instruction))
            return special_forms[i].kind;
    return X86_PLAIN;
}

/* Forms that no 64-bit compiler emits, some of which vendors treat differently. */
static bool is_odd_form(enum x86_kind kind, const struct x86_instruction *instruction)
{
    bool narrow = instruction->operand_size_prefix && !(instruction->rex & REX_W);
    if (kind >= X86_JUMP && kind <= X86_INDIRECT_CALL)
        return narrow;
    if (kind >= X86_XSAVE && kind <= X86_FNSAVE)
        return narrow || instruction->segment;
    uint8_t vector = instruction->opcode == OPCODE_INTERRUPT ? instruction->immediate : 0;
    return vector == LEGACY_SYSTEM_CALL_VECTOR || vector == OVERFLOW_VECTOR;
}

enum x86_kind x86_classify(const struct x86_instruction *instruction)
{
    static const uint8_t kinds[128] = {
        ['j'] = X86_JUMP,      ['b'] = X86_BRANCH,      ['l'] = X86_LOOP, ['c'] = X86_CALL,
        ['r'] = X86_RETURN,    ['t'] = X86_TRAP,        ['f'] = X86_POPF, ['i'] = X86_INPUT,
        ['u'] = X86_UNDEFINED, ['!'] = X86_UNSUPPORTED,
    };
    const struct opcode_map *map = map_of(instruction);
    uint8_t letter = map ? map->kinds[instruction->opcode] : '.';
    enum x86_kind kind = letter == '?' ? special_kind(instruction) : kinds[letter];
    if (kind == X86_PLAIN)
        return kind;
    if (instruction->lock)
        return X86_UNDEFINED;
    return is_odd_form(kind, instruction) ? X86_UNSUPPORTED : kind;
}

enum x86_flag_use x86_flag_use(const struct x86_instruction *instruction)
{
    static const char arithmetic[] = "oorroooo"; /* add or adc sbb and sub xor cmp */
    static const char shifts[] = "..rr....";     /* rol ror rcl rcr shl shr sal sar */
    static const char unary[] = "oo.o....";      /* test test not neg mul imul div idiv */
    const struct opcode_map *map = map_of(instruction);
    if (!map) {
        bool adcx = instruction->encoding == X86_LEGACY && instruction->map == X86_MAP_0F38 &&
                    instruction->opcode == OPCODE_0F38_ADCX;
        return adcx ? X86_FLAGS_READ : X86_FLAGS_PASS;
    }
    char letter = map->flags[instruction->opcode];
    if (letter == '?') {
        const char *group = instruction->opcode <= OPCODE_GROUP_ARITHMETIC_LAST ? arithmetic
                            : instruction->opcode < OPCODE_GROUP_UNARY_FIRST    ? shifts
                                                                                : unary;
        letter = group[x86_extension(instruction)];
    }
    return letter == 'r' ? X86_FLAGS_READ : letter == 'o' ? X86_FLAGS_OVERWRITE : X86_FLAGS_PASS;
}

static char store_letter(const struct x86_instruction *instruction)
{
    static const char arithmetic[] = "mmmmmmm."; /* all but cmp */
    static const char unary[] = "..mm....";      /* not and neg */
    static const char indirect[] = "mmkk..k.";   /* inc dec call call jmp jmp push */
    const struct opcode_map *map = map_of(instruction);
    if (instruction->map == X86_MAP_0F && two_byte.stores[instruction->opcode] == 'i')
        return 'i';
    if (instruction->map == X86_MAP_0F38 && instruction->opcode == OPCODE_0F38_MOVDIR64B)
        return 'i';
    if (!map)
        return 'm';
    if (map->stores[instruction->opcode] != '?')
        return map->stores[instruction->opcode];
    const char *group = instruction->opcode <= OPCODE_GROUP_ARITHMETIC_LAST ? arithmetic
                        : instruction->opcode == OPCODE_GROUP_INDIRECT      ? indirect
                                                                            : unary;
    return group[x86_extension(instruction)];
}

bool x86_may_store(const struct x86_instruction *instruction)
{
    char letter = store_letter(instruction);
    return letter == 'm' ? instruction->has_memory_operand : letter != '.';
}

bool x86_stores_on_stack_only(const struct x86_instruction *instruction)
{
    char letter = store_letter(instruction);
    if (letter != 'm' || instruction->encoding == X86_EVEX)
        return letter == 'k';
    if (!instruction->has_memory_operand || instruction->segment ||
        instruction->address_size_prefix)
        return false;
    struct x86_address address = x86_memory_operand(instruction);
    return address.base == RSP && address.index == NO_REGISTER;
}

bool x86_is_atomic(const struct x86_instruction *instruction)
{
    bool exchanges =
        map_of(instruction) == &one_byte && (instruction->opcode & ~1U) == OPCODE_EXCHANGE;
    return instruction->has_memory_operand && (instruction->lock || exchanges);
}

bool x86_can_fault_midway(const struct x86_instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    if (instruction->encoding != X86_LEGACY)
        return instruction->map == X86_MAP_0F38 &&
               ((opcode & ~3U) == OPCODE_0F38_GATHER || (opcode & ~3U) == OPCODE_0F38_SCATTER);
    enum x86_kind kind = x86_classify(instruction);
    if (kind >= X86_XSAVE && kind <= X86_FNSAVE)
        return true;
    return instruction->map == X86_MAP_ONE_BYTE && instruction->repeat &&
           opcode >= OPCODE_STRING_FIRST && opcode <= OPCODE_STRING_LAST;
}

unsigned x86_predicate(const struct x86_instruction *instruction)
{
    enum { CMOV = 0x40, FCMOV = 0xda, BELOW = 2, EQUAL = 4, BELOW_OR_EQUAL = 6, PARITY = 10 };
    static const uint8_t x87_conditions[] = {BELOW, EQUAL, BELOW_OR_EQUAL, PARITY};
    unsigned opcode = instruction->opcode, extension = x86_extension(instruction);
    if (instruction->encoding != X86_LEGACY)
        return X86_UNCONDITIONAL;
    if (instruction->map == X86_MAP_0F && (opcode & ~15U) == CMOV)
        return opcode & 15;
    if (instruction->map == X86_MAP_ONE_BYTE && (opcode & ~1U) == FCMOV &&
        !instruction->has_memory_operand && extension < sizeof x87_conditions)
        return x87_conditions[extension] | (opcode & 1);
    return X86_UNCONDITIONAL;
}
