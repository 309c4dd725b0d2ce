/* The edges that the libraries' functions make, as they are entered and as they are left. */
#include "models/races/state.h"

#include <errno.h>

static struct sync *object_of(const struct step *step)
{
    unsigned object = step->operation->rule.object;
    if (object < ARGUMENTS)
        return sync_at(step->races, step->operation->arguments[object], 1, false);
    uint64_t scope = object >= OPERAND_TEAM ? step->thread->team : 0;
    return sync_named(step->races, TOPIC_RULE, scope << 8 | object);
}

static void release_named(const struct step *step, enum topic topic, uint64_t key)
{
    thread_release(step->races, step->thread, sync_named(step->races, topic, key)->clocks);
}

static void acquire_named(const struct step *step, enum topic topic, uint64_t key)
{
    thread_acquire(step->thread, sync_named(step->races, topic, key)->clocks);
}

static void lock(const struct step *step)
{
    thread_acquire(step->thread, object_of(step)->clocks);
}

static void unlock(const struct step *step)
{
    thread_release(step->races, step->thread, object_of(step)->clocks);
}

static void exchange(const struct step *step)
{
    lock(step);
    unlock(step);
}

static void write_lock(const struct step *step)
{
    struct sync *sync = object_of(step);
    thread_acquire(step->thread, &sync->clocks[0]);
    thread_acquire(step->thread, &sync->clocks[1]);
    sync->is_write_locked = true;
}

static void shared_unlock(const struct step *step)
{
    struct sync *sync = object_of(step);
    thread_release(step->races, step->thread, &sync->clocks[!sync->is_write_locked]);
    sync->is_write_locked = false;
}

static void reset(const struct step *step)
{
    struct sync *sync = object_of(step);
    sync_deinit(sync);
    *sync = (struct sync){0};
}

static void arrive_at(const struct step *step, struct sync *barrier)
{
    step->operation->saved = barrier->is_odd_round;
    thread_release(step->races, step->thread, &barrier->clocks[barrier->is_odd_round]);
}

/* The first to leave ends the round, so that what it does next stays unknown to the slower ones. */
static void depart_from(const struct step *step, struct sync *barrier)
{
    barrier->is_odd_round = !step->operation->saved;
    thread_acquire(step->thread, &barrier->clocks[step->operation->saved]);
}

/* A barrier may be destroyed while the last threads leave, so its state lies outside its memory. */
static struct sync *barrier_of(const struct step *step)
{
    return sync_named(step->races, TOPIC_BARRIER, step->operation->arguments[0]);
}

static void arrive(const struct step *step)
{
    arrive_at(step, barrier_of(step));
}

static void depart(const struct step *step)
{
    depart_from(step, barrier_of(step));
}

/* By the time that a join returns, a new thread can have the same handle. */
static void find_joined(const struct step *step)
{
    step->operation->saved = NOT_FOUND;
    for (size_t i = 0; i < step->races->threads.count; i++)
        if (step->races->threads.items[i]->handle == step->operation->arguments[0])
            step->operation->saved = i;
}

static void join(const struct step *step)
{
    if (step->operation->saved == NOT_FOUND)
        return;
    struct thread *joined = step->races->threads.items[step->operation->saved];
    if (joined != step->thread)
        thread_release(step->races, joined, &step->thread->clock);
}

static void take_outer_argument(const struct step *step)
{
    step->operation->arguments[0] = innermost_operation(step->thread)->arguments[0];
}

static void begin_once(const struct step *step)
{
    take_outer_argument(step);
    lock(step);
}

/* A team is known by the function that it runs and the data that it shares. */
static uint64_t team_of(uint64_t function, uint64_t data)
{
    return (uint64_t)hash_of(function) << 24 ^ data;
}

static void fork_team(const struct step *step)
{
    const uint64_t *arguments = step->operation->arguments;
    step->operation->saved = step->thread->team;
    release_named(step, TOPIC_TEAM_START, team_of(arguments[0], arguments[1]));
}

static void await_tasks(const struct step *step)
{
    acquire_named(step, TOPIC_TASK_END, step->thread->team);
}

static void join_team(const struct step *step)
{
    acquire_named(step, TOPIC_TEAM_END, step->thread->team);
    await_tasks(step);
    step->thread->team = step->operation->saved;
}

/* The thread stays in the team afterwards, for it may still run the team's tasks. */
static void begin_share(const struct step *step)
{
    step->thread->team = team_of(step->operation->function, step->operation->arguments[0]);
    acquire_named(step, TOPIC_TEAM_START, step->thread->team);
}

static void end_share(const struct step *step)
{
    release_named(step, TOPIC_TEAM_END, step->thread->team);
}

static void arrive_in_team(const struct step *step)
{
    arrive_at(step, sync_named(step->races, TOPIC_TEAM_BARRIER, step->thread->team));
}

