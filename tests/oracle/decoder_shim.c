/* Everything that the decoder says about one instruction, in a layout that ctypes can mirror. */
#include "x86/traits.h"

struct facts {
    const char *kind, *flag_use;
    uint64_t length, truncated_length, branch_target;
    uint64_t rip_relative, rip_target, modrm_offset;
    uint64_t has_plain_address, base, index, scale, displacement;
    uint64_t may_store, stores_on_stack_only, can_fault_midway;
};

#define KIND(name) [X86_##name] = #name
static const char *const kinds[X86_KIND_COUNT] = {
    KIND(PLAIN),     KIND(JUMP),        KIND(BRANCH),        KIND(LOOP),          KIND(CALL),
    KIND(RETURN),    KIND(PAUSE),       KIND(INDIRECT_JUMP), KIND(INDIRECT_CALL), KIND(SYSCALL),
    KIND(CPUID),     KIND(INPUT),       KIND(POPF),          KIND(XGETBV),        KIND(XSAVE),
    KIND(XRSTOR),    KIND(FXSAVE),      KIND(FNSTENV),       KIND(FNSAVE),        KIND(TRAP),
    KIND(UNDEFINED), KIND(UNSUPPORTED),
};

static const char *const flag_uses[] = {
    [X86_FLAGS_PASS] = "PASS",
    [X86_FLAGS_READ] = "READ",
    [X86_FLAGS_OVERWRITE] = "OVERWRITE",
};

void describe(const uint8_t *bytes, size_t available, uint64_t pc, struct facts *out)
{
    struct x86_instruction instruction, truncated;
    *out = (struct facts){.length = x86_decode(bytes, available, &instruction)};
    if (!out->length)
        return;
    const char *kind = kinds[x86_classify(&instruction)];
    out->kind = kind ? kind : "OTHER";
    out->flag_use = flag_uses[x86_flag_use(&instruction)];
    out->truncated_length = x86_decode(bytes, out->length - 1, &truncated);
    out->branch_target = x86_branch_target(&instruction, pc);
    out->rip_relative = instruction.rip_relative;
    out->rip_target = x86_rip_target(&instruction, pc);
    out->modrm_offset = instruction.modrm_offset;
    out->may_store = x86_may_store(&instruction);
    out->stores_on_stack_only = x86_stores_on_stack_only(&instruction);
    out->can_fault_midway = x86_can_fault_midway(&instruction);

    out->has_plain_address = instruction.encoding == X86_LEGACY && instruction.has_memory_operand &&
                             !instruction.rip_relative && !instruction.address_size_prefix;
    if (out->has_plain_address) {
        struct x86_address address = x86_memory_operand(&instruction);
        out->base = address.base;
        out->index = address.index;
        out->scale = address.scale;
        out->displacement = address.displacement;
    }
}
