#include "recorder/wait.h"

#include <sched.h>

#include "recorder/chores.h"
#include "recorder/death.h"
#include "recorder/proc.h"
#include "recorder/tracee.h"

/* Most calls return sooner than /proc could say whether they sleep. */
enum { SPIN_NANOSECONDS = 15000, PATIENCE_NANOSECONDS = 2000000 };
enum { POLL_NANOSECONDS = 200000 };

struct early_report {
    pid_t tid;
    int status;
};

static VECTOR(struct early_report) early_reports;

enum report report_of(int status)
{
    static const uint8_t by_event[256] = {
        [PTRACE_EVENT_SECCOMP] = REPORT_TRAP,   [PTRACE_EVENT_CLONE] = REPORT_CLONE,
        [PTRACE_EVENT_FORK] = REPORT_CLONE,     [PTRACE_EVENT_VFORK] = REPORT_CLONE,
        [PTRACE_EVENT_EXEC] = REPORT_EXEC,      [PTRACE_EVENT_STOP] = REPORT_JOB_CONTROL,
        [PTRACE_EVENT_EXIT] = REPORT_EXIT_STOP,
    };
    if (!WIFSTOPPED(status))
        return REPORT_DEATH;
    return WSTOPSIG(status) == (SIGTRAP | 0x80) ? REPORT_SYSCALL_EXIT
                                                : by_event[status >> 16 & 255];
}

/* A thread that calls exec takes the id of its leader, which vanishes without a report. */
static void follow_exec(pid_t pid)
{
    unsigned long former = pid;
    ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former);
    struct task *caller = task_find(former), *leader = task_find(pid);
    if (caller == leader || !caller || !leader)
        return;
    caller->tid = pid;
    leader->tid = former;
    leader->dead = leader->has_status = true;
    leader->status = 0;
    leader->phase = PHASE_EXITING;
}

static bool collect(int options)
{
    int status;
    pid_t tid = waitpid(-1, &status, __WALL | options);
    if (tid < 0 && errno == ECHILD && !options)
        fail("the recorded processes vanished without a report");
    if (tid <= 0)
        return false;
    if (report_of(status) == REPORT_EXEC)
        follow_exec(tid);
    struct task *task = task_find(tid);
    if (!task) {
        /* Its creator may have been killed before it could tell of it. */
        if (report_of(status) == REPORT_EXIT_STOP)
            ptrace(PTRACE_CONT, tid, NULL, NULL);
        vector_push(early_reports, (struct early_report){tid, status});
        return true;
    }
    task->has_status = true;
    task->status = status;
    task->dead = report_of(status) == REPORT_DEATH;
    return true;
}

void wait_claim(struct task *task)
{
    for (size_t i = 0; i < early_reports.count; i++) {
        if (early_reports.items[i].tid == task->tid) {
            task->has_status = true;
            task->status = early_reports.items[i].status;
            task->dead = report_of(task->status) == REPORT_DEATH;
            vector_remove(early_reports, i--, 1);
        }
    }
}

void wait_poll(void)
{
    while (collect(WNOHANG))
        continue;
}

static bool has_spare_processor(void)
{
    static int processors;
    cpu_set_t allowed;
    if (!processors)
        processors = sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed);
    int running = 0;
    vector_each (task, tasks)
        running += (*task)->phase == PHASE_RUNNING;
    return running <= 1 || running < processors;
}

void wait_for_any(void)
{
    chores_while_waiting();
    /* Waking an idle processor can take longer than the wait, most of all in a virtual machine. */
    uint64_t patience = has_spare_processor() ? POLL_NANOSECONDS : 0;
    for (uint64_t start = nanoseconds_now(); nanoseconds_now() - start < patience;) {
        if (collect(WNOHANG))
            return;
        sched_yield();
    }
    collect(0);
}

void wait_for(struct task *task)
{
    while (!task->has_status) {
        /* exec and core dumps wait for the other threads to get past their exit stops. */
        if (!death_release_siblings(task))
            wait_for_any();
    }
}

void wait_until_asleep(struct task *task, bool patient)
{
    for (uint64_t start = nanoseconds_now(); !task->has_status; wait_poll()) {
        uint64_t waited = nanoseconds_now() - start;
        if (waited > SPIN_NANOSECONDS) {
            char state = proc_state(task->tid);
            if (state == 'S' || state == 'Z' || !state ||
                (!patient && waited > PATIENCE_NANOSECONDS))
                return;
        }
        sched_yield();
    }
}

int wait_take(struct task *task)
{
    wait_for(task);
    if (task_reports_its_end(task))
        tracee_give_up(task);
    task->has_status = false;
    return task->status;
}
