/* The race detector, on any calls and accesses: a sandbox can make up both. */
#include "models/races/races.h"
#include "models/calls.h"

#include "input.h"

enum { THREADS = 4, FIRST_FUNCTION = 0x2000, LONGEST_RANGE = 1 << 14, MOST_ROUNDS = 10000 };

/* run.py writes these, from the engine's table. */
static const struct rule rules[] = {
#include "rules.inc"
};

struct script {
    struct races *races;
    struct input in;
    uint32_t threads[THREADS], thread;
    uint64_t position;
};

static void feed(struct script *script, struct access_rows accesses, struct call_rows calls)
{
    struct races *races = script->races;
    for (unsigned rounds = 0, is_done = false; !is_done; rounds++) {
        EXPECT(rounds < MOST_ROUNDS);
        size_t known = races_finding_count(races);
        is_done = races_feed(races, script->threads[script->thread], &accesses, &calls);
        for (; known < races_finding_count(races); known++) {
            struct finding *finding = races_finding(races, known);
            finding->verdict = take_byte(&script->in) % 2 ? VERDICT_ATOMIC : VERDICT_RACE;
            uint64_t pc;
            for (uint32_t stack = finding->earlier.stack; stack;)
                stack = races_unwind(races, stack, &pc);
        }
    }
}

static void make_access(struct script *script)
{
    uint8_t choice = take_byte(&script->in), is_write = choice & 1, is_atomic = choice >> 1 & 1;
    uint64_t pc = take_value(&script->in), address = take_value(&script->in);
    uint32_t size = take_value(&script->in) % LONGEST_RANGE;
    feed(script,
         (struct access_rows){1, 0, &script->position, &pc, &address, &size, &is_write, &is_atomic},
         (struct call_rows){0});
}

/* It takes the detector a page of memory for each page of a range, so sizes are small or absurd. */
static uint64_t take_argument(struct input *in)
{
    uint64_t value = take_value(in);
    return value >> 56 ? value | 1ULL << 40 : value % (1 << 13);
}

static void make_call(struct script *script)
{
    uint8_t choice = take_byte(&script->in), is_return = choice & 1, kind = choice / 2 % 5;
    uint64_t pc = take_value(&script->in), values[1 + ARGUMENTS];
    uint64_t function = choice < 128 ? FIRST_FUNCTION + take_byte(&script->in) : choice;
    struct call_rows rows = {.count = 1,
                             .position = {(const uint8_t *)&script->position, 0},
                             .pc = {(const uint8_t *)&pc, 0},
                             .function = {(const uint8_t *)&function, 0},
                             .is_return = {&is_return, 0},
                             .kind = {&kind, 0},
                             .result = {(const uint8_t *)&values[ARGUMENTS], 0}};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = (i == ARGUMENTS) == is_return ? take_argument(&script->in) : 0;
    for (size_t i = 0; i < ARGUMENTS; i++)
        rows.arguments[i].data = (const uint8_t *)&values[i];
    feed(script, (struct access_rows){0}, rows);
}

static void switch_threads(struct script *script)
{
    uint32_t creator = script->threads[script->thread];
    script->thread = take_byte(&script->in) % THREADS;
    uint32_t *thread = &script->threads[script->thread];
    if (*thread != NOT_FOUND && *thread != creator && take_byte(&script->in) % 4 == 1) {
        races_end_thread(script->races, *thread);
        *thread = NOT_FOUND;
    }
    if (*thread == NOT_FOUND)
        *thread = races_start_thread(script->races, creator);
}

static void use_kernel(struct script *script)
{
    uint32_t thread = script->threads[script->thread];
    uint8_t choice = take_byte(&script->in) % 7;
    uint64_t one = take_value(&script->in), other = take_value(&script->in);
    if (choice < 2)
        races_futex(script->races, thread, one, other, choice);
    else if (choice == 2)
        races_forget(script->races, one, other);
    else if (choice == 3)
        races_allocated(script->races, thread, one, other);
    else if (choice == 4)
        races_name_thread(script->races, thread, one);
    else
        (choice == 5 ? races_send : races_receive)(script->races, thread, one);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const actions[])(struct script *) = {make_access, make_call, switch_threads,
                                                       use_kernel};
    static const uint64_t zone_starts[] = {0, 0x1080, FIRST_FUNCTION, 0x8000};
    static const uint8_t zones[] = {ZONE_PROGRAM, ZONE_LANGUAGE, ZONE_SYSTEM, ZONE_PROGRAM};
    uint64_t functions[COUNT_OF(rules)];
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        functions[i] = FIRST_FUNCTION + i;
    struct script script = {races_create(), {data, data + size}, {0}, 0, 0};
    races_set_code(script.races, &(struct code_map){zone_starts, zones, COUNT_OF(zones), functions,
                                                    rules, COUNT_OF(rules)});
    for (size_t i = 0; i < THREADS; i++)
        script.threads[i] = i ? NOT_FOUND : races_start_thread(script.races, NOT_FOUND);
    while (script.in.at < script.in.end) {
        script.position++;
        actions[take_byte(&script.in) % COUNT_OF(actions)](&script);
    }
    races_destroy(script.races);
    return 0;
}
