#include "models/accesses.h"

#include "models/shapes.h"

/* Rows are made in groups of a fixed size, which spares the processor from guessing their number.
 */
enum { GROUP = 4 };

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
    vector_reserve(code->fixed.displacement, wanted);
    vector_reserve(code->fixed.word, wanted);
    vector_reserve(code->fixed.pc, wanted);
    vector_reserve(code->fixed.size, wanted);
    vector_reserve(code->fixed.is_write, wanted);
    vector_reserve(code->fixed.is_atomic, wanted);
    vector_reserve(code->fixed.distance, wanted);
    memset(code->fixed.word.items + count, 0, SPARE_ROWS);
}

static bool is_regular(const struct access_form *form)
{
    return form->shape == SHAPE_PLAIN && form->base != NO_REGISTER && form->index == NO_REGISTER &&
           !form->has_segment && !form->is_narrow;
}

static void add_fixed(struct code *code, const struct member *member, size_t distance)
{
    size_t count;
    const struct access_form *forms = accesses_of(code, member, &count);
    for (size_t i = 0; i < count; i++) {
        uint64_t origin = forms[i].is_relative ? member_relative_address(code, member) : 0;
        vector_push(code->fixed.displacement, origin + forms[i].displacement);
        vector_push(code->fixed.word, member_word(member, forms[i].base));
        vector_push(code->fixed.pc, member->pc);
        vector_push(code->fixed.size, forms[i].size);
        vector_push(code->fixed.is_write, forms[i].is_write);
        vector_push(code->fixed.is_atomic, member->is_atomic);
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
            piece->is_irregular |= !is_regular(&forms[j]);
        }
    }
    piece->first_access = code->fixed.pc.count;
    for (size_t i = 0; i < piece->members && !piece->is_irregular; i++)
        add_fixed(code, &members[i], i);
    piece->access_count = code->fixed.pc.count - piece->first_access;
    accesses_reserve(code);
    return true;
}

/* Writes the rows from `row` on, and returns the next. With no `out`, it only counts. */
static size_t add_irregular(const struct code *code, const struct run *run, const uint64_t *words,
                            const struct access_columns *out, size_t row, size_t capacity)
{
    const struct piece *piece = &code->pieces.items[run->piece];
    for (size_t i = 0; i < piece->members; i++) {
        const struct member *member = &piece_members(code, piece)[i];
        size_t count;
        const struct access_form *forms = accesses_of(code, member, &count);
        for (size_t j = 0; j < count; j++) {
            struct extent extents[MAX_EXTENTS];
            size_t found = shapes_evaluate(code, member, &forms[j], words + run->offset, extents);
            /* The stream may have changed since its rows were counted. */
            for (size_t k = 0; k < found && row < capacity; k++, row++) {
                if (out->position)
                    out->position[row] = run->position + (int64_t)i;
                if (out->pc)
                    out->pc[row] = member->pc;
                if (out->address)
                    out->address[row] = extents[k].address;
                if (out->size)
                    out->size[row] = extents[k].size;
                if (out->is_write)
                    out->is_write[row] = forms[j].is_write;
                if (out->is_atomic)
                    out->is_atomic[row] = member->is_atomic;
            }
        }
    }
    return row;
}

size_t accesses_count(const struct code *code, const struct run *run, const uint64_t *words)
{
    const struct piece *piece = &code->pieces.items[run->piece];
    return piece->is_irregular
               ? add_irregular(code, run, words, &(struct access_columns){0}, 0, SIZE_MAX)
               : piece->access_count;
}

typedef uint64_t word_group
    __attribute__((vector_size(GROUP * sizeof(uint64_t)), aligned(8), may_alias));

__attribute__((target_clones("avx2", "default"))) static void
fill(const struct code *code, const struct reading *reading, const struct access_columns *columns)
{
    /* Copies, which no store to a column can seem to change. */
    const struct access_columns out = *columns;
    const __typeof__(code->fixed) fixed = code->fixed;
    const struct piece *pieces = code->pieces.items;
    const struct run *end = reading->runs + reading->run_count;
    const uint64_t *words = reading->words;
    size_t next = 0, capacity = reading->access_count;
    for (const struct run *run = reading->runs; run < end; run++) {
        const struct piece *piece = &pieces[run->piece];
        const uint64_t *note = words + run->offset;
        size_t row = next, at = piece->first_access;
        next += piece->access_count;
        if (__builtin_expect(piece->is_irregular || next > capacity, false)) {
            next = add_irregular(code, run, words, columns, row, capacity);
            continue;
        }
        do {
            const uint8_t *word = fixed.word.items + at;
            if (out.address)
                *(word_group *)(out.address + row) =
                    (word_group){note[word[0]], note[word[1]], note[word[2]], note[word[3]]} +
                    *(word_group *)(fixed.displacement.items + at);
            if (out.is_write)
                memcpy(out.is_write + row, fixed.is_write.items + at, GROUP);
            if (out.is_atomic)
                memcpy(out.is_atomic + row, fixed.is_atomic.items + at, GROUP);
            if (out.size)
                memcpy(out.size + row, fixed.size.items + at, GROUP * sizeof *out.size);
            if (out.pc)
                *(word_group *)(out.pc + row) = *(word_group *)(fixed.pc.items + at);
            if (out.position)
                *(word_group *)(out.position + row) =
                    *(word_group *)(fixed.distance.items + at) + (uint64_t)run->position;
            at += GROUP;
            row += GROUP;
        } while (row < next);
    }
}

void accesses_fill(const struct code *code, const struct reading *reading,
                   const struct access_columns *out)
{
    fill(code, reading, out);
}
