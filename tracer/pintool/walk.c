#include "pintool/walk.h"

#include "pintool/calls.h"
#include "pintool/passages.h"
#include "pintool/repeats.h"
#include "pintool/serve.h"

enum { RUNS_BEFORE_COMPILING = 4 };

uint64_t walk_boundary;

static uint8_t run_counts[MAX_PIECES];
static uint64_t stretch_end; /* its position, if no other thread ran; or 0 if unknown */

void walk_renumber(void)
{
    passages_forget();
    code_restart(program);
    memset(run_counts, 0, sizeof run_counts);
}

static _Noreturn void refuse_stream(void)
{
    refuse("the replay's probes have noted something that makes no sense\n"
           "this is a bug in pinball, or the pinball is hostile");
}

/*
 * Under Pin a block that is entered runs to its end, and tools count on that. So the block that a
 * signal, a region's end or the death of a thread cuts off is shown only as far as it gets.
 */
static uint64_t room_at(uint64_t position)
{
    return lesser(stretch_end > position ? stretch_end : UINT64_MAX,
                  walk_boundary > position ? walk_boundary : UINT64_MAX) -
           position;
}

static void settle(uint64_t pc)
{
    now.note = NULL;
    here()->call = NULL;
    serve_catch_up(pc);
    uint64_t room = room_at(now.position), margin = 2 * (uint64_t)MAX_INSTRUCTIONS;
    now.careful_from = room > margin ? now.position + room - margin : 0;
}

static struct ins *enter(struct evidence rest, bool is_first)
{
    struct ins *ins = now.thread->ahead;
    uint64_t pc = rest.members->pc, room = room_at(now.position + here()->index);
    if (ins && is_first && !traces_agree(ins, rest)) {
        if (ins->pc == pc)
            traces_outdate(ins);
        if (ins->pc == pc && !ins->block_size)
            return traces_make_remainder(ins, rest)->items;
        ins = NULL;
    }
    if (!ins)
        ins = traces_find(pc, rest)->items;
    return ins->block_size > room ? traces_make_short(pc, rest, room)->items : ins;
}

static void make_calls(const struct ins *ins)
{
    for (const struct call *call = ins->calls; call; call = call->next)
        calls_make(call);
}

/* Each iteration after the first is a trace of its own. */
static void repeat(const struct ins *ins, bool is_unfinished)
{
    uint64_t count = repeats_count();
    now.iterations = count + is_unfinished;
    now.stride = repeats_stride();
    make_calls(ins);
    if (count > 1)
        ins = traces_find(ins->pc, (struct evidence){moment_member(), 1})->items;
    for (now.iteration = 1; now.iteration < count && ins->calls; now.iteration++)
        make_calls(ins);
    now.iteration = now.iterations = 0;
}

static bool is_taken(const struct ins *ins)
{
    return ins_is_conditional(ins) && moment_value(VALUE_OUTCOME) & 1;
}

static bool can_compile(const struct ins *from, struct ins *const *path, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (path[i]->trace->is_dead || path[i]->is_repeated || path[i]->kind == X86_SYSCALL)
            return false;
    return !from || from == path[0];
}

/* How far a run got. */
struct reach {
    size_t retired;
    bool is_midway; /* the instruction after those is a repeated one, and has done some work */
};

static void run_carefully(size_t number, const uint64_t *note, struct reach reach)
{
    const struct piece *piece = &program->pieces.items[here()->piece];
    const struct member *members = piece_members(program, piece);
    struct ins *path[MAX_PIECE_MEMBERS];
    settle(members->pc);
    now.note = note;
    const struct ins *from = now.thread->ahead;
    for (size_t i = 0; i < reach.retired + reach.is_midway; i++) {
        here()->index = i;
        if (i == reach.retired && !repeats_count())
            break;
        if (i == reach.retired)
            now.side = SIDE_FAULTING;
        struct ins *ins = path[i] = enter((struct evidence){members + i, piece->members - i}, !i);
        if (ins->is_repeated)
            repeat(ins, i == reach.retired);
        else
            make_calls(ins);
        now.thread->ahead = ins_successor(ins, is_taken(ins));
        if (ins->kind == X86_SYSCALL) {
            now.thread->syscall = ins;
            now.careful_from = 0;
        }
    }
    now.side = SIDE_BEFORE;
    if (reach.retired == piece->members && run_counts[number] >= RUNS_BEFORE_COMPILING &&
        can_compile(from, path, reach.retired))
        passages_add(number, from, path);
    run_counts[number] += run_counts[number] < RUNS_BEFORE_COMPILING;
    now.position += reach.retired;
}

