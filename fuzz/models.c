/*
 * The models, on streams that a sandbox has made up, and that it changes after they were checked.
 * The input is a script, because nearly all random bytes would be refused at the first note.
 */
#include "models/accesses.h"
#include "models/costs/meter.h"
#include "models/flow.h"

#include "input.h"

enum { MOST_WORDS = 1 << 11, WIDTH = 6, LONGEST_CODE = 1024 };

/* run.py writes these, from what the engine would say of them. */
static const struct encoding {
    uint8_t bytes[X86_MAX_LENGTH + 1], length, count;
    uint8_t accesses[4 * sizeof(struct access_form)] __attribute__((aligned(8)));
} encodings[] = {
#include "encodings.inc"
};

struct models {
    struct forms *forms;
    struct code *code;
    struct functions *functions;
    struct tree *tree;
    struct call_stack *stack, *metered_stack;
    struct meter *meter;
    /* Fed from the table of runs and straight from the stream, these must agree. */
    struct twin {
        struct tree *tree;
        struct call_stack *stack;
        struct meter *meter;
    } twins[2];
    bool twins_differ; /* in what they were fed */
    struct block open_block;
    uint64_t words[MOST_WORDS + 2 * MAX_NOTE_WORDS]; /* the exchange goes on after a stream */
    size_t word_count;
};

static void add_wanted_form(struct forms *forms)
{
    uint8_t bytes[X86_MAX_LENGTH];
    size_t length = forms_wanted(forms, bytes);
    const struct encoding *known = encodings, *end = encodings + COUNT_OF(encodings);
    while (known < end && (known->length != length || memcmp(known->bytes, bytes, length)))
        known++;
    forms_add(forms, known < end ? (const void *)known->accesses : NULL,
              known < end ? known->count : 0);
}

#define COMPLETE(models, outcome, step)                                                            \
    while (((outcome) = (step)) == OUTCOME_NEEDS_FORM)                                             \
    add_wanted_form((models)->forms)

static void define(struct models *models, struct input *in)
{
    uint64_t note[MAX_NOTE_WORDS] = {0, take_value(in)};
    union definition definition = {.probes = take_byte(in)};
    uint8_t *bytes = (uint8_t *)(note + 2);
    for (size_t left = 1 + take_byte(in) % 70; left && definition.size < LONGEST_CODE; left--) {
        unsigned choice = take_byte(in);
        if (choice < COUNT_OF(encodings)) {
            memcpy(bytes + definition.size, encodings[choice].bytes, X86_MAX_LENGTH);
            definition.size += encodings[choice].length;
        } else {
            bytes[definition.size++] = take_byte(in);
        }
    }
    note[0] = (union note){.words = 2 + (definition.size + 7) / 8,
                           .piece = models->code->slots.count,
                           .kind = NOTE_DEFINE,
                           .detail = definition.detail}
                  .word;
    struct reading reading = {.words = note, .word_count = (uint8_t)note[0]};
    EXPECT(stream_read(models->code, &reading) == OUTCOME_DONE);
}

static void add_note(struct models *models, struct input *in, union note header)
{
    if (models->word_count + header.words > MOST_WORDS)
        return;
    models->words[models->word_count++] = header.word;
    for (size_t i = 1; i < header.words; i++)
        models->words[models->word_count++] = take_value(in);
}

static void add_runs(struct models *models, struct input *in)
{
    uint32_t number = take_byte(in) % greater(models->code->slots.count, 1), piece;
    enum outcome outcome;
    COMPLETE(models, outcome, code_resolve(models->code, number, &piece));
    if (outcome != OUTCOME_DONE)
        return;
    unsigned choice = take_byte(in), words = models->code->pieces.items[piece].words;
    struct input values = *in;
    for (unsigned left = choice < 240 ? 1 : 300; left; left--) {
        *in = values;
        add_note(models, in, (union note){.words = words, .piece = number, .detail = choice});
    }
    if (choice % 4 == 3) {
        add_note(models, in,
                 (union note){.words = 2, .piece = number, .kind = NOTE_CUT, .detail = choice / 4});
        models->words[models->word_count - 1] = models->code->ends.items[piece].last_pc;
    }
}

static void add_position(struct models *models, struct input *in)
{
    add_note(models, in, (union note){.words = 2, .kind = NOTE_POSITION});
}

