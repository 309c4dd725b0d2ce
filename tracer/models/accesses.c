#include "models/accesses.h"

#include "models/shapes.h"

/* Rows are made in groups of a fixed size, which spares the processor from guessing their number.
 */
enum { GROUP = 4 };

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
            piece->is_irregular |= !form_is_regular(&forms[j]);
        }
    }
    piece->first_access = code->fixed.pc.count;
    for (size_t i = 0; i < piece->members && !piece->is_irregular; i++)
        add_fixed(code, &members[i], i);
    piece->access_count = code->fixed.pc.count - piece->first_access;
    accesses_reserve(code);
    return true;
}

INLINE void set_row(const struct access_columns *out, size_t row, int64_t position,
                    const struct member *member, struct extent extent, bool is_write)
{
    if (out->position)
        out->position[row] = position;
    if (out->pc)
        out->pc[row] = member->pc;
    if (out->address)
        out->address[row] = extent.address;
    if (out->size)
        out->size[row] = extent.size;
    if (out->is_write)
        out->is_write[row] = is_write;
    if (out->is_atomic)
        out->is_atomic[row] = member->is_atomic;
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
            for (size_t k = 0; k < found && row < capacity; k++, row++)
                set_row(out, row, run->position + (int64_t)i, member, extents[k],
                        forms[j].is_write);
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

/* A bit for each of `struct access_columns`. */
enum { POSITION = 1, PC = 2, ADDRESS = 4, SIZE = 8, IS_WRITE = 16, IS_ATOMIC = 32 };

/* Both are copies, which no store to a column can seem to change. */
struct filling {
    struct access_columns out;
    struct fixed_accesses fixed;
};

INLINE void add_group(const struct filling *with, unsigned wanted, const struct run *run,
                      const uint64_t *note, size_t at, size_t row)
{
    const uint8_t *word = with->fixed.word.items + at;
    if (wanted & ADDRESS)
#pragma GCC unroll 4
        for (size_t i = 0; i < GROUP; i++)
            with->out.address[row + i] = note[word[i]] + with->fixed.displacement.items[at + i];
    if (wanted & IS_WRITE)
        memcpy(with->out.is_write + row, with->fixed.is_write.items + at, GROUP);
    if (wanted & IS_ATOMIC)
        memcpy(with->out.is_atomic + row, with->fixed.is_atomic.items + at, GROUP);
    if (wanted & SIZE)
        memcpy(with->out.size + row, with->fixed.size.items + at, GROUP * sizeof(uint32_t));
    if (wanted & PC)
        *(word_group *)(with->out.pc + row) = *(word_group *)(with->fixed.pc.items + at);
    if (wanted & POSITION)
        *(word_group *)(with->out.position + row) =
            *(word_group *)(with->fixed.distance.items + at) + (uint64_t)run->position;
}

struct progress {
    const struct run *run;
    size_t row;
};

/* Goes on up to the next run that is irregular. With no call in it, the loop fits the registers. */
INLINE struct progress fill_regular(const struct code *code, const struct reading *reading,
                                    const struct access_columns *out, struct progress from,
                                    unsigned wanted)
{
    const struct filling with = {*out, code->fixed};
    const struct piece *pieces = code->pieces.items;
    const struct run *run = from.run, *end = reading->runs + reading->run_count;
    const uint64_t *words = reading->words;
    size_t row = from.row, capacity = reading->access_count;
    for (; run < end; run++) {
        const struct piece *piece = &pieces[run->piece];
        size_t first = piece->first_access, count = piece->access_count;
        if (piece->is_irregular || row + count > capacity)
            break;
        const uint64_t *note = words + run->offset;
        add_group(&with, wanted, run, note, first, row);
        for (size_t done = GROUP; __builtin_expect(done < count, false); done += GROUP)
            add_group(&with, wanted, run, note, first + done, row + done);
        row += count;
    }
    return (struct progress){run, row};
}

typedef struct progress filler(const struct code *, const struct reading *,
                               const struct access_columns *, struct progress);

/* A loop that tests for each column is slow, so each choice of them, in octal, has its own. */
/* clang-format off */
#define EIGHT_CHOICES(apply, high) apply(high##0) apply(high##1) apply(high##2) apply(high##3) \
                                   apply(high##4) apply(high##5) apply(high##6) apply(high##7)
#define EACH_CHOICE(apply) \
    EIGHT_CHOICES(apply, 00) EIGHT_CHOICES(apply, 01) EIGHT_CHOICES(apply, 02) \
    EIGHT_CHOICES(apply, 03) EIGHT_CHOICES(apply, 04) EIGHT_CHOICES(apply, 05) \
    EIGHT_CHOICES(apply, 06) EIGHT_CHOICES(apply, 07)
/* clang-format on */
#define DEFINE_FILLER(wanted)                                                                      \
    static struct progress fill_##wanted(const struct code *code, const struct reading *reading,   \
                                         const struct access_columns *out, struct progress from)   \
    {                                                                                              \
        return fill_regular(code, reading, out, from, wanted);                                     \
    }
#define NAME_FILLER(wanted) fill_##wanted,

EACH_CHOICE(DEFINE_FILLER)
static filler *const fillers[] = {EACH_CHOICE(NAME_FILLER)};

/* If the stream has changed and gives fewer rows, the rest must not show the engine's memory. */
static void clear_rows(const struct access_columns *out, size_t row, size_t end, int64_t position)
{
    for (; row < end; row++)
        set_row(out, row, position, &(struct member){0}, (struct extent){0}, false);
}

void accesses_fill(const struct code *code, const struct reading *reading,
                   const struct access_columns *out)
{
    filler *fill = fillers[(out->position ? POSITION : 0) | (out->pc ? PC : 0) |
                           (out->address ? ADDRESS : 0) | (out->size ? SIZE : 0) |
                           (out->is_write ? IS_WRITE : 0) | (out->is_atomic ? IS_ATOMIC : 0)];
    struct progress at = fill(code, reading, out, (struct progress){reading->runs, 0});
    while (at.run < reading->runs + reading->run_count) {
        at.row = add_irregular(code, at.run++, reading->words, out, at.row, reading->access_count);
        at = fill(code, reading, out, at);
    }
    clear_rows(out, at.row, reading->access_count, reading->position);
}
