#include "models/accesses.h"

#include "models/shapes.h"

/* Rows are made in groups of a fixed size, which spares the processor from guessing their number.
 */
enum { RECIPES_AT_ONCE = 4, POSITIONS_AT_ONCE = 4 };

static const struct access_form *accesses_of(const struct code *code, const struct member *member,
                                             size_t *count)
{
    const struct form *form =
        member->form == NOT_FOUND ? NULL : &code->forms->forms.items[member->form];
    *count = form ? form->count : 0;
    return *count ? &code->forms->accesses.items[form->first] : NULL;
}

void accesses_reserve(struct code *code)
{
    size_t count = code->fixed.pc.count, wanted = count + SPARE_ROWS;
    vector_reserve(code->fixed.recipe, wanted);
    vector_reserve(code->fixed.pc, wanted);
    vector_reserve(code->fixed.size, wanted);
    vector_reserve(code->fixed.is_write, wanted);
    vector_reserve(code->fixed.distance, wanted);
    memset(code->fixed.recipe.items + count, 0, SPARE_ROWS * sizeof(struct recipe));
}

static bool has_recipe(const struct access_form *form)
{
    bool has_three_terms =
        form->has_segment && form->base != NO_REGISTER && form->index != NO_REGISTER;
    return form->shape == SHAPE_PLAIN && !form->is_narrow && !has_three_terms;
}

static struct recipe recipe_of(const struct code *code, const struct member *member,
                               const struct access_form *form)
{
    struct recipe recipe = {.displacement = form->displacement};
    if (form->is_relative)
        recipe.displacement += (int64_t)member_relative_address(code, member);
    if (form->base != NO_REGISTER || form->has_segment) {
        recipe.base =
            member_word(member, form->base != NO_REGISTER ? form->base : VALUE_SEGMENT_BASE);
        recipe.base_mask = -1;
    }
    if (form->index != NO_REGISTER) {
        recipe.index = member_word(member, form->index);
        recipe.scale = form->scale;
    } else if (form->base != NO_REGISTER && form->has_segment) {
        recipe.index = member_word(member, VALUE_SEGMENT_BASE);
        recipe.scale = 1;
    }
    return recipe;
}

static void add_fixed(struct code *code, const struct member *member, size_t distance)
{
    size_t count;
    const struct access_form *forms = accesses_of(code, member, &count);
    for (size_t i = 0; i < count; i++) {
        vector_push(code->fixed.recipe, recipe_of(code, member, &forms[i]));
        vector_push(code->fixed.pc, member->pc);
        vector_push(code->fixed.size, forms[i].size);
        vector_push(code->fixed.is_write, forms[i].is_write);
        vector_push(code->fixed.distance, distance);
    }
}

bool accesses_prepare(struct code *code, struct piece *piece, const struct member *members)
{
    for (size_t i = 0; i < piece->members; i++) {
        size_t count;
        const struct access_form *forms = accesses_of(code, &members[i], &count);
        for (size_t j = 0; j < count; j++) {
            if (shapes_needed_values(&forms[j]) & ~members[i].values)
                return false;
            piece->is_irregular |= !has_recipe(&forms[j]);
        }
    }
    piece->first_access = code->fixed.pc.count;
    for (size_t i = 0; i < piece->members && !piece->is_irregular; i++)
        add_fixed(code, &members[i], i);
    piece->access_count = code->fixed.pc.count - piece->first_access;
    accesses_reserve(code);
    return true;
}

/* Where the rows of irregular pieces go. With no `out`, they are only counted. */
struct column {
    enum access_column name;
    void *out;
    size_t count, capacity;
};

static void add_row(struct column *column, int64_t position, uint64_t pc, struct extent extent,
                    bool is_write)
{
    /* The stream may have changed since its rows were counted. */
    if (column->count == column->capacity)
        return;
    size_t row = column->count++;
    if (!column->out)
        return;
    if (column->name == ACCESS_IS_WRITE)
        ((uint8_t *)column->out)[row] = is_write;
    else if (column->name == ACCESS_SIZE)
        ((uint32_t *)column->out)[row] = extent.size;
    else if (column->name == ACCESS_POSITION)
        ((int64_t *)column->out)[row] = position;
    else
        ((uint64_t *)column->out)[row] = column->name == ACCESS_PC ? pc : extent.address;
}

