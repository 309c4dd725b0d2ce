#include "recorder/chaos.h"

#include "recorder/random.h"
#include "recorder/stalemate.h"
#include "recorder/syscalls/numbers.h"

enum {
    MILLISECOND = 1000000,
    CALM_SLICE = 2 << 20,
    /* Preemptions cost time, so they are rationed: some at once, and more as the run goes on. */
    FIRST_CREDIT = 3000,
    CREDIT_PER_TASK = 300,
    CREDIT_PER_CALM_SLICE = 30,
    AIM_REACH = 20000,
    YOUNG_CALLS = 12,
    CALLS_PER_SLICE = 32,
    LONGEST_NAP = 200000,
};

enum manner {
    STALL, /* a change point: the thread waits, lowest of all, while the others do all they can */
    ALTERNATE, /* another thread goes on at once, and is disturbed in its turn */
    STUTTER,   /* a short wait; an interpreter's lock changes hands only after some milliseconds */
};

/* Where turns end, and what then happens to the thread. */
struct style {
    unsigned weight; /* they add up to 100 */
    enum manner manner;
    enum aim_kind aim;
    uint64_t longest_slice; /* 0 for calm ones */
    unsigned call_percent;  /* of system calls */
    unsigned start_percent; /* of new threads: it waits, or else its creator does */
};

static const struct style styles[] = {
    {42, STALL, AIM_OWN, 0, 0, 0},
    {7, STALL, AIM_ATOMIC, 0, 0, 0},
    {2, STALL, AIM_DATA, 0, 0, 0},
    {10, STALL, AIM_NONE, 0, 25, 0},
    {11, STALL, AIM_NONE, 0, 0, 70},
    {3, STALL, AIM_NONE, 1 << 20, 2, 10},
    {8, ALTERNATE, AIM_OWN, 0, 0, 0},
    {3, ALTERNATE, AIM_ATOMIC, 0, 0, 0},
    {2, ALTERNATE, AIM_NONE, 0, 40, 0},
    {2, ALTERNATE, AIM_DATA, 0, 10, 0},
    {2, ALTERNATE, AIM_NONE, 1 << 10, 10, 0},
    {8, STUTTER, AIM_NONE, 1 << 16, 0, 0},
};

static struct style style;
static unsigned target_spacing; /* the mean number of targets in a turn */
static unsigned patience;       /* calm slices that a thread has before its priority is lowered */
static bool spares_loners;      /* though a signal can find a thread between any two instructions */
static unsigned latest_percent; /* see `release_one` */
static uint64_t longest_hold;
static bool spares_creators; /* threads meet only if their creator gets to make them all */

bool chaos_is_on;

static int64_t credit = FIRST_CREDIT, lowest_priority;
static uint64_t started, held_time, held_until;

#define PICK(...)                                                                                  \
    ((const uint64_t[]){__VA_ARGS__}[random_below(COUNT_OF(((const uint64_t[]){__VA_ARGS__})))])

void chaos_set_up(void)
{
    chaos_is_on = true;
    started = nanoseconds_now();
    const struct style *chosen = styles;
    for (uint64_t left = random_below(100); left >= chosen->weight; chosen++)
        left -= chosen->weight;
    style = *chosen;
    target_spacing = PICK(1, 2, 2, 2, 3, 3, 3, 4, 8, 30);
    spares_loners = random_chance(80);
    spares_creators = random_chance(30);
    latest_percent = PICK(0, 50, 80, 100);
    target_spacing *= style.aim == AIM_DATA ? PICK(4, 30, 200) : 1;
    patience = PICK(1, 8, 64, 64);
    longest_hold =
        MILLISECOND *
        (style.manner == STUTTER ? 14 : PICK(4, 4, 15, 15, 50, 50, 50, 150, 150, 400, 1500));
}

/* A task with no company and no timer has nothing to race with. */
static bool can_race(const struct task *task)
{
    return tasks.count > 1 || stalemate_has_timer(task->process);
}

static bool may_disturb(const struct task *task)
{
    if (spares_creators && task->chaos.has_ever_created && style.manner != STUTTER)
        return false;
    return can_race(task) && credit > 0;
}

/* Holds may take one of the longest, half a second, and then a quarter of the time. */
static void hold(struct task *task)
{
    uint64_t now = nanoseconds_now();
    uint64_t allowed = longest_hold + 500ULL * MILLISECOND +
                       (now - started - lesser(held_time, now - started)) / 4;
    uint64_t until = now + longest_hold / 2 + random_below(longest_hold / 2);
    uint64_t added = until - lesser(greater(now, held_until), until);
    task->chaos.priority = --lowest_priority;
    if (held_time + added > allowed)
        return;
    held_time += added;
    task->chaos.held_until = until;
    held_until = greater(held_until, until);
}

static void shuffle(struct task *task)
{
    task->chaos.priority = (int64_t)random_below(1 << 20);
}

/* Most often the last to stall goes on first, and so gets all the way while the first still waits.
 */
static struct task *release_one(const task_vector *held)
{
    struct task *chosen = held->items[random_below(held->count)];
    bool takes_latest = random_chance(latest_percent);
    vector_each (each, *held)
        if (takes_latest && (*each)->chaos.priority < chosen->chaos.priority)
            chosen = *each;
    chosen->chaos.held_until = 0;
    return chosen;
}

