/*
 * Emits the probes that note and count the runs of pieces.
 *
 * A noted piece borrows one of r8 to r15 that it does not use, to point into the stream:
 *
 *     open    borrowed_slot = r; r = cursor_slot; [r] = header
 *     each    [r + offset] = what the instruction's accesses depend on
 *     close   cursor_slot = r + size; r = borrowed_slot         before any branch at the end
 *
 * It borrows a second one if it has to add up an address or the clock. The clock is noted wherever
 * code that notes nothing may have run just before.
 *
 * Code can still leave a piece midway, by a fault or for the clock; see `notes_cut`.
 */
#include "runtime/builder.h"

enum { HIGH_REGISTERS = 0xff << R8, WORD = sizeof(uint64_t), MOST_INHERITED_WORDS = 16 };

static const struct zone *zone_of(uint64_t pc)
{
    size_t low = 1, high = probe_settings->zone_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (probe_settings->zones[middle].start > pc)
            high = middle;
        else
            low = middle + 1;
    }
    return &probe_settings->zones[low - 1];
}

static unsigned probes_in(const struct zone *zone, bool stepping)
{
    unsigned noted =
        PROBE_RUNS | PROBE_ADDRESSES | PROBE_OUTCOMES | PROBE_PREDICATES | PROBE_COUNTS;
    unsigned probes = zone->probed ? active_probes & noted : 0;
    /* That is how the engine learns what an instruction near a watched range really did. */
    return stepping && active_probes & PROBE_WRITES ? probes | PROBE_RUNS | PROBE_ADDRESSES
                                                    : probes;
}

static bool may_start_function(uint64_t pc)
{
    uint64_t hash = pc * 0x9e3779b97f4a7c15;
    for (size_t i = 0; i < START_FILTER_HASHES; i++, hash <<= START_FILTER_ORDER) {
        size_t bit = hash >> (64 - START_FILTER_ORDER);
        if (!(probe_settings->start_filter[bit / 8] >> bit % 8 & 1))
            return false;
    }
    return true;
}

/* What a piece that ends with `item` must note for the sake of call stacks, in any zone. */
static unsigned call_probes(const struct fetched *item)
{
    if (!(active_probes & PROBE_CALLS) || !is_transfer(item->kind) ||
        (item->kind < X86_CALL && !may_start_function(fetched_target(item))))
        return 0;
    return PROBE_RUNS | PROBE_OUTCOMES | (active_probes & PROBE_CALL_VALUES);
}

static bool needs_sum(const struct x86_instruction *is)
{
    return is->segment || x86_operand_terms(is).index != NO_REGISTER;
}

static bool can_extend(const struct builder *builder, const struct open_piece *last)
{
    if (last->probes != (PROBE_RUNS | PROBE_ADDRESSES) || last->words > MOST_INHERITED_WORDS ||
        active_probes & (PROBE_BLOCKS | PROBE_WRITES))
        return false;
    const struct fetched *branch = &builder->plan->items[last->end - 1];
    return branch->kind == X86_BRANCH && !branch->followed &&
           zone_of(branch->pc) == zone_of(fetched_end(branch));
}

/* Takes as many of the items from `first` to `limit` as can make one piece. */
static void plan_piece(struct builder *builder, size_t first, size_t limit)
{
    const struct fetched *items = builder->plan->items;
    const struct zone *zone = zone_of(items[first].pc);
    struct open_piece *piece = &builder->piece;
    uint32_t unused = HIGH_REGISTERS;
    bool has_sums = false;
    /* Code that notes nothing may run before a trace, in a callee, and in a zone without probes. */
    bool follows_note = piece->probes & PROBE_RUNS && !piece->calls;
    bool extends = can_extend(builder, piece);
    *piece = (struct open_piece){.probes = probes_in(zone, builder->stepping),
                                 .first = extends ? piece->first : first,
                                 .end = first,
                                 .count_before = SIZE_MAX,
                                 .words = extends ? piece->words : 1,
                                 .inherited = extends ? piece->words : 0};
    for (bool more = true; more && piece->end < limit; piece->end++) {
        const struct fetched *item = &items[piece->end];
        unsigned probes = piece->probes | call_probes(item);
        if (piece->end > first && (probes ^ piece->probes) & PROBE_RUNS)
            break;
        uint32_t values = noted_values(&item->is, item->kind, probes);
        uint32_t left =
            probes & PROBE_RUNS ? unused & ~(x86_named_registers(&item->is) | values) : unused;
        unsigned words = piece->words + words_before(values, VALUE_COUNT);
        if (!(left & (left - 1)) || words > MAX_NOTE_WORDS || zone_of(item->pc) != zone)
            break;
        piece->probes = probes;
        unused = left;
        has_sums |= values >> VALUE_OPERAND & 1 && needs_sum(&item->is);
        piece->words = words;
        builder->values[piece->end] = values;
        if (item->kind == X86_PLAIN && x86_flag_use(&item->is) == X86_FLAGS_OVERWRITE)
            piece->count_before = piece->end;
        more = item->kind == X86_PLAIN && !(values & AFTER_VALUES);
    }
    if (probe_settings->has_gaps && piece->probes & PROBE_RUNS && !follows_note) {
        piece->probes |= PROBE_CLOCK;
        has_sums = true;
    }
    piece->borrowed = __builtin_ctz(unused);
    piece->helper =
        has_sums ? (enum x86_register)__builtin_ctz(unused & (unused - 1)) : piece->borrowed;
    if (piece->probes & PROBE_COUNTS && piece->count_before == SIZE_MAX && !builder->stepping &&
        plan_flags_dead_at(items[piece->end - 1].pc))
        piece->count_before = piece->end - 1;
}

