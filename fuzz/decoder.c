/* The length decoder, and all that is asked about what it has decoded. */
#include <string.h>

#include "input.h"
#include "x86/operands.h"

static void ask_everything(const struct x86_instruction *is)
{
    static const uint64_t registers[NO_REGISTER + 4] = {1, UINT64_MAX, 1ULL << 63};
    EXPECT(x86_classify(is) < X86_KIND_COUNT);
    EXPECT(x86_flag_use(is) <= X86_FLAGS_OVERWRITE);
    EXPECT(x86_address_values(is) < 1U << VALUE_COUNT);
    EXPECT(x86_integer_size(is) <= 8);
    x86_may_store(is);
    x86_stores_on_stack_only(is);
    x86_is_atomic(is);
    x86_can_fault_midway(is);
    x86_named_registers(is);
    x86_implicit_access(is);
    x86_operand_bound(is);
    x86_mask_register(is);
    x86_index_register(is);
    struct x86_address terms = x86_operand_terms(is);
    EXPECT(terms.base <= NO_REGISTER && terms.index <= NO_REGISTER);
    if (is->has_memory_operand)
        x86_operand_address(is, UINT64_MAX, registers);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct x86_instruction is, again;
    size_t length = x86_decode(data, size, &is);
    if (!length)
        return 0;
    EXPECT(length <= size && length <= X86_MAX_LENGTH && length == is.length);
    EXPECT(is.modrm_offset < length);
    /* The translator and the models overwrite these four bytes. */
    EXPECT(!is.rip_relative || is.modrm_offset + 1 + sizeof(int32_t) <= length);
    EXPECT(x86_classify(&is) != X86_CALL || length > sizeof(int32_t));

    /* The answer depends on no later byte, and on all of its own. */
    uint8_t *exact = memcpy(malloc(length), data, length);
    EXPECT(x86_decode(exact, length, &again) == length && again.immediate == is.immediate);
    EXPECT(x86_decode(exact, length - 1, &again) == 0);
    free(exact);
    ask_everything(&is);
    return 0;
}
