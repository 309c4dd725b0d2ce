/* Collects what waitpid reports, and keeps it with each task until that task's turn. */
#pragma once

#include <sys/wait.h>

#include "recorder/task.h"

enum report {
    REPORT_SIGNAL,
    REPORT_TRAP, /* the entry of a system call */
    REPORT_SYSCALL_EXIT,
    REPORT_CLONE,
    REPORT_EXEC,
    REPORT_JOB_CONTROL,
    REPORT_EXIT_STOP,
    REPORT_DEATH,
    REPORT_COUNT,
};

enum report report_of(int status);

static inline bool task_reports_its_end(const struct task *task)
{
    return task->has_status && report_of(task->status) >= REPORT_EXIT_STOP;
}

/* Collects all that is ready. */
void wait_poll(void);
/* Waits for one report, or for a signal to the recorder. */
void wait_for_any(void);
/* Waits until the task has a report. */
void wait_for(struct task *task);
/* Waits until it has one or sleeps; if `patient` is false, a long call also counts as sleep. */
void wait_until_asleep(struct task *task, bool patient);
/* Waits for and takes the task's next report; gives up on the task if that is its end. */
int wait_take(struct task *task);
/* Hands a new task any report that came before the recorder knew of it. */
void wait_claim(struct task *task);
