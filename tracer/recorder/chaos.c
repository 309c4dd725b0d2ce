#include "recorder/chaos.h"

#include "recorder/random.h"
#include "recorder/stalemate.h"

enum {
    MILLISECOND = 1000000,
    CALM_SLICE = 4 << 20,
    /* Preemptions cost time, so they are rationed: some at once, and more as the run goes on. */
    FIRST_CREDIT = 4000,
    CREDIT_PER_TASK = 400,
    CREDIT_PER_CALM_SLICE = 60,
    STEPS_PER_CREDIT = 500,
    AIM_REACH = 8000,
    LONGEST_NAP = 200000,
};

static struct {
    /* With priorities the highest runs, and only a few preemptions change them (the PCT idea). */
    bool has_priorities;
    unsigned burst;         /* preemptions in a row, before a calm slice */
    uint64_t longest_slice; /* in a burst */
    enum aim_kind aim;
    unsigned furthest_target;
    unsigned call_percent, hold_percent; /* of calls that end a turn, and of those ends that hold */
    uint64_t longest_hold;
} strategy;

bool chaos_is_on;

static int64_t credit = FIRST_CREDIT, lowest_priority;
static unsigned burst_left;
static uint64_t started, held_time, held_until;

#define PICK(...)                                                                                  \
    ((const uint64_t[]){__VA_ARGS__}[random_below(COUNT_OF(((const uint64_t[]){__VA_ARGS__})))])

void chaos_set_up(void)
{
    chaos_is_on = true;
    started = nanoseconds_now();
    strategy.has_priorities = random_chance(40);
    strategy.burst = strategy.has_priorities ? 1 + random_below(4) : PICK(16, 256, 4096, 4096);
    strategy.aim = PICK(AIM_NONE, AIM_NONE, AIM_ATOMIC, AIM_ATOMIC, AIM_OWN_DATA, AIM_OWN_DATA,
                        AIM_OWN_DATA, AIM_DATA);
    strategy.furthest_target = PICK(3, 7, 15, 15, 63, 255);
    strategy.longest_slice =
        strategy.aim ? PICK(0, 0, 0, 1 << 16) : PICK(1 << 6, 1 << 10, 1 << 14, 1 << 17, 1 << 20);
    strategy.call_percent = PICK(0, 3, 15, 50);
    strategy.hold_percent = PICK(0, 5, 25, 60);
    strategy.longest_hold = MILLISECOND * PICK(1, 10, 10, 10, 40, 40, 150, 150, 400, 1500);
}

/* A task with no company and no timer has nothing to race with. */
static bool can_race(void)
{
    return tasks.count > 1 || stalemate_has_timers;
}

/* Holds may take some of the longest, and then a quarter of the time. */
static void hold(struct task *task)
{
    uint64_t now = nanoseconds_now();
    uint64_t allowed = strategy.longest_hold * 3 / 2 + 300ULL * MILLISECOND + (now - started) / 4;
    uint64_t length = strategy.longest_hold / 2 + random_below(strategy.longest_hold / 2);
    uint64_t added = now + length - lesser(greater(now, held_until), now + length);
    if (held_time + added > allowed)
        return;
    held_time += added;
    task->chaos.held_until = now + length;
    held_until = greater(held_until, now + length);
}

static bool is_better(const struct task *task, const struct task *best, size_t rivals)
{
    if (!best)
        return true;
    return strategy.has_priorities ? task->chaos.priority > best->chaos.priority
                                   : !random_below(rivals + 1);
}

struct task *chaos_choose(const task_vector *candidates)
{
    uint64_t now = nanoseconds_now(), nap = LONGEST_NAP;
    struct task *best = NULL;
    size_t rivals = 0;
    vector_each (each, *candidates) {
        struct task *task = *each;
        if (task->chaos.held_until > now)
            nap = lesser(nap, task->chaos.held_until - now);
        else if (is_better(task, best, rivals++))
            best = task;
    }
    if (!best)
        nanosleep(&(struct timespec){.tv_nsec = (long)nap}, NULL);
    return best;
}

void chaos_begin_turn(struct task *task)
{
    const struct space *space = space_of(task);
    task->chaos.is_calm = !can_race() || !burst_left || credit <= 0;
    task->aim = (struct aim){0};
    if (task->chaos.is_calm) {
        task->slice = CALM_SLICE / 16 * random_scale(16);
        return;
    }
    task->slice = strategy.longest_slice ? random_scale(strategy.longest_slice) : 0;
    if (strategy.aim)
        task->aim = (struct aim){.kind = strategy.aim,
                                 .after = random_chance(50),
                                 .targets = random_scale(strategy.furthest_target),
                                 .reach = AIM_REACH,
                                 .own_start = space->own_code.start,
                                 .own_end = space->own_code.end};
}

void chaos_preempted(struct task *task)
{
    /* Even a calm slice lowers the priority, or a thread that spins would starve the rest. */
    task->chaos.priority = --lowest_priority;
    if (task->chaos.is_calm) {
        credit = (int64_t)lesser(greater(credit + CREDIT_PER_CALM_SLICE, 0), FIRST_CREDIT);
        burst_left = strategy.burst;
    } else {
        credit -= 1 + (task->aim.kind ? (AIM_REACH - task->aim.reach) / STEPS_PER_CREDIT : 0);
        burst_left -= burst_left > 0;
    }
    /* Fine slices would use up the time for holds at once. */
    bool is_fine = !strategy.has_priorities && strategy.longest_slice < 1 << 14;
    if (can_race() && random_chance(strategy.hold_percent) && (!is_fine || random_chance(15)))
        hold(task);
}

void chaos_task_created(struct task *creator, struct task *task)
{
    if (!chaos_is_on)
        return;
    credit += CREDIT_PER_TASK;
    burst_left = strategy.burst;
    /* Before or after its creator, and anywhere among those that have not been lowered. */
    task->chaos.priority = random_chance(25) ? --lowest_priority : (int64_t)random_below(1 << 20);
    creator->chaos.has_created = true;
    if (strategy.hold_percent && random_chance(20))
        hold(task);
}

bool chaos_comes_before_call(struct task *task)
{
    if (!chaos_is_on)
        return false;
    bool was_put_off = task->chaos.call_is_put_off;
    bool yields = task->registers.of[RAX] == __NR_sched_yield;
    task->chaos.call_is_put_off = !was_put_off && can_race() &&
                                  (yields || (credit > 0 && random_chance(strategy.call_percent)));
    task->chaos.has_called = !task->chaos.call_is_put_off;
    if (task->chaos.call_is_put_off)
        task->chaos.is_calm = false;
    return task->chaos.call_is_put_off;
}

bool chaos_comes_after_call(struct task *task)
{
    bool has_called = task->chaos.has_called, has_created = task->chaos.has_created;
    task->chaos.has_called = task->chaos.has_created = false;
    if (!has_called || !can_race())
        return false;
    if (has_created && strategy.hold_percent && random_chance(30))
        hold(task);
    if (credit > 0 && random_chance(strategy.call_percent)) {
        task->chaos.is_calm = false;
        chaos_preempted(task);
        return true;
    }
    /* The call may have made or woken a thread of higher priority. */
    return has_created || strategy.has_priorities;
}
