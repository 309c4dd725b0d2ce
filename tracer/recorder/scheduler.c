#include "recorder/scheduler.h"

#include "recorder/chaos.h"
#include "recorder/chores.h"
#include "recorder/death.h"
#include "recorder/exec.h"
#include "recorder/groups.h"
#include "recorder/job.h"
#include "recorder/log.h"
#include "recorder/random.h"
#include "recorder/run.h"
#include "recorder/signals.h"
#include "recorder/syscalls/table.h"
#include "recorder/tracee.h"
#include "recorder/wait.h"

enum {
    DEFAULT_SLICE = 4 << 20, /* about a millisecond, so that a switch costs a few percent */
    LONE_SLICE = 1 << 26,
    CALLS_PER_SLICE = 64,
    NANOSECONDS_BETWEEN_TIMES = 2000000,
};

static uint64_t chosen_slice;
static bool is_timed;

/* The one served last. Of the tasks that do not run, only it can have unlogged instructions. */
static struct task *current;

/* A task that needs all others to stand still, or 0. Meanwhile none is resumed. */
static pid_t waiter;

void scheduler_configure(uint64_t slice, bool logs_time)
{
    is_timed = logs_time;
    chosen_slice = slice;
}

static bool is_serial(void)
{
    return chaos_is_on || chosen_slice || tasks.count == 1;
}

static bool has_rivals(const struct task *task)
{
    return is_serial() ? tasks.count > 1 : !groups_is_alone(task);
}

static uint64_t mean_slice(const struct task *task)
{
    if (chosen_slice)
        return chosen_slice;
    return has_rivals(task) || is_timed ? DEFAULT_SLICE : LONE_SLICE;
}

static bool can_go_on(const struct task *task)
{
    if (task->phase >= PHASE_DOOMED)
        return false;
    if (task->has_status)
        return !task_reports_its_end(task);
    if (task->phase == PHASE_ENTRY)
        return call_can_begin(task);
    return task->phase == PHASE_READY && !task->stopped_by_job_control;
}

bool scheduler_has_other_work(const struct task *task)
{
    vector_each (other, tasks)
        if (*other != task && can_go_on(*other))
            return true;
    return false;
}

static void on_trap(struct task *task)
{
    if (task->phase == PHASE_INTERRUPTED) {
        call_on_restart(task);
        return;
    }
    run_on_trap(task);
    uint64_t mean = mean_slice(task);
    task->slice = lesser(task->slice, 2 * mean);
    task->slice -= lesser(task->slice, mean / CALLS_PER_SLICE);
}

static void (*const reactions[REPORT_COUNT])(struct task *) = {
    [REPORT_SIGNAL] = signals_on_signal,  [REPORT_TRAP] = on_trap,
    [REPORT_SYSCALL_EXIT] = call_on_exit, [REPORT_CLONE] = clone_on_report,
    [REPORT_EXEC] = exec_adopt,           [REPORT_JOB_CONTROL] = signals_on_job_control,
};

static bool is_halting(void)
{
    return waiter || job_wants_stillness();
}

static void hurry_all(void)
{
    vector_each (task, tasks)
        if ((*task)->phase == PHASE_RUNNING)
            run_hurry(*task);
}

static bool needs_stillness(const struct task *task)
{
    if (!task->has_status)
        return task->phase == PHASE_ENTRY && call_reaches_others(task);
    return report_of(task->status) == REPORT_SYSCALL_EXIT && call_reaches_others(task);
}

static bool must_wait_for_others(const struct task *task)
{
    if (!groups_any_running(task) || !needs_stillness(task))
        return false;
    if (!waiter) {
        waiter = task->tid;
        hurry_all();
    }
    return true;
}

static void resume(struct task *task)
{
    chores_before_run(task);
    run_resume(task, has_rivals(task));
    if (is_halting())
        run_hurry(task);
    if (is_serial())
        wait_for(task);
}

