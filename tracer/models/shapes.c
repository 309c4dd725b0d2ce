#include "models/shapes.h"

struct evaluation {
    const struct code *code;
    const struct member *member;
    const struct access_form *form;
    const uint64_t *note;
    struct extent *out;
    size_t count;
};

static const uint64_t *noted(const struct evaluation *at, unsigned value)
{
    return at->note + member_word(at->member, value);
}

static uint64_t register_value(const struct evaluation *at, unsigned reg)
{
    return reg == NO_REGISTER ? 0 : *noted(at, reg);
}

/* `offset` stands in for the scaled index. */
static uint64_t address_with(const struct evaluation *at, uint64_t offset)
{
    const struct access_form *form = at->form;
    uint64_t address = register_value(at, form->base) + form->displacement + offset +
                       (form->is_relative ? member_relative_address(at->code, at->member) : 0);
    return (form->is_narrow ? (uint32_t)address : address) +
           (form->has_segment ? *noted(at, VALUE_SEGMENT_BASE) : 0);
}

static uint64_t plain_address(const struct evaluation *at)
{
    return address_with(at, register_value(at, at->form->index) * at->form->scale);
}

static void add_extent(struct evaluation *at, uint64_t address, uint32_t size)
{
    if (size && at->count < MAX_EXTENTS)
        at->out[at->count++] = (struct extent){address, size};
}

static void add_or_extend(struct evaluation *at, uint64_t address, uint32_t size)
{
    size_t last = at->count - 1;
    if (at->count && at->out[last].address + at->out[last].size == address)
        at->out[last].size += size;
    else
        add_extent(at, address, size);
}

static int64_t sign_extend(uint64_t value, unsigned size)
{
    unsigned unused = 64 - 8 * size;
    return (int64_t)(value << unused) >> unused;
}

/* A bit for each active element. */
static uint64_t active_elements(const struct evaluation *at)
{
    const struct access_form *form = at->form;
    const uint64_t *mask = noted(at, VALUE_MASK);
    if (form->has_opmask)
        return form->count < 64 ? *mask & ((1ULL << form->count) - 1) : *mask;
    uint64_t active = 0;
    for (size_t i = 0; i < form->count; i++)
        active |= (uint64_t)(((const uint8_t *)mask)[(i + 1) * form->size - 1] >> 7) << i;
    return active;
}

static void evaluate_plain(struct evaluation *at)
{
    add_extent(at, plain_address(at), at->form->size);
}

static void evaluate_range(struct evaluation *at)
{
    enum { LARGEST_ROW = 1 << 30 };
    const struct access_form *form = at->form;
    uint64_t after = *noted(at, form->base == RSI ? VALUE_RSI_AFTER : VALUE_RDI_AFTER);
    int64_t moved = sign_extend(after - *noted(at, form->base), form->is_narrow ? 4 : 8);
    uint64_t address = address_with(at, moved < 0 ? (uint64_t)moved + form->size : 0);
    uint64_t left = moved < 0 ? -(uint64_t)moved : (uint64_t)moved;
    while (left && at->count < MAX_EXTENTS) {
        uint64_t size = lesser(left, LARGEST_ROW);
        add_extent(at, address, size);
        address += size;
        left -= size;
    }
}

static void evaluate_masked(struct evaluation *at)
{
    uint64_t address = plain_address(at), size = at->form->size;
    for (uint64_t active = active_elements(at); active; active &= active - 1)
        add_or_extend(at, address + __builtin_ctzll(active) * size, size);
}

static void evaluate_packed(struct evaluation *at)
{
    add_extent(at, plain_address(at), __builtin_popcountll(active_elements(at)) * at->form->size);
}

static void evaluate_if_any(struct evaluation *at)
{
    if (active_elements(at))
        evaluate_plain(at);
}

