#include "pintool/images.h"

#include "pintool/callbacks.h"
#include "pintool/calls.h"
#include "pintool/memo.h"
#include "pintool/moment.h"

enum { LARGEST_ROUTINE = 16 << 20 };

size_t images_generation;

struct page {
    size_t size;
    uint8_t bytes[PAGE_BYTES];
};

struct range {
    uint64_t routine, end;
};

static VECTOR(pinball_word) loaded;
static struct memo pages, routines;
static VECTOR(uint64_t) range_starts; /* sorted */
static VECTOR(struct range) ranges;

static struct page *page_at(uint64_t address)
{
    uint64_t *slot = memo_at_word(&pages, page_down(address));
    if (!*slot) {
        struct page *page = allocate(sizeof *page);
        channel_ask(
            (struct message){ASK_CODE, .first = page_down(address), .second = sizeof page->bytes},
            NULL);
        page->size = lesser(payload.count, sizeof page->bytes);
        memcpy(page->bytes, payload.items, page->size);
        *slot = (uintptr_t)page;
    }
    return (struct page *)*slot;
}

size_t images_code(uint8_t *to, uint64_t address, size_t size)
{
    size_t done = 0;
    while (done < size) {
        const struct page *page = page_at(address + done);
        size_t offset = (address + done) % PAGE_BYTES;
        if (offset >= page->size)
            break;
        size_t count = lesser(size - done, page->size - offset);
        memcpy(to + done, page->bytes + offset, count);
        done += count;
    }
    return done;
}

void images_distrust(uint64_t address)
{
    page_at(address)->size = 0;
}

static void note_change(void)
{
    images_generation++;
    range_starts.count = ranges.count = 0;
    vector_each (entry, pages.entries)
        free((void *)entry->value);
    memo_clear(&pages);
}

static void call_back_for_routines(pinball_word image)
{
    channel_ask((struct message){ASK_ROUTINES, .first = image}, NULL);
    size_t count = payload.count / sizeof(pinball_word);
    pinball_word *handles = memcpy(allocate(payload.count), payload.items, payload.count);
    for (size_t i = 0; i < count; i++)
        CALL_BACK(PINBALL_ON_RTN, handles[i]);
    free(handles);
}

void images_load(pinball_word image)
{
    note_change();
    vector_push(loaded, image);
    calls_begin_image();
    CALL_BACK(PINBALL_ON_IMG, image);
    if (callbacks_exist(PINBALL_ON_RTN))
        call_back_for_routines(image);
    calls_end_instrumenting();
}

void images_unload(pinball_word image, uint64_t start, uint64_t end)
{
    vector_drop(loaded, image);
    CALL_BACK(PINBALL_ON_IMG_UNLOAD, image);
    traces_forget(start, end);
    calls_forget_standing(start, end);
    note_change();
}

void images_unload_all(void)
{
    while (loaded.count) {
        pinball_word image = loaded.items[0];
        vector_remove(loaded, 0, 1);
        CALL_BACK(PINBALL_ON_IMG_UNLOAD, image);
    }
}

pinball_word pinball_RTN_FindByAddress(pinball_word address)
{
    require_main_thread();
    size_t after = count_up_to(address, range_starts.items, range_starts.count);
    if (after && address < ranges.items[after - 1].end)
        return ranges.items[after - 1].routine;
    struct message answer = channel_ask((struct message){ASK_ROUTINE_AT, .first = address}, NULL);
    after = count_up_to(answer.second, range_starts.items, range_starts.count);
    vector_insert(range_starts, after, answer.second);
    vector_insert(ranges, after, (struct range){answer.first, answer.third});
    return answer.first;
}

static struct message extent_of(pinball_word routine)
{
    if (!routine)
        refuse("an invalid RTN has been opened or instrumented\ntest it with RTN_Valid first");
    return channel_ask((struct message){ASK_ROUTINE_EXTENT, .first = routine}, NULL);
}

struct trace *routine_instructions(pinball_word routine)
{
    struct trace *known = (struct trace *)memo_get(&routines, routine);
    if (known)
        return known;
    struct message extent = extent_of(routine);
    size_t size = lesser(extent.second - extent.first, LARGEST_ROUTINE);
    uint8_t *bytes = allocate(size);
    size_t found = images_code(bytes, extent.first, size);
    struct trace *trace = trace_decode(extent.first, bytes, found, SIZE_MAX, true);
    free(bytes);
    *memo_at_word(&routines, routine) = (uintptr_t)trace;
    return trace;
}

struct ins *routine_entry(pinball_word routine)
{
    static struct trace *stand_in;
    static const uint8_t nop[] = {0x90};
    struct trace *trace = routine_instructions(routine);
    if (trace)
        return trace->items;
    trace_free(stand_in);
    stand_in = trace_decode(extent_of(routine).first, nop, sizeof nop, 1, true);
    return stand_in->items;
}

pinball_word pinball_RTN_Open(pinball_word routine)
{
    if (!routine)
        extent_of(routine);
    return 0;
}

/* Its calls have been copied, and a large program's instructions take much room. */
pinball_word pinball_RTN_Close(pinball_word routine)
{
    uint64_t *slot = memo_at_word(&routines, routine);
    trace_free((struct trace *)*slot);
    *slot = 0;
    return 0;
}

pinball_word pinball_RTN_InsHead(pinball_word routine)
{
    struct trace *trace = routine_instructions(routine);
    return trace ? (uintptr_t)trace->items : 0;
}

pinball_word pinball_RTN_InsTail(pinball_word routine)
{
    struct trace *trace = routine_instructions(routine);
    return trace ? (uintptr_t)trace_last(trace) : 0;
}

pinball_word pinball_RTN_NumIns(pinball_word routine)
{
    struct trace *trace = routine_instructions(routine);
    return trace ? trace->count : 0;
}
