#include "pintool/buffers.h"

#include "pintool/callbacks.h"
#include "pintool/moment.h"

static struct kind {
    size_t record_size, size;
    pinball_word full, value;
} kinds[MAX_BUFFERS];
static size_t kind_count;

/* Ids count from 1, for 0 is the invalid one. */
static const struct kind *kind_of(pinball_word id)
{
    if (!id || id > kind_count)
        refuse("%lu is no BUFFER_ID\nuse what PIN_DefineTraceBuffer has returned", id);
    return &kinds[id - 1];
}

pinball_word pinball_PIN_DefineTraceBuffer(pinball_word record_size, pinball_word pages,
                                           pinball_word full, pinball_word value)
{
    if (kind_count == MAX_BUFFERS || !record_size || record_size > pages * PAGE_BYTES || !full)
        return 0;
    kinds[kind_count++] = (struct kind){record_size, pages * PAGE_BYTES, full, value};
    return kind_count;
}

pinball_word pinball_PIN_AllocateBuffer(pinball_word id)
{
    return (uintptr_t)allocate(kind_of(id)->size);
}

void pinball_PIN_DeallocateBuffer(pinball_word id, pinball_word buffer)
{
    kind_of(id);
    free((void *)buffer);
}

size_t buffers_record_size(pinball_word id)
{
    return kind_of(id)->record_size;
}

uint8_t *buffers_next(pinball_word id)
{
    struct buffer *buffer = &now.thread->buffers[id - 1];
    if (!buffer->start)
        buffer->start = buffer->next = (uint8_t *)pinball_PIN_AllocateBuffer(id);
    return buffer->next;
}

pinball_word pinball_PIN_GetBufferPointer(pinball_word context, pinball_word id)
{
    (void)context;
    kind_of(id);
    return now.thread ? (uintptr_t)buffers_next(id) : 0;
}

static void hand_over(pinball_word id, pinball_word context)
{
    const struct kind *kind = kind_of(id);
    struct buffer *buffer = &now.thread->buffers[id - 1];
    size_t records = (buffers_next(id) - buffer->start) / kind->record_size;
    pinball_word arguments[MAX_ARGUMENTS] = {
        id, now.thread_number, context, (uintptr_t)buffer->start, records, kind->value,
    };
    buffer->start = buffer->next =
        (uint8_t *)call_function(kind->full, arguments, REGISTER_ARGUMENTS);
}

void buffers_advance(pinball_word id)
{
    const struct kind *kind = &kinds[id - 1];
    struct buffer *buffer = &now.thread->buffers[id - 1];
    buffer->next += kind->record_size;
    if (buffer->next + kind->record_size > buffer->start + kind->size)
        hand_over(id, present_context());
}

/* What the tool returns then may be one of its own pool, so it is not freed. */
void buffers_flush(pinball_word context)
{
    for (pinball_word id = 1; id <= kind_count; id++) {
        buffers_next(id);
        hand_over(id, context);
    }
}