static void evaluate_gather(struct evaluation *at)
{
    const struct access_form *form = at->form;
    const uint8_t *indices = (const uint8_t *)noted(at, VALUE_INDICES);
    for (uint64_t active = active_elements(at); active; active &= active - 1) {
        uint64_t index = 0;
        memcpy(&index, indices + (size_t)__builtin_ctzll(active) * form->index_size,
               form->index_size);
        uint64_t offset = (uint64_t)sign_extend(index, form->index_size) * form->scale;
        add_extent(at, address_with(at, offset), form->size);
    }
}

static void evaluate_bit(struct evaluation *at)
{
    const struct access_form *form = at->form;
    int64_t byte = sign_extend(*noted(at, form->bit_register), form->size) >> 3;
    uint64_t offset = register_value(at, form->index) * form->scale + (byte & -(int64_t)form->size);
    add_extent(at, address_with(at, offset), form->size);
}

static void evaluate_byte_index(struct evaluation *at)
{
    add_extent(at, address_with(at, (uint8_t)register_value(at, at->form->index)), at->form->size);
}

static void evaluate_aligned(struct evaluation *at)
{
    add_extent(at, plain_address(at) & -(uint64_t)at->form->size, at->form->size);
}

#define STATE_PART(components, first, next)                                                        \
    {components, offsetof(struct xstate, first), offsetof(struct xstate, next)}

static void evaluate_state(struct evaluation *at)
{
    static const struct {
        uint32_t components, start, end;
    } parts[] = {
        STATE_PART(1 << XSTATE_X87, control, mxcsr),
        STATE_PART(1 << XSTATE_SSE | 1 << XSTATE_AVX, mxcsr, x87),
        STATE_PART(1 << XSTATE_X87, x87, xmm),
        STATE_PART(1 << XSTATE_SSE, xmm, unused),
    };
    uint64_t area = plain_address(at), requested = *noted(at, RAX) & at->code->forms->xcr0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (requested & parts[i].components)
            add_or_extend(at, area + parts[i].start, parts[i].end - parts[i].start);
    add_or_extend(at, area + offsetof(struct xstate, present), at->form->size);
    for (unsigned component = XSTATE_AVX; component < XSTATE_COMPONENTS; component++) {
        if (requested >> component & 1) {
            struct xstate_extent extent = at->code->forms->extents[component];
            add_or_extend(at, area + extent.offset, extent.size);
        }
    }
}

#define BIT(value) (1U << (value))

static const struct {
    void (*evaluate)(struct evaluation *);
    uint32_t values;
} shapes[SHAPE_COUNT] = {
    [SHAPE_PLAIN] = {evaluate_plain, 0},
    [SHAPE_RANGE] = {evaluate_range, AFTER_VALUES},
    [SHAPE_MASKED] = {evaluate_masked, BIT(VALUE_MASK)},
    [SHAPE_PACKED] = {evaluate_packed, BIT(VALUE_MASK)},
    [SHAPE_IF_ANY] = {evaluate_if_any, BIT(VALUE_MASK)},
    [SHAPE_GATHER] = {evaluate_gather, BIT(VALUE_MASK) | BIT(VALUE_INDICES)},
    [SHAPE_BIT] = {evaluate_bit, 0},
    [SHAPE_BYTE_INDEX] = {evaluate_byte_index, 0},
    [SHAPE_ALIGNED] = {evaluate_aligned, 0},
    [SHAPE_STATE] = {evaluate_state, BIT(RAX)},
};

uint32_t shapes_needed_values(const struct access_form *form)
{
    uint32_t registers = BIT(form->base) | BIT(form->index) | BIT(form->bit_register);
    return (registers & ~BIT(NO_REGISTER)) | (form->has_segment ? BIT(VALUE_SEGMENT_BASE) : 0) |
           shapes[form->shape].values;
}

size_t shapes_evaluate(const struct code *code, const struct member *member,
                       const struct access_form *form, const uint64_t *note, struct extent *out)
{
    struct evaluation evaluation = {code, member, form, note, out, 0};
    shapes[form->shape].evaluate(&evaluation);
    return evaluation.count;
}
