/* The life of a detector and of its threads, and the edges that the kernel makes. */
#include "models/races/state.h"

/* Beyond this many, a new thread takes the number of one that ended unjoined, to keep clocks short.
 */
enum { PLENTY_OF_THREADS = 1024, MAX_THREADS = 1 << 16, FUTEX_BYTES = 4 };

struct races *races_create(void)
{
    struct races *races = allocate(sizeof *races);
    site_of(races, 0, 0);
    stack_with(races, 0, 0);
    return races;
}

static void clear_thread(struct thread *thread)
{
    free(thread->clock.items);
    free(thread->frames.items);
    free(thread->operations.items);
    *thread = (struct thread){.number = thread->number};
}

void races_destroy(struct races *races)
{
    for (size_t i = 0; i < races->threads.count; i++) {
        clear_thread(races->threads.items[i]);
        free(races->threads.items[i]);
    }
    vector_each (named, races->syncs)
        sync_deinit(&named->sync);
    shadow_deinit(&races->shadow);
    free((void *)races->threads.items);
    free(races->sites.items);
    free(races->stacks.items);
    free(races->syncs.items);
    free(races->findings.items);
    index_deinit(&races->site_index);
    index_deinit(&races->stack_index);
    index_deinit(&races->sync_index);
    index_deinit(&races->finding_index);
    free(races);
}

static bool comes_after(const struct thread *thread, const struct thread *other)
{
    return other->has_ended && clock_get(&thread->clock, other->number) >= other->after;
}

/* A thread that comes wholly after another can go on under its number, and no race is lost. */
static struct thread *vacant_thread(struct races *races, const struct thread *creator)
{
    struct thread *oldest = NULL;
    for (size_t i = 0; creator && i < races->threads.count; i++) {
        struct thread *thread = races->threads.items[i];
        if (comes_after(creator, thread))
            return thread;
        if (thread->has_ended && (!oldest || thread->after < oldest->after))
            oldest = thread;
    }
    if (oldest && races->threads.count >= races->live_threads + PLENTY_OF_THREADS)
        return oldest;
    if (races->threads.count == MAX_THREADS)
        return oldest;
    struct thread *thread = allocate(sizeof *thread);
    thread->number = races->threads.count;
    vector_push(races->threads, thread);
    return thread;
}

uint32_t races_start_thread(struct races *races, uint32_t creator)
{
    struct thread *parent = creator == NOT_FOUND ? NULL : races->threads.items[creator];
    struct thread *thread = vacant_thread(races, parent);
    if (!thread)
        return NOT_FOUND;
    clear_thread(thread);
    thread->since = thread->after = races->now + 1;
    vector_push(thread->frames, (struct frame){0});
    if (parent)
        thread_release(races, parent, &thread->clock);
    races->live_threads++;
    return thread->number;
}

void races_name_thread(struct races *races, uint32_t thread, uint64_t handle)
{
    for (size_t i = 0; i < races->threads.count; i++)
        if (races->threads.items[i]->handle == handle)
            races->threads.items[i]->handle = 0;
    races->threads.items[thread]->handle = handle;
}

void races_end_thread(struct races *races, uint32_t thread)
{
    races->threads.items[thread]->has_ended = true;
    races->live_threads--;
}

bool races_is_alone(const struct races *races)
{
    if (races->live_threads != 1)
        return false;
    struct thread *const *threads = races->threads.items;
    size_t survivor = 0;
    while (threads[survivor]->has_ended)
        survivor++;
    for (size_t i = 0; i < races->threads.count; i++)
        if (i != survivor && !comes_after(threads[survivor], threads[i]))
            return false;
    return true;
}

void thread_release(const struct races *races, struct thread *thread, vector_clock *clock)
{
    thread->since = races->now + 1;
    clock_join(clock, &thread->clock);
    clock_raise(clock, thread->number, thread->since);
}

struct sync *sync_find(struct races *races, enum topic topic, uint64_t key)
{
    index_each (item, &races->sync_index, hash_of(key) + topic) {
        struct named_sync *named = &races->syncs.items[item];
        if (named->topic == topic && named->key == key)
            return &named->sync;
    }
    return NULL;
}

struct sync *sync_named(struct races *races, enum topic topic, uint64_t key)
{
    struct sync *sync = sync_find(races, topic, key);
    if (sync)
        return sync;
    vector_push(races->syncs, (struct named_sync){.topic = topic, .key = key});
    index_add(&races->sync_index, hash_of(key) + topic);
    return &races->syncs.items[races->syncs.count - 1].sync;
}

void races_send(struct races *races, uint32_t thread, uint64_t channel)
{
    struct sync *sync = sync_named(races, TOPIC_CHANNEL, channel);
    thread_release(races, races->threads.items[thread], sync->clocks);
}

void races_receive(struct races *races, uint32_t thread, uint64_t channel)
{
    thread_acquire(races->threads.items[thread], sync_named(races, TOPIC_CHANNEL, channel)->clocks);
}

void races_futex(struct races *races, uint32_t number, uint64_t pc, uint64_t address, bool wakes)
{
    struct thread *thread = races->threads.items[number];
    const struct operation *operation = innermost_operation(thread);
    bool is_wrapped = operation && operation->rule.action == ACTION_SYSCALL;
    if (innermost_frame(thread)->is_muted ||
        (place_at(races, pc).zone == ZONE_SYSTEM && !is_wrapped))
        return;
    struct sync *sync = sync_at(races, address, FUTEX_BYTES, true);
    if (wakes)
        thread_release(races, thread, sync->clocks);
    else
        thread_acquire(thread, sync->clocks);
}

void races_forget(struct races *races, uint64_t start, uint64_t size)
{
    if (start < ADDRESS_LIMIT && size < ADDRESS_LIMIT)
        shadow_forget(&races->shadow, start, size);
}

void races_note_independent(struct races *races, uint64_t function)
{
    sync_named(races, TOPIC_INDEPENDENT, function);
}