static struct reach reach_of(const struct piece *piece, union note header, const uint64_t *next)
{
    union note follower = {.word = next + 2 <= now.stream_end ? *next : 0};
    if (follower.kind != NOTE_CUT || follower.piece != header.piece)
        return (struct reach){piece->members, false};
    struct reach reach = {0};
    while (reach.retired < piece->members &&
           piece_members(program, piece)[reach.retired].pc != next[1])
        reach.retired++;
    if (reach.retired < piece->members && follower.detail & CUT_MIDWAY)
        reach.is_midway = piece_members(program, piece)[reach.retired].values & AFTER_VALUES;
    return reach;
}

static void read_run(const uint64_t *note, union note header)
{
    if (code_resolve(program, header.piece, &here()->piece) != OUTCOME_DONE)
        refuse_stream();
    const struct piece *piece = &program->pieces.items[here()->piece];
    if (piece->words != header.words || !(piece->probes & PROBE_OUTCOMES))
        refuse_stream();
    struct reach reach = reach_of(piece, header, note + header.words);
    if (reach.retired || reach.is_midway)
        run_carefully(header.piece, note, reach);
}

static void read_definition(const uint64_t *note, union note header)
{
    uint64_t copy[MAX_NOTE_WORDS];
    memcpy(copy, note, header.words * sizeof *note);
    copy[0] = header.word;
    if (code_define(program, copy) != OUTCOME_DONE)
        refuse_stream();
}

static void read_position(const uint64_t *note, union note header)
{
    now.position = note[header.words - 1];
    if (!stretch_end)
        stretch_end = now.position + now.thread->remaining;
}

static void read_state(const uint64_t *note, union note header)
{
    if (header.words != 1 + sizeof *now.state_before / sizeof *note)
        refuse_stream();
    if (header.detail == MARK_BEFORE)
        now.state_before = (const struct state_note *)(note + 1);
}

static void (*const readers[])(const uint64_t *, union note) = {
    [NOTE_RUN] = read_run,           [NOTE_DEFINE] = read_definition,
    [NOTE_POSITION] = read_position, [NOTE_CUT] = NULL, /* the run before it has looked */
    [NOTE_STATE] = read_state,
};

/* Any note before it is whole, and no run of those can get as far as `careful_from`. */
static const uint64_t *limit_of_passages(const uint64_t *note)
{
    size_t words = now.stream_end - note;
    if (now.position >= now.careful_from || words <= MAX_NOTE_WORDS)
        return note;
    return note +
           lesser(words - MAX_NOTE_WORDS, (now.careful_from - now.position) / MAX_PIECE_MEMBERS);
}

void walk_stream(const uint64_t *words, size_t count)
{
    now.stream_end = words + count;
    now.state_before = NULL;
    now.careful_from = stretch_end = 0;
    for (const uint64_t *note = words; note < now.stream_end;) {
        note = passages_run(note, limit_of_passages(note));
        union note header = {.word = *(const volatile uint64_t *)note};
        now.note = NULL;
        if (!header.words || header.words > now.stream_end - note ||
            header.kind >= COUNT_OF(readers))
            refuse_stream();
        if (readers[header.kind])
            readers[header.kind](note, header);
        note += header.words;
    }
    now.note = NULL;
    here()->call = NULL;
    if (stretch_end)
        now.thread->remaining = stretch_end - lesser(now.position, stretch_end);
    traces_bury();
}

const struct ins *walk_look_ahead(uint64_t pc)
{
    settle(pc);
    const struct ins *ahead = now.thread->ahead;
    if (ahead && ahead->pc == pc)
        return ahead;
    const struct trace *trace = traces_find(pc, (struct evidence){0});
    return trace ? trace->items : NULL;
}
