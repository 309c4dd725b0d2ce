#include "recorder/death.h"

#include <linux/futex.h>

#include "recorder/job.h"
#include "recorder/log.h"
#include "recorder/run.h"
#include "recorder/signals.h"
#include "recorder/sinks.h"
#include "recorder/syscalls/table.h"
#include "recorder/tracee.h"
#include "recorder/wait.h"

static void add_word(const struct task *task, uint64_t address, exit_word_vector *out)
{
    const struct mapping *mapping = space_find(space_of(task), address);
    if (!mapping || !(mapping->access & ACCESS_WRITE))
        return;
    struct exit_word word = {.address = address};
    if (mapping->access & ACCESS_SHARED) {
        word.shared = mapping->object;
        word.offset = mapping->offset + (address - mapping->start);
    }
    vector_push(*out, word);
}

void death_find_words(const struct task *task, exit_word_vector *out)
{
    const uint64_t without_flag = ~(uint64_t)1; /* the low bit marks priority inheritance */
    struct robust_list_head head;
    out->count = 0;
    add_word(task, task->clear_tid_address, out);
    if (!task->robust_list || !tracee_read_value(task, task->robust_list, &head))
        return;
    if (head.list_op_pending)
        add_word(task, ((uintptr_t)head.list_op_pending & without_flag) + head.futex_offset, out);
    uint64_t entry = (uintptr_t)head.list.next;
    for (size_t i = 0; i < ROBUST_LIST_LIMIT && (entry & without_flag) != task->robust_list; i++) {
        add_word(task, (entry & without_flag) + head.futex_offset, out);
        if (!tracee_read_value(task, entry & without_flag, &entry))
            break;
    }
}

void death_log_words(exit_word_vector *words, const struct space *space)
{
    const struct task *witness = task_in_space(space);
    futex_settle_waiters();
    vector_each (word, *words) {
        if (word->shared)
            object_snapshot(word->shared, word->offset, word->offset + sizeof(uint32_t));
        else if (witness)
            log_memory(witness, word->address, sizeof(uint32_t));
    }
    words->count = 0;
}

static bool is_in_call(const struct task *task, int number)
{
    return task->call.active && task->call.number == number;
}

static void doom_siblings(const struct task *task)
{
    vector_each (each, tasks) {
        struct task *other = *each;
        bool in_exec = is_in_call(other, __NR_execve) || is_in_call(other, __NR_execveat);
        if (other != task && other->process == task->process && task_is_alive(other) &&
            other->phase != PHASE_RUNNING && !in_exec)
            other->phase = PHASE_DOOMED;
    }
}

static void log_fatal_signal(struct task *task, int signal)
{
    siginfo_t info = {.si_signo = signal};
    struct task *culprit = task;
    if (task->process->death_logged)
        return;
    task->process->death_logged = true;
    vector_each (other, tasks) {
        if ((*other)->process == task->process && (*other)->passed.si_signo == signal &&
            (*other)->phase != PHASE_EXITING) {
            culprit = *other;
            info = culprit->passed;
        }
    }
    signals_log(culprit, &info, true);
}

/* A write may have gone out just before the thread was killed. */
static void finish_last_write(struct task *task)
{
    struct user_regs_struct registers;
    if (!task->call.active || task->call.row->sink.data == NO_SINK ||
        ptrace(PTRACE_GETREGS, task->tid, NULL, &registers) ||
        (int)registers.orig_rax != task->call.number)
        return;
    task->call.result = registers.rax;
    sinks_finish(task);
}

/* What the process wrote last cannot be replayed, so log the outcome for those who can see it. */
static void log_shared_memory(struct process *process)
{
    if (process->space->users > 1)
        warn("process %d (%s) was killed while it ran in its parent's memory; the replay may "
             "diverge",
             process->pid, process->name);
    vector_each (mapping, process->space->mappings)
        if (mapping->access & ACCESS_SHARED && mapping->access & ACCESS_WRITE &&
            mapping->object->holders > 1)
            object_snapshot(mapping->object, mapping->offset,
                            mapping->offset + (mapping->end - mapping->start));
    process->lost_track = false;
}

static void end_thread(struct task *task, int status)
{
    log_progress(task);
    if (WIFSIGNALED(status))
        log_fatal_signal(task, WTERMSIG(status));
    if (WIFSIGNALED(status) || !is_in_call(task, __NR_exit))
        doom_siblings(task);
    call_abandon(task);
    task->phase = PHASE_EXITING;
    LOG_RECORD(RECORD_THREAD_END, NUMBER(task->process->pid), NUMBER(task->tid));
}

static void on_exit_stop(struct task *task)
{
    unsigned long status = 0;
    exit_word_vector *words = &task->call.exit_words;
    ptrace(PTRACE_GETEVENTMSG, task->tid, NULL, &status);
    if (task->phase == PHASE_RUNNING)
        run_salvage(task);
    finish_last_write(task);
    death_find_words(task, words);
    end_thread(task, status);
    task->has_status = false;
    ptrace(PTRACE_CONT, task->tid, NULL, NULL);

    bool watched = task->process->lost_track || task_in_space(space_of(task));
    vector_each (word, *words)
        watched |= word->shared != NULL;
    if (!watched)
        return;
    wait_until_asleep(task, true);
    death_log_words(words, space_of(task));
    if (task->process->lost_track)
        log_shared_memory(task->process);
}

static void bury(struct task *task)
{
    if (task->phase != PHASE_EXITING) {
        end_thread(task, task->status);
        futex_settle_waiters();
        log_shared_memory(task->process);
    }
    task_destroy(task);
}

void death_bury_siblings(const struct task *task)
{
    for (size_t i = tasks.count; i-- > 0;)
        if (tasks.items[i] != task && tasks.items[i]->process == task->process)
            bury(tasks.items[i]);
}

void death_on_report(struct task *task)
{
    struct process *process = task->process;
    int status = task->status;
    if (report_of(status) == REPORT_EXIT_STOP) {
        on_exit_stop(task);
        return;
    }
    /* The leader's death is reported last, and is that of the process. */
    bool is_leader = task->tid == process->pid;
    if (is_leader)
        death_bury_siblings(task);
    bury(task);
    if (!is_leader)
        return;
    LOG_RECORD(RECORD_PROCESS_END, NUMBER(process->pid),
               NUMBER(WIFEXITED(status) ? WEXITSTATUS(status) : 0),
               NUMBER(WIFSIGNALED(status) ? WTERMSIG(status) : 0));
    job_note_death(process->pid);
    space_release(process->space);
    free(process);
}

bool death_release_siblings(const struct task *task)
{
    vector_each (each, tasks) {
        struct task *other = *each;
        if (other != task && other->process == task->process && other->has_status &&
            report_of(other->status) == REPORT_EXIT_STOP) {
            on_exit_stop(other);
            return true;
        }
    }
    return false;
}
