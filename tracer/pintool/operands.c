#include "pintool/operands.h"

#include "models/shapes.h"
#include "pintool/calls.h"
#include "pintool/moment.h"
#include "pintool/questions.h"
#include "pintool/repeats.h"

static uint32_t size_of_state(void)
{
    uint32_t size = offsetof(struct xstate, present) + 64;
    for (unsigned component = XSTATE_AVX; component < XSTATE_COMPONENTS; component++) {
        struct xstate_extent extent = program->forms->extents[component];
        size = greater(size, extent.offset + extent.size);
    }
    return size;
}

static uint32_t size_of(const struct access_form *form)
{
    if (form->shape == SHAPE_STATE)
        return size_of_state();
    bool has_elements = form->shape == SHAPE_MASKED || form->shape == SHAPE_PACKED;
    return has_elements ? form->size * form->count : form->size;
}

static struct operand *find_twin(struct operand *operands, size_t count, struct access_form form)
{
    form.is_write = false;
    for (size_t i = 0; i < count; i++)
        if (!operands[i].is_written &&
            !memcmp(&operands[i].form, &form, offsetof(struct access_form, is_narrow)))
            return &operands[i];
    return NULL;
}

size_t operands_of(struct ins *ins, struct operand *out)
{
    size_t form_count, count = 0;
    const struct access_form *forms = questions_forms(ins, &form_count);
    for (size_t i = 0; i < form_count; i++) {
        const struct access_form *form = &forms[i];
        struct operand *twin = form->is_write ? find_twin(out, count, *form) : NULL;
        size_t elements = twin ? 0 : form->shape == SHAPE_GATHER ? form->count : 1;
        if (twin)
            twin->is_written = true;
        for (size_t element = 0; element < elements && count < MAX_OPERANDS; element++)
            out[count++] =
                (struct operand){*form, size_of(form), element, !form->is_write, form->is_write};
    }
    return count;
}

bool operands_find(struct ins *ins, bool is_write, size_t nth, struct operand *out)
{
    struct operand operands[MAX_OPERANDS];
    for (size_t i = 0, count = operands_of(ins, operands); i < count; i++) {
        if ((is_write ? operands[i].is_written : operands[i].is_read) && !nth--) {
            *out = operands[i];
            return true;
        }
    }
    return false;
}

struct operand operands_at(struct ins *ins, size_t number, const char *caller)
{
    struct operand operands[MAX_OPERANDS];
    size_t count = operands_of(ins, operands);
    if (number >= count)
        refuse("%s asks for memory operand %zu of the instruction at %#lx, which has %zu\n"
               "INS_MemoryOperandCount says how many there are",
               caller, number, ins->pc, count);
    return operands[number];
}

bool operands_are_noted(const struct access_form *form, const struct member *member)
{
    return !(shapes_needed_values(form) & ~member->values);
}

/*
 * The sandbox may have run on before the tool first wanted an address. The registers then stand in
 * for the note; what depends on more than those is always noted.
 */
static size_t evaluate(const struct access_form *form, struct extent *out)
{
    struct member member = *moment_member();
    if (operands_are_noted(form, &member))
        return shapes_evaluate(program, &member, form, now.note, out);
    struct x86_instruction is = ins_decode(here()->call->ins);
    uint64_t note[VALUE_COUNT], registers[NO_REGISTER];
    for (unsigned i = 0; i < COUNT_OF(registers); i++)
        note[i] = registers[i] = moment_register(i);
    uint64_t base = note[VALUE_SEGMENT_BASE] =
        is.segment ? moment_register(is.segment == PREFIX_FS ? FS_BASE : GS_BASE) : 0;
    member.word = 0;
    member.values = ((2U << VALUE_SEGMENT_BASE) - 1) | 1U << VALUE_OPERAND;
    is.displacement = 0;
    bool has_terms = is.has_memory_operand && !is.rip_relative;
    note[member_word(&member, VALUE_OPERAND)] =
        base + (has_terms ? x86_operand_address(&is, 0, registers) : 0);
    return shapes_evaluate(program, &member, form, note, out);
}

static uint64_t element_address(const struct operand *operand, struct extent *extents)
{
    uint64_t unmasked[MAX_NOTE_WORDS];
    const struct member *member = moment_member();
    memcpy(unmasked, now.note, member_word(member, VALUE_COUNT) * sizeof *unmasked);
    memset(&unmasked[member_word(member, VALUE_MASK)], 0xff,
           value_words(VALUE_MASK) * sizeof *unmasked);
    shapes_evaluate(program, member, &operand->form, unmasked, extents);
    return extents[operand->element].address;
}

uint64_t operand_address(const struct operand *operand)
{
    struct extent extents[MAX_EXTENTS];
    struct access_form form = operand->form;
    if (form.shape == SHAPE_GATHER)
        return element_address(operand, extents);
    uint64_t offset = form.shape == SHAPE_RANGE && now.iteration ? now.iteration * now.stride : 0;
    if (form.shape != SHAPE_BIT && form.shape != SHAPE_BYTE_INDEX && form.shape != SHAPE_ALIGNED)
        form.shape = SHAPE_PLAIN;
    form.size = greater(form.size, 1);
    evaluate(&form, extents);
    return extents[0].address + offset;
}

bool operand_is_active(const struct operand *operand)
{
    const struct access_form *form = &operand->form;
    if (form->shape != SHAPE_GATHER)
        return true;
    const uint64_t *mask = &now.note[member_word(moment_member(), VALUE_MASK)];
    return form->has_opmask ? *mask >> operand->element & 1
                            : ((const uint8_t *)mask)[(operand->element + 1) * form->size - 1] >> 7;
}

static void list_access(struct pinball_accesses *list, struct pinball_access access)
{
    if (list->count == COUNT_OF(list->items))
        refuse("the instruction at %#lx makes more accesses than IARG_MULTI_MEMORYACCESS_EA holds\n"
               "use IARG_MEMORYOP_EA for it",
               moment_pc());
    list->items[list->count++] = access;
}

static void list_form(struct pinball_accesses *list, const struct access_form *form)
{
    struct extent extents[MAX_EXTENTS];
    bool is_gather = form->shape == SHAPE_GATHER;
    if (!is_gather && form->shape != SHAPE_RANGE) {
        size_t count = evaluate(form, extents);
        for (size_t i = 0; i < count; i++)
            list_access(list, (struct pinball_access){extents[i].address, form->is_write,
                                                      extents[i].size, true});
        return;
    }
    for (size_t element = 0; element < (is_gather ? form->count : 1); element++) {
        struct operand operand = {.form = *form, .element = element};
        bool is_active = is_gather ? operand_is_active(&operand) : now.iterations != 0;
        list_access(list, (struct pinball_access){operand_address(&operand), form->is_write,
                                                  form->size, is_active});
    }
}

const struct pinball_accesses *operands_list_accesses(void)
{
    static struct pinball_accesses list;
    size_t count;
    const struct access_form *forms = questions_forms(here()->call->ins, &count);
    list.count = 0;
    for (size_t i = 0; i < count; i++)
        list_form(&list, &forms[i]);
    return &list;
}

bool operands_hold(uint64_t address, size_t size)
{
    struct operand operands[MAX_OPERANDS];
    for (size_t i = 0, count = operands_of(here()->call->ins, operands); i < count; i++) {
        if (!operands_are_noted(&operands[i].form, moment_member()))
            continue;
        uint64_t offset = address - operand_address(&operands[i]);
        if (offset < operands[i].size && size <= EXCERPT_BYTES)
            return true;
    }
    return false;
}