static struct x86_address at_cursor_slot(void)
{
    return at_absolute((const void *)&cursor_slot);
}

static struct x86_address next_words(struct open_piece *piece, unsigned words)
{
    piece->filled += words;
    return at_register(piece->borrowed, (int32_t)(piece->filled - words) * WORD);
}

static void emit_header(struct open_piece *piece, int count)
{
    union note header = {.words = piece->words, .piece = notes_number(piece->placed)};
    bool has_clock = piece->probes & PROBE_CLOCK;
    if (has_clock)
        clock_emit_read(count, piece->helper, piece->borrowed);
    emit_load(&hot, WIDTH_64, piece->borrowed, at_cursor_slot());
    emit_store_constant(&hot, has_clock ? WIDTH_32 : WIDTH_64,
                        at_register(piece->borrowed, -(int32_t)piece->inherited * WORD),
                        (int32_t)header.word);
    piece->filled = !piece->inherited;
    if (has_clock)
        emit_store(&hot, WIDTH_32, at_register(piece->borrowed, offsetof(union note, detail)),
                   piece->helper);
}

void instrument_open(struct builder *builder, size_t index, size_t limit)
{
    struct open_piece *piece = &builder->piece;
    if (index < piece->end)
        return;
    plan_piece(builder, index, limit);
    if (!piece->probes)
        return;
    piece->placed =
        notes_define(&builder->plan->items[piece->first], piece->end - piece->first, piece->probes);
    if (piece->probes & PROBE_RUNS)
        notes_set_words(piece->placed, piece->words - piece->inherited, piece->end - index);
    piece->placed->borrowed = piece->borrowed - R8;
    piece->placed->helper = piece->helper - R8;
    if (!(piece->probes & PROBE_RUNS))
        return;
    emit_store(&hot, WIDTH_64, at_absolute(&borrowed_slot), piece->borrowed);
    if (piece->helper != piece->borrowed)
        emit_store(&hot, WIDTH_64, at_absolute(&helper_slot), piece->helper);
    emit_header(piece, builder->count);
}

static uint16_t distance_into(const struct placed_piece *placed)
{
    return low_address(hot.at) - placed->code;
}

static void emit_count(const struct open_piece *piece, bool flags_are_dead)
{
    struct x86_address counter = at_absolute(&piece_counters[notes_number(piece->placed)]);
    if (flags_are_dead) {
        emit_add_constant(&hot, counter, 1);
    } else {
        emit_spill(&hot, RCX);
        emit_load(&hot, WIDTH_32, RCX, counter);
        emit_lea(&hot, WIDTH_32, RCX, at_register(RCX, 1));
        emit_store(&hot, WIDTH_32, counter, RCX);
        emit_unspill(&hot, RCX);
    }
    piece->placed->counted = distance_into(piece->placed);
}

static void emit_close(const struct open_piece *piece)
{
    if (piece->probes & PROBE_RUNS) {
        emit_lea(&hot, WIDTH_64, piece->borrowed,
                 at_register(piece->borrowed, (int32_t)piece->filled * WORD));
        emit_store(&hot, WIDTH_64, at_cursor_slot(), piece->borrowed);
        emit_load(&hot, WIDTH_64, piece->borrowed, at_absolute(&borrowed_slot));
        if (piece->helper != piece->borrowed)
            emit_load(&hot, WIDTH_64, piece->helper, at_absolute(&helper_slot));
        piece->placed->closed = distance_into(piece->placed);
    }
    if (piece->probes & PROBE_COUNTS && piece->count_before == SIZE_MAX)
        emit_count(piece, false);
}

