#include "recorder/scheduler.h"

#include "recorder/chaos.h"
#include "recorder/chores.h"
#include "recorder/death.h"
#include "recorder/exec.h"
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

/* The task that has, or last had, the turn. Only it can have instructions that are not logged. */
static struct task *current;
static size_t next_index;

void scheduler_configure(uint64_t slice, bool logs_time)
{
    is_timed = logs_time;
    chosen_slice = slice;
}

static uint64_t mean_slice(void)
{
    if (chosen_slice)
        return chosen_slice;
    return tasks.count == 1 && !is_timed ? LONE_SLICE : DEFAULT_SLICE;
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
    task->slice = lesser(task->slice, 2 * mean_slice());
    task->slice -= lesser(task->slice, mean_slice() / CALLS_PER_SLICE);
}

static void (*const reactions[REPORT_COUNT])(struct task *) = {
    [REPORT_SIGNAL] = signals_on_signal,  [REPORT_TRAP] = on_trap,
    [REPORT_SYSCALL_EXIT] = call_on_exit, [REPORT_CLONE] = clone_on_report,
    [REPORT_EXEC] = exec_adopt,           [REPORT_JOB_CONTROL] = signals_on_job_control,
};

static void give_turn(struct task *task)
{
    if (chaos_is_on)
        chaos_begin_turn(task);
    else
        task->slice = mean_slice() / 2 + 1 + random_below(mean_slice());
    while (can_go_on(task)) {
        if (task->has_status) {
            task->has_status = false;
            reactions[report_of(task->status)](task);
        } else if (task->phase == PHASE_ENTRY) {
            call_begin(task);
        } else if (task->held_count) {
            signals_release_held(task);
        } else if (task->resume_signal || (!chaos_comes_after_call(task) && task->slice)) {
            run_resume(task);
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

static struct task *choose_next(void)
{
    for (size_t i = 0; i < tasks.count; i++) {
        size_t index = (next_index + i) % tasks.count;
        if (can_go_on(tasks.items[index])) {
            next_index = index + 1;
            return tasks.items[index];
        }
    }
    return NULL;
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
    struct task *ending = current && task_reports_its_end(current) ? current : NULL;
    for (size_t i = 0; !ending && i < tasks.count; i++)
        ending = task_reports_its_end(tasks.items[i]) ? tasks.items[i] : NULL;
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
        chores_between_turns(current);
        log_time(NANOSECONDS_BETWEEN_TIMES);
        struct task *task = chaos_is_on ? choose_chaotically() : choose_next();
        if (task != current)
            leave_current();
        current = task;
        if (task)
            give_turn(task);
        else if (!scheduler_has_other_work(NULL))
            wait_for_any();
    }
    log_time(0);
}
