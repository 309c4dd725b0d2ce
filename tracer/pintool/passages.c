#include "pintool/passages.h"

#include <sys/mman.h>

#include "pintool/calls.h"
#include "pintool/inlining.h"

enum { CODE_BYTES = 256 << 20, HEADER_SIZE_BITS = 8 };

/* The other registers of a passage. */
#define POSITION R12
#define LIMIT R13
#define AHEAD R14  /* as in `struct thread`, but stale between traces */
#define NUMBER R15 /* of the piece that follows */

/* By whether the thread is inside a trace, and by the sandbox's numbers for pieces. */
static const void *entries[2][MAX_PIECES];
static const void *exits[2];

/* Those that there are, chained by number. */
struct passage {
    const struct ins *from;
    uint32_t number, older;
};
static VECTOR(struct passage) passages;
static uint32_t newest[MAX_PIECES]; /* counted from 1 */

static struct progress {
    const uint64_t *note, *limit;
    uint64_t position;
    struct ins *ahead;
    const void *code;
} progress;

static void (*enter)(void);
static uint8_t *area, *first_passage;
static struct emitter out;
static uint32_t site_count = 1;

void passages_forget(void)
{
    vector_each (passage, passages) {
        newest[passage->number] = 0;
        for (size_t inside = 0; inside < COUNT_OF(exits); inside++)
            entries[inside][passage->number] = exits[inside];
    }
    passages.count = 0;
    site_count = 1;
    out.at = first_passage;
}

/* All of this library's data is within reach of `now`. */
static struct x86_address at_variable(const void *place)
{
    return at_register(MOMENT, (int32_t)((intptr_t)place - (intptr_t)&now));
}

static void emit_gates(void)
{
    /* The last keeps the stack aligned. */
    static const enum x86_register saved[] = {NOTE, MOMENT, POSITION, LIMIT, AHEAD, NUMBER, RAX};
    enter = (void (*)(void))(uintptr_t)out.at;
    for (size_t i = 0; i < COUNT_OF(saved); i++)
        emit_push(&out, saved[i]);
    emit_constant(&out, MOMENT, (uintptr_t)&now);
    emit_load(&out, WIDTH_64, NOTE, at_variable((void *)&progress.note));
    emit_load(&out, WIDTH_64, LIMIT, at_variable((void *)&progress.limit));
    emit_load(&out, WIDTH_64, POSITION, at_variable(&progress.position));
    emit_load(&out, WIDTH_64, AHEAD, at_variable((void *)&progress.ahead));
    emit_jump_through(&out, at_variable((void *)&progress.code));

    exits[false] = out.at;
    emit_constant(&out, AHEAD, 0);
    exits[true] = out.at;
    emit_store(&out, WIDTH_64, at_variable((void *)&progress.note), NOTE);
    emit_store(&out, WIDTH_64, at_variable(&progress.position), POSITION);
    emit_store(&out, WIDTH_64, at_variable((void *)&progress.ahead), AHEAD);
    for (size_t i = COUNT_OF(saved); i--;)
        emit_pop(&out, saved[i]);
    emit_return(&out);
}

