/* Asks the engine what only its libraries know, and remembers the answers. */
#include "pintool/questions.h"

#include "pintool/images.h"
#include "pintool/memo.h"
#include "pintool/moment.h"

pinball_word pinball_question(const char *name)
{
    return channel_ask((struct message){ASK_NAME, .size = strlen(name)}, name).first;
}

struct answer {
    pinball_word number;
    char text[];
};

static const struct answer *ask(struct message question, const void *text)
{
    static struct memo answers;
    static byte_vector key;
    require_main_thread();
    const uint64_t head[] = {images_generation, question.first, question.second, question.third};
    vector_reserve(key, sizeof head + question.size);
    memcpy(key.items, head, sizeof head);
    if (question.size)
        memcpy(key.items + sizeof head, text, question.size);
    uint64_t *slot = memo_at(&answers, key.items, sizeof head + question.size);
    if (!*slot) {
        pinball_word number = channel_ask(question, text).first;
        struct answer *answer = allocate(sizeof *answer + payload.count + 1);
        answer->number = number;
        memcpy(answer->text, payload.items, payload.count);
        *slot = (uintptr_t)answer;
    }
    return (const struct answer *)*slot;
}

pinball_word pinball_ask(pinball_word question, pinball_word first, pinball_word second,
                         const void *text, pinball_word text_size)
{
    return ask((struct message){ASK_ANSWER, 0, 0, first, second, question, text_size}, text)
        ->number;
}

const char *pinball_ask_text(pinball_word question, pinball_word first, pinball_word second,
                             const void *text, pinball_word text_size)
{
    return ask((struct message){ASK_ANSWER, 0, 0, first, second, question, text_size}, text)->text;
}

/* Facts are fetched for a whole trace, and for all questions that the tool has had so far. */

struct column {
    pinball_word question;
    VECTOR(uint32_t) offsets; /* by encoding, into `words`; 0 while unknown */
};

static VECTOR(struct column) columns;
static VECTOR(uint64_t) words; /* each fact is its length, and then its numbers */
static VECTOR(struct wanted_fact) wanted;

static void want(pinball_word question, const struct ins *ins)
{
    struct wanted_fact fact = {question, ins->length, {0}};
    memcpy(fact.bytes, ins->bytes, sizeof fact.bytes);
    vector_push(wanted, fact);
}

static const uint64_t *ask_wanted(void)
{
    size_t size = wanted.count * sizeof *wanted.items;
    channel_ask((struct message){ASK_FACTS, .size = size}, wanted.items);
    return (const uint64_t *)payload.items;
}

static uint32_t encoding_of(const uint8_t *bytes, size_t length)
{
    static struct memo encodings;
    uint64_t *slot = memo_at(&encodings, bytes, length);
    if (!*slot)
        *slot = encodings.entries.count;
    return *slot;
}

static uint32_t *offset_of(pinball_word question, uint32_t encoding)
{
    size_t at = 0;
    while (at < columns.count && columns.items[at].question != question)
        at++;
    if (at == columns.count)
        vector_push(columns, (struct column){.question = question});
    struct column *column = &columns.items[at];
    while (column->offsets.count <= encoding)
        vector_push(column->offsets, 0);
    return &column->offsets.items[encoding];
}

static void fetch_facts(struct trace *trace)
{
    enum { PENDING = UINT32_MAX };
    wanted.count = 0;
    for (struct ins *ins = trace->items; ins <= trace_last(trace); ins++) {
        ins->encoding = encoding_of(ins->bytes, ins->length);
        for (size_t i = 0; i < columns.count; i++) {
            uint32_t *offset = offset_of(columns.items[i].question, ins->encoding);
            if (!*offset) {
                *offset = PENDING;
                want(columns.items[i].question, ins);
            }
        }
    }
    const uint64_t *answer = ask_wanted();
    if (!words.count)
        vector_push(words, 0);
    vector_each (fact, wanted) {
        *offset_of(fact->question, encoding_of(fact->bytes, fact->length)) = words.count;
        for (size_t left = 1 + *answer; left; left--)
            vector_push(words, *answer++);
    }
}

static const uint64_t *fact_of(pinball_word question, pinball_word handle)
{
    struct ins *ins = ins_of(handle, "an INS function");
    if (ins->encoding == NOT_FOUND)
        ins->encoding = encoding_of(ins->bytes, ins->length);
    if (!*offset_of(question, ins->encoding))
        fetch_facts(ins->trace);
    return &words.items[*offset_of(question, ins->encoding)];
}

pinball_word pinball_fact(pinball_word question, pinball_word ins, pinball_word index)
{
    const uint64_t *fact = fact_of(question, ins);
    return index < fact[0] ? fact[1 + index] : 0;
}

pinball_word pinball_fact_length(pinball_word question, pinball_word ins)
{
    return fact_of(question, ins)[0];
}

const uint8_t *pinball_ins_bytes(pinball_word ins)
{
    return ins_of(ins, "an INS function")->bytes;
}

static uint32_t find_form(const uint8_t *bytes, size_t length)
{
    struct x86_instruction is;
    x86_decode(bytes, length, &is);
    return forms_find(program->forms, bytes, &is);
}

static void fetch_forms(const struct trace *trace)
{
    wanted.count = 0;
    for (const struct ins *ins = trace->items; ins <= trace_last(trace); ins++)
        if (ins->may_access && find_form(ins->bytes, ins->length) == NOT_FOUND)
            want(QUESTION_OF_FORMS, ins);
    const uint64_t *answer = ask_wanted();
    vector_each (fact, wanted) {
        size_t count = *answer * sizeof *answer / sizeof(struct access_form);
        if (find_form(fact->bytes, fact->length) == NOT_FOUND)
            forms_add(program->forms, (const struct access_form *)(answer + 1), count);
        answer += 1 + *answer;
    }
}

const struct access_form *questions_forms(struct ins *ins, size_t *count)
{
    if (ins->may_access && ins->form == NOT_FOUND) {
        if (find_form(ins->bytes, ins->length) == NOT_FOUND)
            fetch_forms(ins->trace);
        ins->form = find_form(ins->bytes, ins->length);
    }
    return accesses_of(program, &(struct member){.form = ins->form}, count);
}