static void add_anything(struct models *models, struct input *in)
{
    add_note(models, in, (union note){.word = take_value(in)});
}

/* Each column is a block of just the size that the engine gives it. */
#define COLUMN(name, type, rows)                                                                   \
    __attribute__((cleanup(free_column))) type *name = malloc(((rows) + SPARE_ROWS) * sizeof(type))

static void free_column(void *column)
{
    free(*(void **)column);
}

static void make_columns(struct models *models, const struct reading *reading)
{
    size_t rows = greater(reading->access_count, reading->run_count + 1);
    COLUMN(position, int64_t, rows);
    COLUMN(pc, uint64_t, rows);
    COLUMN(address, uint64_t, rows);
    COLUMN(size, uint32_t, rows);
    COLUMN(count, uint32_t, reading->run_count + 1);
    COLUMN(is_write, uint8_t, reading->access_count);
    COLUMN(taken, uint8_t, reading->run_count + 1);
    COLUMN(numbers, uint32_t, reading->instruction_count);
    memset(is_write, UINT8_MAX, reading->access_count);
    accesses_fill(models->code, reading,
                  &(struct access_columns){position, pc, address, size, is_write, is_write});
    for (size_t i = 0; i < reading->access_count; i++)
        EXPECT(is_write[i] <= 1 && position[i] >= reading->first_position &&
               position[i] <= reading->last_position + 1);
    flow_instruction_column(models->code, reading, INSTRUCTION_NUMBER, numbers);
    flow_blocks(models->code, reading, &models->open_block,
                &(struct block_columns){position, pc, count, size});
    flow_branches(models->code, reading,
                  &(struct branch_columns){position, pc, address, taken, taken});
}

static void feed_twins(struct models *models, const struct reading *tabled, bool is_sound)
{
    struct run run;
    struct reading readings[2];
    for (size_t i = 0; i < COUNT_OF(readings); i++)
        readings[i] = (struct reading){.words = tabled->words,
                                       .word_count = tabled->word_count,
                                       .runs = &run,
                                       .last_position = tabled->last_position};
    struct twin *straight = &models->twins[1];
    enum outcome of_calls, of_meter;
    COMPLETE(models, of_calls,
             calls_read(straight->stack, models->functions, models->code, &readings[0]));
    COMPLETE(models, of_meter, meter_read(straight->meter, models->code, &readings[1]));
    models->twins_differ |= !is_sound || of_calls != OUTCOME_DONE || of_meter != OUTCOME_DONE;
    if (is_sound) {
        calls_follow(models->twins[0].stack, models->code, tabled, models->functions);
        meter_run(models->twins[0].meter, models->code, tabled, NULL);
    }
}

static void read_stream(struct models *models, struct input *in)
{
    COLUMN(runs, struct run, models->word_count);
    struct reading reading = {.words = models->words,
                              .word_count = models->word_count,
                              .runs = runs,
                              .last_position = 1LL << 56};
    models->word_count = 0;
    enum outcome outcome;
    COMPLETE(models, outcome, stream_read(models->code, &reading));
    feed_twins(models, &reading, outcome == OUTCOME_DONE);
    if (outcome != OUTCOME_DONE)
        return;
    for (unsigned left = take_byte(in) % 8; left; left--) {
        size_t place = take_byte(in);
        models->words[place] = take_value(in);
    }
    make_columns(models, &reading);
    calls_follow(models->stack, models->code, &reading, models->functions);
    meter_run(models->meter, models->code, &reading, models->functions);
}

static void take_results(struct models *models, struct input *in)
{
    const struct call_row *calls;
    const struct call_values *values;
    const struct sample *samples;
    const int64_t *costs;
    calls_take(models->stack, &calls, &values);
    meter_take_samples(models->meter, false, &samples);
    meter_take_costs(models->meter, models->code, &costs);
    COLUMN(counters, uint32_t, models->code->slots.count);
    for (size_t i = 0; i < models->code->slots.count; i++)
        counters[i] = take_value(in);
    enum outcome outcome;
    COMPLETE(models, outcome, counts_add_counters(models->code, counters));
    COLUMN(counts, struct instruction_count, counts_bound(models->code));
    counts_add(models->code, counts, counts_take(models->code, counts), NULL, 0);
    COLUMN(blocks, struct block_count, counts_bound(models->code));
    counts_take_blocks(models->code, blocks);
}

