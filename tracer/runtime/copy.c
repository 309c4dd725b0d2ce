/* Copies plain instructions. Only a RIP-relative operand needs any change. */
#include "runtime/builder.h"

enum { OPCODE_LOAD = 0x8b, OPCODE_LEA = 0x8d, MODRM_BASE_AND_DISPLACEMENT = 0x80 };

bool copy_can_reach(uint64_t address)
{
    return address <= INT32_MAX;
}

static void copy_verbatim(struct builder *builder, const struct fetched *item)
{
    if (builder->verbatim_code != hot.at || builder->verbatim_pc != item->pc)
        store_add_site(
            (struct site){item->pc, low_address(hot.at), builder->count, NO_REGISTER, true});
    __builtin_memcpy(hot.at, item->bytes, sizeof item->bytes);
    hot.at += item->is.length;
    builder->verbatim_code = hot.at;
    builder->verbatim_pc = fetched_end(item);
}

static void set_displacement(uint8_t *copy, const struct x86_instruction *is, int32_t value)
{
    __builtin_memcpy(copy + is->modrm_offset + 1, &value, sizeof value);
}

/* No instruction with a ModRM memory operand uses any of these implicitly. */
static enum x86_register borrow_register(const struct x86_instruction *is)
{
    unsigned low = RBP;
    unsigned extra = is->vector_register == NO_REGISTER ? RAX : is->vector_register & 7;
    for (unsigned candidate = RSI; candidate <= RDI; candidate++)
        if (candidate != x86_extension(is) && candidate != extra)
            low = candidate;
    /* The B bit means nothing to a RIP-relative operand, so it may be set. */
    return low | (is->rex & REX_B ? 8 : 0);
}

static void copy_with_borrowed_base(struct builder *builder, const struct fetched *item,
                                    uint64_t address)
{
    enum x86_register base = borrow_register(&item->is);
    emit_spill(&hot, base);
    emit_constant(&hot, base, address);
    mark_site(builder, item, base);
    uint8_t *copy = hot.at;
    emit_bytes(&hot, item->bytes, item->is.length);
    copy[item->is.modrm_offset] =
        MODRM_BASE_AND_DISPLACEMENT | x86_extension(&item->is) << 3 | (base & 7);
    set_displacement(copy, &item->is, 0);
    emit_unspill(&hot, base);
}

static bool is_simple(const struct x86_instruction *is, unsigned opcode)
{
    return is->encoding == X86_LEGACY && is->map == X86_MAP_ONE_BYTE && is->opcode == opcode &&
           !is->operand_size_prefix && !is->segment && !is->lock;
}

void copy_instruction(struct builder *builder, const struct fetched *item)
{
    const struct x86_instruction *is = &item->is;
    if (!is->rip_relative) {
        copy_verbatim(builder, item);
        return;
    }
    uint64_t address = x86_rip_target(is, item->pc);
    enum x86_register destination = x86_reg_operand(is);
    if (copy_can_reach(address)) {
        copy_verbatim(builder, item);
        set_displacement(hot.at - is->length, is, address - (uintptr_t)hot.at);
    } else if (is_simple(is, OPCODE_LEA)) {
        emit_constant(&hot, destination, is->rex & REX_W ? address : (uint32_t)address);
    } else if (is_simple(is, OPCODE_LOAD)) {
        emit_spill(&hot, destination); /* only a fault needs it back */
        emit_constant(&hot, destination, address);
        mark_site(builder, item, destination);
        emit_load(&hot, is->rex & REX_W, destination, at_register(destination, 0));
    } else {
        copy_with_borrowed_base(builder, item, address);
    }
}