static void add_irregular(const struct code *code, const struct run *run, const uint64_t *words,
                          struct column *column)
{
    const struct piece *piece = &code->pieces.items[run->piece];
    for (size_t i = 0; i < piece->members; i++) {
        const struct member *member = &piece_members(code, piece)[i];
        size_t count;
        const struct access_form *forms = accesses_of(code, member, &count);
        for (size_t j = 0; j < count; j++) {
            struct extent extents[MAX_EXTENTS];
            size_t found = shapes_evaluate(code, member, &forms[j], words + run->offset, extents);
            for (size_t k = 0; k < found; k++)
                add_row(column, run->position + (int64_t)i, member->pc, extents[k],
                        forms[j].is_write);
        }
    }
}

size_t accesses_count(const struct code *code, const struct run *run, const uint64_t *words)
{
    const struct piece *piece = &code->pieces.items[run->piece];
    struct column column = {.count = piece->access_count, .capacity = SIZE_MAX};
    if (piece->is_irregular)
        add_irregular(code, run, words, &column);
    return column.count;
}

/* The tables of `code.fixed`, where no store to a column can seem to change them. */
struct tables {
    const struct recipe *recipe;
    const uint64_t *pc;
    const uint32_t *size;
    const uint8_t *is_write, *distance;
};

/* Writes a group of rows from `row` on, of the accesses from `first` on. Returns their number. */
static inline __attribute__((always_inline)) size_t add_group(struct tables fixed, size_t first,
                                                              const struct run *run,
                                                              const uint64_t *note,
                                                              enum access_column name,
                                                              void *restrict out, size_t row)
{
    enum { BYTES_AT_ONCE = 32 };
    if (name == ACCESS_ADDRESS) {
#pragma GCC unroll 4
        for (size_t i = 0; i < RECIPES_AT_ONCE; i++) {
            const struct recipe *recipe = &fixed.recipe[first + i];
            ((uint64_t *)out)[row + i] =
                (note[recipe->base] & (uint64_t)(int64_t)recipe->base_mask) +
                note[recipe->index] * recipe->scale + recipe->displacement;
        }
        return RECIPES_AT_ONCE;
    }
    if (name == ACCESS_POSITION) {
#pragma GCC unroll 4
        for (size_t i = 0; i < POSITIONS_AT_ONCE; i++)
            ((int64_t *)out)[row + i] = run->position + fixed.distance[first + i];
        return POSITIONS_AT_ONCE;
    }
    if (name == ACCESS_IS_WRITE) {
        memcpy((uint8_t *)out + row, fixed.is_write + first, SPARE_ROWS);
        return SPARE_ROWS;
    }
    if (name == ACCESS_SIZE) {
        memcpy((uint32_t *)out + row, fixed.size + first, BYTES_AT_ONCE);
        return BYTES_AT_ONCE / sizeof *fixed.size;
    }
    memcpy((uint64_t *)out + row, fixed.pc + first, BYTES_AT_ONCE);
    return BYTES_AT_ONCE / sizeof *fixed.pc;
}

static inline __attribute__((always_inline)) void
fill(const struct code *code, const struct reading *reading, enum access_column name, void *out)
{
    const struct tables fixed = {code->fixed.recipe.items, code->fixed.pc.items,
                                 code->fixed.size.items, code->fixed.is_write.items,
                                 code->fixed.distance.items};
    const struct piece *pieces = code->pieces.items;
    const struct run *end = reading->runs + reading->run_count;
    const uint64_t *words = reading->words;
    size_t row = 0, capacity = reading->access_count;
    for (const struct run *run = reading->runs; run < end; run++) {
        const struct piece *piece = &pieces[run->piece];
        size_t first = piece->first_access, count = piece->access_count, done = 0;
        if (__builtin_expect(piece->is_irregular || row + count > capacity, false)) {
            struct column column = {name, out, row, capacity};
            add_irregular(code, run, words, &column);
            row = column.count;
            continue;
        }
        do
            done += add_group(fixed, first + done, run, words + run->offset, name, out, row + done);
        while (done < count);
        row += count;
    }
}

void accesses_column(const struct code *code, const struct reading *reading,
                     enum access_column column, void *out)
{
    /* Each gets a loop of its own. */
    if (column == ACCESS_POSITION)
        fill(code, reading, ACCESS_POSITION, out);
    else if (column == ACCESS_PC)
        fill(code, reading, ACCESS_PC, out);
    else if (column == ACCESS_ADDRESS)
        fill(code, reading, ACCESS_ADDRESS, out);
    else if (column == ACCESS_SIZE)
        fill(code, reading, ACCESS_SIZE, out);
    else
        fill(code, reading, ACCESS_IS_WRITE, out);
}