struct task *chaos_choose(const task_vector *candidates)
{
    uint64_t now = nanoseconds_now(), nap = LONGEST_NAP;
    struct task *best = NULL;
    vector_each (each, *candidates) {
        struct task *task = *each;
        if (task->chaos.held_until > now)
            nap = lesser(nap, task->chaos.held_until - now);
        else if (!best || task->chaos.priority > best->chaos.priority)
            best = task;
    }
    if (!best && candidates->count > 1 && style.manner == STALL)
        return release_one(candidates);
    if (!best)
        nanosleep(&(struct timespec){.tv_nsec = (long)nap}, NULL);
    return best;
}

/* Whether others can tell how far it has got only by its system calls. */
static bool shares_no_memory(const struct task *task)
{
    vector_each (other, tasks)
        if (*other != task && space_of(*other) == space_of(task))
            return false;
    vector_each (mapping, space_of(task)->mappings)
        if (mapping->access & ACCESS_SHARED && mapping->access & ACCESS_WRITE)
            return false;
    return true;
}

void chaos_begin_turn(struct task *task)
{
    const struct space *space = space_of(task);
    task->chaos.minds_only_calls = spares_loners && style.aim && shares_no_memory(task);
    bool disturbs = may_disturb(task) && !task->chaos.minds_only_calls;
    task->chaos.is_calm = !disturbs || !style.longest_slice;
    task->slice = task->chaos.is_calm ? CALM_SLICE / 2 + random_below(CALM_SLICE)
                                      : random_scale(style.longest_slice);
    task->aim = (struct aim){space->own_code.start, space->own_code.end, style.aim,
                             random_chance(style.aim == AIM_ATOMIC ? 60 : 10), .reach = AIM_REACH};
    if (disturbs && style.aim)
        for (task->aim.targets = 1; random_below(target_spacing);)
            task->aim.targets++;
}

static void disturb(struct task *task)
{
    credit--;
    if (style.manner != ALTERNATE) {
        hold(task);
        return;
    }
    vector_each (each, tasks)
        shuffle(*each);
    task->chaos.priority = --lowest_priority;
}

void chaos_turn_ended(struct task *task, enum stop stop)
{
    if (!chaos_is_on)
        return;
    if (stop == STOP_PROBE || (stop == STOP_COUNT && !task->chaos.is_calm)) {
        disturb(task);
        return;
    }
    credit += credit < FIRST_CREDIT ? CREDIT_PER_CALM_SLICE : 0;
    /* A thread that spins must not starve the one that it waits for. */
    if (stop == STOP_PAUSE || ++task->chaos.calm_slices % patience == 0)
        task->chaos.priority = --lowest_priority;
}

void chaos_task_created(struct task *creator, struct task *task)
{
    if (!chaos_is_on)
        return;
    credit += CREDIT_PER_TASK;
    shuffle(task);
    creator->chaos.priority =
        spares_creators || random_chance(60) ? 1 << 20 : (int64_t)random_below(1 << 20);
    creator->chaos.has_created = true;
    task->chaos.young_calls = YOUNG_CALLS;
    creator->chaos.young_calls = YOUNG_CALLS / 2;
    if (random_chance(style.start_percent / 2))
        hold(task);
}

/* No other thread or process can tell when these happen. */
static bool is_private(uint64_t number)
{
    static const uint16_t numbers[] = {
        __NR_mmap,
        __NR_mprotect,
        __NR_brk,
        __NR_madvise,
        __NR_arch_prctl,
        __NR_prlimit64,
        __NR_rseq,
        __NR_getrandom,
        __NR_set_robust_list,
        __NR_set_tid_address,
        __NR_rt_sigaction,
        __NR_rt_sigprocmask,
        __NR_fcntl,
        __NR_exit,
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i] == number)
            return true;
    return false;
}

/* The calls just after a task is made matter most; those of a new program are its start-up. */
static bool disturbs_call(struct task *task, uint64_t number)
{
    unsigned percent =
        task->chaos.minds_only_calls ? 100 / (2 + target_spacing) : style.call_percent;
    if (is_private(number) || !may_disturb(task) || !random_chance(percent))
        return false;
    return task->chaos.young_calls || random_chance(4);
}

bool chaos_comes_before_call(struct task *task)
{
    uint64_t number = task->registers.of[RAX];
    bool is_put_off = chaos_is_on && !task->chaos.call_is_put_off && disturbs_call(task, number);
    task->chaos.call_is_put_off = is_put_off;
    task->chaos.has_called = chaos_is_on && !is_put_off;
    if (is_put_off)
        disturb(task);
    return is_put_off;
}

bool chaos_comes_after_call(struct task *task)
{
    uint64_t number = task->call.number;
    bool has_created = task->chaos.has_created;
    if (!task->chaos.has_called)
        return false;
    task->chaos.has_called = task->chaos.has_created = false;
    task->chaos.has_ever_created |= has_created;
    if (number == __NR_execve)
        task->chaos.young_calls = task->chaos.has_ever_created = 0;
    else if (task->chaos.young_calls && !is_private(number))
        task->chaos.young_calls--;

    /* A thread that polls has a new turn after each call, and so never uses up a slice. */
    if (number == __NR_sched_yield || ++task->chaos.calls % (CALLS_PER_SLICE * patience) == 0)
        task->chaos.priority = --lowest_priority;
    else if (has_created && random_chance(style.start_percent))
        hold(task);
    else if (disturbs_call(task, number) && random_chance(30))
        disturb(task);
    /* Whatever the call has woken may have a higher priority. */
    return can_race(task);
}