/* A task that is running goes on with the turn that it has. */
static void give_turn(struct task *task)
{
    static uint64_t turns;
    if (chaos_is_on) {
        chaos_begin_turn(task);
    } else if (task->phase != PHASE_RUNNING) {
        uint64_t mean = mean_slice(task);
        task->slice = mean / 2 + 1 + random_below(mean);
        task->last_turn = ++turns;
    }
    while (can_go_on(task) && !must_wait_for_others(task)) {
        if (task->has_status) {
            task->has_status = false;
            reactions[report_of(task->status)](task);
        } else if (task->phase == PHASE_ENTRY) {
            call_begin(task);
        } else if (task->held_count) {
            signals_release_held(task);
        } else if (task->resume_signal ||
                   (!chaos_comes_after_call(task) && task->slice && !is_halting())) {
            resume(task);
        } else {
            return;
        }
    }
}

static struct task *choose_chaotically(void)
{
    static task_vector candidates;
    candidates.count = 0;
    vector_each (task, tasks)
        if (can_go_on(*task))
            vector_push(candidates, *task);
    return candidates.count ? chaos_choose(&candidates) : NULL;
}

/* The one that has waited longest. `rival` is one that must not be kept waiting in its turn. */
static struct task *longest_waiting(const struct task *rival)
{
    struct task *found = NULL;
    vector_each (each, tasks) {
        struct task *task = *each;
        if ((found && task->last_turn >= found->last_turn) || task->phase == PHASE_RUNNING ||
            !can_go_on(task))
            continue;
        if (!rival || !(groups_overlap(space_of(task), space_of(rival)) || groups_is_busy(task)))
            found = task;
    }
    return found;
}

static struct task *choose_next(void)
{
    /* One that goes on with its turn comes last, or it could shut all others out. */
    struct task *stopped = NULL;
    vector_each (task, tasks)
        if ((*task)->phase == PHASE_RUNNING && can_go_on(*task) &&
            (!stopped || (*task)->resumed_at < stopped->resumed_at))
            stopped = *task;
    if (is_halting() && groups_any_running(NULL))
        return stopped;
    struct task *first = waiter ? task_find(waiter) : NULL;
    waiter = 0;
    if (first && can_go_on(first))
        return first;
    first = longest_waiting(NULL);
    if (first && groups_is_busy(first))
        first = longest_waiting(first);
    return first ? first : stopped;
}

static void leave_current(void)
{
    if (current && current->phase != PHASE_RUNNING)
        log_progress(current);
    current = NULL;
}

static bool handle_an_end(void)
{
    /* One that was killed as it ran goes first, for its last steps come before all else. */
    struct task *ending = NULL;
    vector_each (each, tasks) {
        struct task *task = *each;
        bool is_first = task == current || task->phase == PHASE_RUNNING;
        if (task_reports_its_end(task) && (!ending || is_first) && !groups_is_busy(task))
            ending = task;
    }
    if (ending) {
        leave_current();
        death_on_report(ending);
    }
    return ending;
}

/* Ties the position to the clock by which sensors are read. */
static void log_time(uint64_t least_gap)
{
    static uint64_t last;
    if (!is_timed || nanoseconds_now() - last < least_gap)
        return;
    if (current && current->phase != PHASE_RUNNING)
        log_progress(current);
    last = nanoseconds_now();
    LOG_RECORD(RECORD_TIME, NUMBER(last));
}

void scheduler_run(void)
{
    if (setjmp(tracee_lost)) {
        while (!task_reports_its_end(current)) {
            current->has_status = false;
            wait_for(current);
        }
    }
    while (tasks.count) {
        wait_poll();
        if (handle_an_end())
            continue;
        chores_between_turns();
        log_time(NANOSECONDS_BETWEEN_TIMES);
        struct task *task = chaos_is_on ? choose_chaotically() : choose_next();
        if (task != current)
            leave_current();
        current = task;
        if (task)
            give_turn(task);
        else if (groups_any_running(NULL) || !scheduler_has_other_work(NULL))
            wait_for_any();
    }
    log_time(0);
}
