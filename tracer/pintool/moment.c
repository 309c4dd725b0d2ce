#include "pintool/moment.h"

#include "pintool/calls.h"
#include "pintool/marks.h"
#include "pintool/operands.h"
#include "pintool/repeats.h"

struct moment now = {.side = SIDE_STILL};
struct call_site sites[MAX_SITES];
struct code *program;

uint64_t moment_pc(void)
{
    return now.note ? moment_member()->pc : 0;
}

static enum side present_side(void)
{
    if (!now.note || !here()->call || now.side == SIDE_FAULTING)
        return now.side;
    /* Between two iterations, the state is worked out from that before the first. */
    bool is_done = now.iteration + 1 >= now.iterations;
    return here()->call->point != IPOINT_BEFORE && is_done ? SIDE_AFTER : SIDE_BEFORE;
}

struct message moment_question(enum question kind)
{
    return (struct message){.kind = kind,
                            .tid = now.thread ? now.thread->tid : 0,
                            .position = now.position + (now.note ? here()->index : 0),
                            .third = present_side()};
}

/* The iterations that have run, and that the state at `present_side` does not show. */
static uint64_t unseen_iterations(void)
{
    if (!now.note || !here()->call || !now.iterations || present_side() == SIDE_AFTER)
        return 0;
    return now.iteration + (here()->call->point != IPOINT_BEFORE);
}

static const struct state_note *state_after(void)
{
    const uint64_t *next = now.note + program->pieces.items[here()->piece].words;
    if (next + 1 + sizeof(struct state_note) / sizeof *next > now.stream_end)
        return NULL;
    union note header = {.word = *next};
    bool is_there = header.kind == NOTE_STATE && header.detail == MARK_AFTER;
    return is_there ? (const struct state_note *)(next + 1) : NULL;
}

static const struct state_note *noted_state(void)
{
    if (!now.note)
        return NULL;
    const struct state_note *state =
        present_side() == SIDE_AFTER ? state_after() : now.state_before;
    return state && state->position == now.position + here()->index ? state : NULL;
}

static bool is_same_moment(const struct message *one, const struct message *other)
{
    return one->position == other->position && one->third == other->third &&
           one->third != SIDE_STILL && one->kind == other->kind && one->first == other->first;
}

static const struct registers *asked_registers(void)
{
    static struct message latest;
    static struct registers registers;
    struct message question = moment_question(ASK_REGISTERS);
    if (!is_same_moment(&question, &latest)) {
        latest = question;
        channel_ask(question, NULL);
        memcpy(&registers, payload.items, sizeof registers);
        if (now.note && here()->call && here()->call->needs_state)
            marks_mend(here()->call->ins, here()->call->point);
    }
    return &registers;
}

static uint64_t plain_register(unsigned index)
{
    if (present_side() == SIDE_STILL)
        return now.still.of[index];
    const struct state_note *state = noted_state();
    return (state ? &state->registers : asked_registers())->of[index];
}

uint64_t moment_register(unsigned index)
{
    uint64_t value = plain_register(index), unseen = unseen_iterations();
    return unseen ? repeats_register(index, value, unseen) : value;
}

static bool read_excerpt(void *to, uint64_t address, size_t size)
{
    const struct state_note *state = noted_state();
    for (size_t i = 0; state && i < COUNT_OF(state->excerpts); i++) {
        const struct excerpt *excerpt = &state->excerpts[i];
        uint64_t offset = address - excerpt->address, length = excerpt->size;
        if (length <= EXCERPT_BYTES && offset < length && size <= length - offset) {
            memcpy(to, excerpt->bytes + offset, size);
            return true;
        }
    }
    return false;
}

/* Null if it cannot be read. Tools read strings a byte at a time, so the page is kept. */
static const uint8_t *asked_page(uint64_t address)
{
    static struct message latest;
    static uint8_t page[PAGE_BYTES];
    static bool is_readable;
    struct message question = moment_question(ASK_MEMORY);
    question.first = address;
    question.second = sizeof page;
    if (!is_same_moment(&question, &latest)) {
        latest = question;
        channel_ask(question, NULL);
        is_readable = payload.count == sizeof page;
        memcpy(page, payload.items, is_readable ? sizeof page : 0);
    }
    return is_readable ? page : NULL;
}

static size_t plain_read(uint8_t *to, uint64_t address, size_t size)
{
    if (read_excerpt(to, address, size))
        return size;
    size_t done = 0;
    while (done < size) {
        const uint8_t *page = asked_page(page_down(address + done));
        if (!page)
            break;
        size_t offset = (address + done) % PAGE_BYTES;
        size_t count = lesser(size - done, PAGE_BYTES - offset);
        memcpy(to + done, page + offset, count);
        done += count;
    }
    return done;
}

size_t moment_read(void *to, uint64_t address, size_t size)
{
    size_t done = plain_read(to, address, size);
    uint64_t unseen = unseen_iterations();
    for (size_t i = 0; unseen && i < done; i++) {
        struct origin origin = repeats_origin(address + i, unseen);
        if (origin.kind == ORIGIN_RAX)
            ((uint8_t *)to)[i] = plain_register(RAX) >> 8 * origin.place;
        else if (origin.place != address + i)
            plain_read((uint8_t *)to + i, origin.place, 1);
    }
    return done;
}

uint64_t moment_read_word(uint64_t address)
{
    uint64_t word = 0;
    moment_read(&word, address, sizeof word);
    return word;
}

pinball_word pinball_PIN_SafeCopy(void *to, pinball_word from, pinball_word size)
{
    require_main_thread();
    /* A routine that reads what its instruction accesses will do so everywhere. */
    if (now.note && here()->call && size && !noted_state() && operands_hold(from, size))
        calls_need_state(here()->call);
    return moment_read(to, from, size);
}
