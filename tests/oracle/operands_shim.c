/* What the probes make of one instruction, in a layout that ctypes can mirror. */
#include "x86/emit.h"
#include "x86/operands.h"

struct operands {
    uint64_t runs, values, named_registers, bound, address, has_scaled_displacement;
    uint64_t mask_file, mask_number, index_file, index_number;
};

void examine(const uint8_t *bytes, size_t available, const uint64_t *registers,
             struct operands *out)
{
    struct x86_instruction is;
    *out = (struct operands){0};
    if (!x86_decode(bytes, available, &is))
        return;
    enum x86_kind kind = x86_classify(&is);
    struct x86_vector mask = x86_mask_register(&is), index = x86_index_register(&is);
    *out = (struct operands){
        .runs = kind != X86_UNDEFINED && kind != X86_UNSUPPORTED,
        .values = x86_address_values(&is),
        .named_registers = x86_named_registers(&is),
        .bound = x86_operand_bound(&is),
        .address = is.has_memory_operand ? x86_operand_address(&is, 0, registers) : 0,
        .has_scaled_displacement = x86_has_scaled_displacement(&is),
        .mask_file = mask.file,
        .mask_number = mask.number,
        .index_file = index.file,
        .index_number = index.number,
    };
}

/* Returns the length of the code. */
size_t store_vector(uint8_t *code, int base, int displacement, int file, int number)
{
    struct emitter out = {code};
    emit_store_vector(&out, at_register(base, displacement), (struct x86_vector){file, number});
    return out.at - code;
}
