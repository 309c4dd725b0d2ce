#include "models/forms.h"

struct forms *forms_create(uint64_t xcr0)
{
    struct forms *forms = allocate(sizeof *forms);
    forms->xcr0 = xcr0 & XSTATE_ALL_MASK;
    for (unsigned component = XSTATE_AVX; component < XSTATE_COMPONENTS; component++)
        if (forms->xcr0 >> component & 1)
            forms->extents[component] = xstate_extent(component);
    return forms;
}

void forms_destroy(struct forms *forms)
{
    free(forms->forms.items);
    free(forms->accesses.items);
    index_deinit(&forms->index);
    free(forms);
}

static uint32_t hash_form(const struct form *form)
{
    uint64_t halves[2];
    memcpy(halves, form->key, sizeof halves);
    return hash_of(halves[0] + hash_of(halves[1] ^ halves[0] >> 32));
}

size_t forms_wanted(const struct forms *forms, uint8_t *code)
{
    memcpy(code, forms->wanted.key, X86_MAX_LENGTH);
    return forms->wanted.key[X86_MAX_LENGTH];
}

/* Probes note the usual operand as one value. */
static struct access_form with_operand_summed(struct access_form form,
                                              const struct x86_instruction *is)
{
    struct x86_address terms = x86_operand_terms(is);
    if (x86_address_values(is) >> VALUE_OPERAND & 1 && form.base == terms.base &&
        form.index == terms.index && form.has_segment == (is->segment != 0)) {
        form.base = VALUE_OPERAND;
        form.index = NO_REGISTER;
        form.has_segment = false;
    }
    return form;
}

void forms_add(struct forms *forms, const struct access_form *accesses, size_t count)
{
    forms->wanted.first = forms->accesses.count;
    forms->wanted.count = count;
    struct x86_instruction is;
    x86_decode(forms->wanted.key, X86_MAX_LENGTH, &is);
    for (size_t i = 0; i < count; i++)
        vector_push(forms->accesses, with_operand_summed(accesses[i], &is));
    vector_push(forms->forms, forms->wanted);
    index_add(&forms->index, hash_form(&forms->wanted));
}

uint32_t forms_find(struct forms *forms, const uint8_t *bytes, const struct x86_instruction *is)
{
    struct form *wanted = &forms->wanted;
    *wanted = (struct form){.key[X86_MAX_LENGTH] = is->length};
    memcpy(wanted->key, bytes, is->length);
    /* These distances would make nearly every such instruction a form of its own. */
    if (is->rip_relative)
        memset(wanted->key + is->modrm_offset + 1, 0, sizeof(int32_t));
    else if (x86_classify(is) == X86_CALL)
        memset(wanted->key + is->length - sizeof(int32_t), 0, sizeof(int32_t));
    uint32_t hash = hash_form(wanted);
    index_each (number, &forms->index, hash)
        if (!memcmp(forms->forms.items[number].key, wanted->key, sizeof wanted->key))
            return number;
    return NOT_FOUND;
}