static void enter_handler(struct models *models, struct input *in)
{
    uint64_t function = take_value(in), slot = take_value(in);
    calls_enter(models->stack, models->functions, 0, 0, function, slot, CALL_SIGNAL);
    calls_enter(models->metered_stack, models->functions, 0, 0, function, slot, CALL_SIGNAL);
    for (size_t i = 0; i < COUNT_OF(models->twins); i++)
        calls_enter(models->twins[i].stack, models->functions, 0, 0, function, slot, CALL_SIGNAL);
}

static void restart(struct models *models, struct input *in)
{
    (void)in;
    code_restart(models->code);
}

static struct meter *small_meter(unsigned choice, unsigned parts)
{
    struct meter_settings settings = {
        .parts = parts,
        .line_order = 4 + choice % 4,
        .page_order = 8,
        .caches = {{4, 2}, {8, 8}, {12, 4}, {32, 8}},
        .tlbs = {{2, 2}, {4, 4}, {8, 2}},
        .predictor = {16, 4, 16, 4},
        .period = 7,
        .width = WIDTH,
    };
    for (size_t i = 1; i < TALLY_COUNT; i++)
        settings.columns[i] = i % WIDTH;
    return meter_create(&settings);
}

static struct twin make_twin(unsigned choice)
{
    struct tree *tree = tree_create(1, 16);
    tree_set_running(tree, 0, true);
    return (struct twin){tree, calls_create(false, tree),
                         small_meter(choice, PART_CACHES | PART_TLBS | PART_COSTS)};
}

/* Of all its results; that of the meter's rows does not depend on their order. */
static uint64_t finish_twin(const struct twin *twin, const struct code *code)
{
    struct tree_tables tables;
    calls_cut(twin->stack, 0);
    tree_finish(twin->tree, &tables);
    uint64_t digest = 0;
    for (size_t i = 0; i < 2 * tables.edge_count; i++)
        digest = digest * 31 + tables.edge_inclusive[i];
    for (size_t i = 0; i < 2 * tables.path_count; i++)
        digest = digest * 31 + tables.path_exclusive[i];
    const int64_t *row;
    for (size_t left = meter_take_costs(twin->meter, code, &row); left; left--, row += 1 + WIDTH)
        for (size_t i = 1; i <= WIDTH; i++)
            digest += (uint64_t)row[i] * hash_of(row[0] * WIDTH + i);
    meter_destroy(twin->meter);
    calls_destroy(twin->stack);
    tree_destroy(twin->tree);
    return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const actions[])(struct models *, struct input *) = {
        define,       add_runs,    add_runs,     add_runs,      add_position,
        add_anything, read_stream, take_results, enter_handler, restart,
    };
    static const uint64_t starts[] = {0x1000, 0x1008, 0x2000, 0x400000};
    static const uint8_t is_stub[] = {0, 1, 0, 0};
    struct input in = {data, data + size};
    unsigned choice = take_byte(&in);
    struct models models = {.forms = forms_create(XSTATE_AVX_MASK),
                            .functions = functions_create(starts, is_stub, COUNT_OF(starts)),
                            .tree = tree_create(WIDTH, 4),
                            .stack = calls_create(true, NULL),
                            .meter = small_meter(choice, choice & PART_SAMPLES ? 0x7f : 0x1f),
                            .twins = {make_twin(choice), make_twin(choice)}};
    models.code = code_create(models.forms);
    models.metered_stack = calls_create(false, models.tree);
    meter_set_tree(models.meter, models.tree, models.metered_stack);
    tree_set_running(models.tree, 0, true);
    while (in.at < in.end)
        actions[take_byte(&in) % COUNT_OF(actions)](&models, &in);
    read_stream(&models, &in);
    take_results(&models, &in);
    calls_cut(models.metered_stack, 0);
    tree_finish(models.tree, &(struct tree_tables){0});
    uint64_t digest = finish_twin(&models.twins[0], models.code);
    EXPECT(finish_twin(&models.twins[1], models.code) == digest || models.twins_differ);
    meter_destroy(models.meter);
    calls_destroy(models.metered_stack);
    calls_destroy(models.stack);
    tree_destroy(models.tree);
    functions_destroy(models.functions);
    code_destroy(models.code);
    forms_destroy(models.forms);
    return 0;
}
