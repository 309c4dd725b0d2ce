#include "pintool/repeats.h"

#include "pintool/moment.h"

enum { MOVS = 0xa4, CMPS = 0xa6, STOS = 0xaa, LODS = 0xac, SCAS = 0xae };

static struct x86_instruction decoded(void)
{
    const struct member *member = moment_member();
    struct x86_instruction is;
    x86_decode(program->instructions.items[member->instruction].bytes, member->length, &is);
    return is;
}

static unsigned operation(const struct x86_instruction *is)
{
    return is->opcode & ~1U;
}

static int64_t distance_moved(const struct x86_instruction *is)
{
    uint64_t moved = operation(is) == LODS ? moment_value(VALUE_RSI_AFTER) - moment_value(RSI)
                                           : moment_value(VALUE_RDI_AFTER) - moment_value(RDI);
    return is->address_size_prefix ? (int32_t)moved : (int64_t)moved;
}

uint64_t repeats_count(void)
{
    struct x86_instruction is = decoded();
    int64_t moved = distance_moved(&is);
    return (moved < 0 ? -(uint64_t)moved : (uint64_t)moved) / x86_integer_size(&is);
}

int64_t repeats_stride(void)
{
    struct x86_instruction is = decoded();
    int64_t size = x86_integer_size(&is);
    return distance_moved(&is) < 0 ? -size : size;
}

/* rax after a lods: the element that it has just read. */
static uint64_t loaded_value(const struct x86_instruction *is, uint64_t before, uint64_t iterations)
{
    unsigned size = x86_integer_size(is);
    uint64_t value = size < sizeof(uint32_t) ? before : 0;
    moment_read(&value, moment_value(RSI) + (iterations - 1) * repeats_stride(), size);
    return value;
}

/* The flags after a cmps or scas. */
static uint64_t compared_flags(const struct x86_instruction *is, uint64_t before,
                               uint64_t iterations)
{
    enum { CF = 1, PF = 4, AF = 0x10, ZF = 0x40, SF = 0x80, OF = 0x800 };
    unsigned size = x86_integer_size(is);
    uint64_t offset = (iterations - 1) * repeats_stride(), sign = 1UL << (8 * size - 1);
    uint64_t mask = 2 * sign - 1, left = 0, right = 0;
    if (operation(is) == CMPS)
        moment_read(&left, moment_value(RSI) + offset, size);
    else
        left = moment_register(RAX) & mask;
    moment_read(&right, moment_value(RDI) + offset, size);
    uint64_t result = (left - right) & mask;
    return (before & ~(uint64_t)(CF | PF | AF | ZF | SF | OF)) | (left < right ? CF : 0) |
           (__builtin_parity(result & 0xff) ? 0 : PF) | ((left ^ right ^ result) & AF) |
           (result ? 0 : ZF) | (result & sign ? SF : 0) |
           ((left ^ right) & (left ^ result) & sign ? OF : 0);
}

uint64_t repeats_register(unsigned index, uint64_t before, uint64_t iterations)
{
    struct x86_instruction is = decoded();
    unsigned kind = operation(&is);
    bool moves = index == RSI ? kind != STOS && kind != SCAS : index == RDI && kind != LODS;
    if (index == RAX && kind == LODS)
        return loaded_value(&is, before, iterations);
    if (index == RFLAGS && (kind == CMPS || kind == SCAS))
        return compared_flags(&is, before, iterations);
    if (index == RCX)
        return before - iterations;
    return moves ? before + iterations * repeats_stride() : before;
}

struct origin repeats_origin(uint64_t address, uint64_t iterations)
{
    struct x86_instruction is = decoded();
    int64_t stride = repeats_stride();
    uint64_t size = x86_integer_size(&is), first = moment_value(RDI);
    /* A copy may have read what one of its earlier iterations wrote. */
    while (operation(&is) == MOVS || operation(&is) == STOS) {
        uint64_t writer = (stride > 0 ? address - first : first + size - 1 - address) / size;
        if (writer >= iterations)
            break;
        if (operation(&is) == STOS)
            return (struct origin){ORIGIN_RAX, (address - first) % size};
        address += moment_value(RSI) - first;
        iterations = writer;
    }
    return (struct origin){ORIGIN_MEMORY, address};
}