/* Where executable memory is denied, all calls are made the slow way. */
static bool has_area(void)
{
    if (area)
        return area != MAP_FAILED;
    /* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): passages are added as others run */
    out.at = area = mmap(NULL, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (area == MAP_FAILED)
        return false;
    madvise(area, CODE_BYTES, MADV_HUGEPAGE);
    emit_gates();
    first_passage = out.at;
    for (size_t inside = 0; inside < COUNT_OF(exits); inside++)
        for (size_t number = 0; number < MAX_PIECES; number++)
            entries[inside][number] = exits[inside];
    return true;
}

/* Leaves unless the note is whole, and another run follows it: this one may have been cut. */
static void emit_checks(const struct piece *piece, const void *exit)
{
    emit_compare_registers(&out, NOTE, LIMIT);
    emit_jump_if(&out, IF_NOT_BELOW, exit);
    emit_load(&out, WIDTH_32, NUMBER, at_register(NOTE, piece->words * (int32_t)sizeof(uint64_t)));
    emit_shift_right(&out, NUMBER, HEADER_SIZE_BITS);
    emit_compare_register(&out, NUMBER, MAX_PIECES); /* any other kind makes it too large */
    emit_jump_if(&out, IF_NOT_BELOW, exit);
}

static void emit_calls(const struct piece *piece, struct ins *const *path)
{
    uint32_t first_site = site_count;
    for (uint32_t i = 0; i < piece->members; i++) {
        for (const struct call *call = path[i]->calls; call; call = call->next) {
            if (site_count == first_site) {
                emit_store(&out, WIDTH_64, IN_MOMENT(note), NOTE);
                emit_store(&out, WIDTH_64, IN_MOMENT(position), POSITION);
            }
            sites[site_count] = (struct call_site){here()->piece, i, call};
            emit_analysis_call(&out, call, &piece_members(program, piece)[i], site_count++);
        }
    }
}

static void emit_onward(const struct ins *ahead)
{
    struct x86_address entry = at_variable((void *)entries[ahead != NULL]);
    entry.index = NUMBER;
    entry.scale = 3;
    if (ahead)
        emit_constant(&out, AHEAD, (uintptr_t)ahead);
    emit_jump_through(&out, entry);
}

static void emit_ending(const struct piece *piece, struct ins *last)
{
    bool forks = ins_is_conditional(last);
    if (forks)
        emit_compare_constant(
            &out, at_noted(&piece_members(program, piece)[piece->members - 1], VALUE_OUTCOME), 1,
            0);
    emit_lea(&out, WIDTH_64, NOTE, at_register(NOTE, piece->words * (int32_t)sizeof(uint64_t)));
    emit_lea(&out, WIDTH_64, POSITION, at_register(POSITION, piece->retired));
    uint8_t *taken = forks ? emit_jump_if(&out, IF_NOT_EQUAL, out.at) : NULL;
    emit_onward(ins_successor(last, false));
    if (taken) {
        patch_branch(taken, out.at);
        emit_onward(ins_successor(last, true));
    }
}

static bool has_room(const struct piece *piece, struct ins *const *path)
{
    size_t count = 1;
    for (size_t i = 0; i < piece->members; i++)
        for (const struct call *call = path[i]->calls; call; call = call->next)
            count++;
    return site_count + count < MAX_SITES && out.at + count * MOST_CALL_BYTES < area + CODE_BYTES;
}

static bool exists(size_t number, const struct ins *from)
{
    for (uint32_t at = newest[number]; at; at = passages.items[at - 1].older)
        if (passages.items[at - 1].from == from)
            return true;
    return false;
}

void passages_add(size_t number, const struct ins *from, struct ins *const *path)
{
    const struct piece *piece = &program->pieces.items[here()->piece];
    if (exists(number, from) || !has_area())
        return;
    if (!has_room(piece, path)) {
        passages_forget();
        return;
    }
    const void **entry = &entries[from != NULL][number], *older = *entry;
    *entry = out.at;
    if (from) {
        emit_constant(&out, RAX, (uintptr_t)from);
        emit_compare_registers(&out, AHEAD, RAX);
        emit_jump_if(&out, IF_NOT_EQUAL, older);
    }
    emit_checks(piece, exits[from != NULL]);
    emit_calls(piece, path);
    emit_ending(piece, path[piece->members - 1]);
    vector_push(passages, (struct passage){from, number, newest[number]});
    newest[number] = passages.count;
}

const uint64_t *passages_run(const uint64_t *note, const uint64_t *limit)
{
    size_t number = *(const volatile uint32_t *)note >> HEADER_SIZE_BITS;
    if (note >= limit || number >= MAX_PIECES || !newest[number])
        return note;
    struct ins *ahead = now.thread->ahead;
    progress = (struct progress){note, limit, now.position, ahead, entries[ahead != NULL][number]};
    enter();
    now.site = 0;
    now.position = progress.position;
    now.thread->ahead = progress.ahead;
    return progress.note;
}