static void emit_load_segment_base(const struct x86_instruction *is, enum x86_register to)
{
    const uint64_t *saved = &guest.of[is->segment == PREFIX_FS ? FS_BASE : GS_BASE];
    if (has_base_instructions)
        emit_read_segment_base(&hot, to, is->segment);
    else
        emit_load(&hot, WIDTH_64, to, at_absolute(saved));
}

static void emit_segment_base(const struct x86_instruction *is, struct x86_address place)
{
    emit_spill(&hot, RCX);
    emit_load_segment_base(is, RCX);
    emit_store(&hot, WIDTH_64, place, RCX);
    emit_unspill(&hot, RCX);
}

static void emit_operand(const struct open_piece *piece, const struct x86_instruction *is,
                         struct x86_address place)
{
    struct x86_address terms = x86_operand_terms(is);
    if (is->segment) {
        emit_load_segment_base(is, piece->helper);
        if (terms.base != NO_REGISTER)
            emit_lea(&hot, WIDTH_64, piece->helper,
                     (struct x86_address){terms.base, piece->helper, 0, 0});
        terms.base = piece->helper;
    }
    if (terms.index != NO_REGISTER) {
        emit_lea(&hot, WIDTH_64, piece->helper, terms);
        terms.base = piece->helper;
    }
    if (terms.base == NO_REGISTER)
        emit_store_constant(&hot, WIDTH_64, place, 0);
    else
        emit_store(&hot, WIDTH_64, place, terms.base);
}

/* The targets of other transfers are known only later, to `instrument_target`. */
static void emit_whether_taken(const struct fetched *item, struct x86_address place)
{
    if (item->kind == X86_BRANCH) {
        emit_set_if(&hot, item->is.opcode & 15, place);
    } else if (item->kind == X86_PLAIN) {
        emit_set_if(&hot, x86_predicate(&item->is), place);
    } else if (item->kind == X86_LOOP) {
        emit_spill(&hot, RCX);
        emit_store_constant(&hot, WIDTH_32, place, true);
        uint8_t *rehearsal = emit_loop(&hot, &item->is, NULL);
        emit_store_constant(&hot, WIDTH_32, place, false);
        patch_branch(rehearsal, hot.at);
        emit_unspill(&hot, RCX);
    }
}

static void emit_value(struct open_piece *piece, const struct fetched *item, enum x86_value value)
{
    struct x86_address place = next_words(piece, value_words(value));
    if (value < VALUE_SEGMENT_BASE)
        emit_store(&hot, WIDTH_64, place, (enum x86_register)value);
    else if (value == VALUE_OPERAND)
        emit_operand(piece, &item->is, place);
    else if (value == VALUE_SEGMENT_BASE)
        emit_segment_base(&item->is, place);
    else if (value == VALUE_MASK)
        emit_store_vector(&hot, place, x86_mask_register(&item->is));
    else if (value == VALUE_INDICES)
        emit_store_vector(&hot, place, x86_index_register(&item->is));
    else if (value == VALUE_OUTCOME)
        emit_whether_taken(item, place);
    else
        emit_store(&hot, WIDTH_64, place, value == VALUE_RSI_AFTER ? RSI : RDI);
}

static void emit_values(struct builder *builder, size_t index, uint32_t chosen)
{
    for (uint32_t values = builder->values[index] & chosen; values; values &= values - 1)
        emit_value(&builder->piece, &builder->plan->items[index], __builtin_ctz(values));
}

void instrument_before(struct builder *builder, size_t index)
{
    struct open_piece *piece = &builder->piece;
    enum x86_kind kind = builder->plan->items[index].kind;
    if (!piece->probes)
        return;
    emit_values(builder, index, ~AFTER_VALUES);
    if (piece->probes & PROBE_COUNTS && index == piece->count_before)
        emit_count(piece, true);
    if (kind != X86_PLAIN)
        emit_close(piece);
    piece->calls = kind == X86_CALL || kind == X86_INDIRECT_CALL;
}

void instrument_after(struct builder *builder, size_t index)
{
    const struct open_piece *piece = &builder->piece;
    if (!piece->probes || index + 1 != piece->end)
        return;
    emit_values(builder, index, AFTER_VALUES);
    if (builder->plan->items[index].kind == X86_PLAIN)
        emit_close(piece);
    piece->placed->end = distance_into(piece->placed);
}

bool instrument_wants_target(const struct builder *builder)
{
    return builder->piece.probes & PROBE_OUTCOMES;
}

void instrument_target(void)
{
    emit_store(&hot, WIDTH_64, at_absolute(&second_spill_slot), RAX);
    emit_load(&hot, WIDTH_64, RAX, at_cursor_slot());
    emit_store(&hot, WIDTH_64, at_register(RAX, -WORD), RCX);
    emit_load(&hot, WIDTH_64, RAX, at_absolute(&second_spill_slot));
}