static void depart_in_team(const struct step *step)
{
    depart_from(step, sync_named(step->races, TOPIC_TEAM_BARRIER, step->thread->team));
    await_tasks(step);
}

static void spawn_task(const struct step *step)
{
    release_named(step, TOPIC_TASK_START, step->operation->arguments[0]);
}

static bool may_depend(const struct step *step)
{
    return !sync_find(step->races, TOPIC_INDEPENDENT, step->operation->function);
}

static void begin_task(const struct step *step)
{
    acquire_named(step, TOPIC_TASK_START, step->operation->function);
    if (may_depend(step))
        acquire_named(step, TOPIC_DEPENDENT_END, step->thread->team);
}

static void end_task(const struct step *step)
{
    release_named(step, TOPIC_TASK_END, step->thread->team);
    if (may_depend(step))
        release_named(step, TOPIC_DEPENDENT_END, step->thread->team);
}

static const struct behaviour {
    void (*begin)(const struct step *), (*end)(const struct step *);
    bool ends_by_unwinding; /* as when the thread is cancelled, or an initialiser throws */
} behaviours[ACTION_COUNT] = {
    [ACTION_LOCK] = {.end = lock},
    [ACTION_UNLOCK] = {.begin = unlock},
    [ACTION_WRITE_LOCK] = {.end = write_lock},
    [ACTION_SHARED_UNLOCK] = {.begin = shared_unlock},
    [ACTION_WAIT] = {unlock, lock, true},
    [ACTION_EXCHANGE] = {.end = exchange},
    [ACTION_BARRIER] = {.begin = arrive, .end = depart},
    [ACTION_ONCE] = {.end = lock},
    [ACTION_GUARD] = {.begin = lock, .end = lock},
    [ACTION_RESET] = {.begin = reset},
    [ACTION_JOIN] = {.begin = find_joined, .end = join},
    [ACTION_ALLOCATE] = {.end = effect_allocate},
    [ACTION_REALLOCATE] = {.begin = effect_free, .end = effect_allocate},
    [ACTION_FREE] = {.begin = effect_free},
    [ACTION_MEMORY] = {.begin = effect_before, .end = effect_after},
    [ACTION_PARALLEL] = {.begin = fork_team, .end = join_team},
    [ACTION_TEAM_BARRIER] = {.begin = arrive_in_team, .end = depart_in_team},
    [ACTION_TASK] = {.begin = spawn_task},
    [ACTION_TASK_LOOP] = {.begin = spawn_task, .end = await_tasks},
    [ACTION_TASK_WAIT] = {.end = await_tasks},
    [ACTION_ONCE_BODY] = {begin_once, unlock, true},
    [ACTION_PARALLEL_BODY] = {.begin = begin_share, .end = end_share},
    [ACTION_TASK_BODY] = {.begin = begin_task, .end = end_task},
    [ACTION_TASK_COPY] = {.begin = take_outer_argument, .end = spawn_task},
};

void operation_begin(struct races *races, struct thread *thread, struct operation *operation)
{
    const struct behaviour *behaviour = &behaviours[operation->rule.action];
    if (behaviour->begin)
        behaviour->begin(&(struct step){races, thread, operation, 0});
}

static bool has_succeeded(enum success success, int32_t result)
{
    if (success == SUCCESS_ZERO)
        return result == 0 || result == EOWNERDEAD;
    return success == SUCCESS_ALWAYS || result != 0;
}

void operation_end(struct races *races, struct thread *thread, struct operation *operation,
                   const uint64_t *result)
{
    const struct behaviour *behaviour = &behaviours[operation->rule.action];
    if (behaviour->end &&
        (result ? has_succeeded(operation->rule.success, *result) : behaviour->ends_by_unwinding))
        behaviour->end(&(struct step){races, thread, operation, result ? *result : 0});
}

const struct rule *rule_for_callback(struct races *races, const struct thread *thread,
                                     uint64_t function, uint64_t argument)
{
    static const struct rule once = {.action = ACTION_ONCE_BODY},
                             share = {.action = ACTION_PARALLEL_BODY},
                             task = {.action = ACTION_TASK_BODY},
                             copy = {.action = ACTION_TASK_COPY};
    const struct operation *outer = innermost_operation(thread);
    enum action action = outer ? outer->rule.action : ACTION_NONE;
    if (action == ACTION_ONCE)
        return &once;
    if ((action == ACTION_TASK || action == ACTION_TASK_LOOP) && function == outer->arguments[2])
        return &copy;
    if (sync_find(races, TOPIC_TEAM_START, team_of(function, argument)))
        return &share;
    return sync_find(races, TOPIC_TASK_START, function) ? &task : NULL;
}
