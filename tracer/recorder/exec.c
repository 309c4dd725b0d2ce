#include "recorder/exec.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "recorder/death.h"
#include "recorder/log.h"
#include "recorder/proc.h"
#include "recorder/runtime.h"
#include "recorder/tracee.h"
#include "recorder/vdso.h"
#include "recorder/wait.h"

enum { STAT_START_BRK = 47 };

void exec_extend_stack(struct process *process)
{
    const uint64_t largest = 64ULL << 30; /* stands in for "unlimited" */
    struct rlimit limit = {8 << 20, 0};
    uint64_t top = process->space->stack_top;
    prlimit(process->pid, RLIMIT_STACK, NULL, &limit);
    space_extend_stack(process, top - 1, top - page_up(lesser(limit.rlim_cur, largest)));
}

/* Logs the pages in which the memory differs from the file, or from zeros if there is none. */
static void log_differences(struct task *task, struct mapping mapping)
{
    static uint8_t memory[MAX_PIECE], file[MAX_PIECE];
    unsigned protection = mapping.access & ACCESS_PROTECTION;
    for (uint64_t at = mapping.start; at < mapping.end; at += sizeof memory) {
        size_t size = tracee_force_read(task, at, memory, lesser(mapping.end - at, sizeof memory));
        ssize_t got = mapping.object ? pread(mapping.object->descriptor, file, size,
                                             mapping.offset + (at - mapping.start))
                                     : 0;
        got = got < 0 ? 0 : got;
        memset(file + got, 0, size - got);
        for (size_t page = 0; page < size; page += PAGE_BYTES) {
            if (!memcmp(memory + page, file + page, PAGE_BYTES))
                continue;
            space_protect(task->process, mapping.start, mapping.end, protection | ACCESS_WRITE);
            log_write(task, at + page, memory + page, PAGE_BYTES);
        }
    }
    space_protect(task->process, mapping.start, mapping.end, protection);
}

static void adopt_file(struct task *task, struct mapping mapping, const char *name, bool is_program)
{
    const char *path =
        is_program ? proc_path(task->tid, "exe") : proc_path(task->tid, "root%s", name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        file = open(name, O_RDONLY | O_CLOEXEC);
    if (file >= 0)
        mapping.object = object_for_file(file, name);
    else
        mapping.offset = 0;
    space_map(task->process, mapping);
    if (is_program && mapping.access & ACCESS_EXECUTE)
        space_of(task)->own_code = (struct range){mapping.start, mapping.end};
    /* The kernel clears the end of the data; and a name, unlike `exe`, may lead to a newer file. */
    if (mapping.access & ACCESS_WRITE || !is_program || file < 0)
        log_differences(task, mapping);
}

static void adopt_vdso(struct task *task, struct mapping mapping)
{
    vdso_patch(task, mapping.start, mapping.end);
    mapping.object = object_create("[vdso]", mapping.end - mapping.start);
    object_fill_from(mapping.object, 0, task, (struct range){mapping.start, mapping.end});
    space_map(task->process, mapping);
}

static void adopt_stack(struct task *task, struct mapping mapping)
{
    uint64_t used = page_down(task->registers.of[RSP]);
    mapping.flags = MAPPING_STACK;
    space_of(task)->stack_top = mapping.end;
    space_map(task->process, mapping);
    log_memory(task, used, mapping.end - used);
}

static void adopt_mappings(struct task *task)
{
    /* Logging can look at other processes' mappings, so work on a copy of ours. */
    static proc_mapping_vector found;
    static byte_vector names;
    char program[PATH_MAX];
    snprintf(program, sizeof program, "%s", proc_link(proc_path(task->tid, "exe")));
    const proc_mapping_vector *mappings = proc_mappings(task->tid);
    size_t size = 0;
    vector_each (mapping, *mappings)
        size += strlen(mapping->name) + 1;
    vector_reserve(names, size);
    char *name = (char *)names.items;
    found.count = 0;
    vector_each (mapping, *mappings) {
        vector_push(found, *mapping);
        found.items[found.count - 1].name = name;
        name = stpcpy(name, mapping->name) + 1;
    }

    vector_each (each, found) {
        struct mapping mapping = {each->start, each->end, .access = each->access};
        mapping.offset = each->inode ? each->offset : 0;
        if (each->inode)
            adopt_file(task, mapping, each->name, !strcmp(each->name, program));
        else if (!strcmp(each->name, "[vdso]"))
            adopt_vdso(task, mapping);
        else if (!strcmp(each->name, "[stack]"))
            adopt_stack(task, mapping);
        else if (strncmp(each->name, "[v", 2) != 0 && each->start != space_of(task)->runtime_base)
            space_map(task->process, mapping); /* neither the kernel's data nor the runtime */
    }
    exec_extend_stack(task->process);
}

static void check_program(const struct task *task, const struct user_regs_struct *registers)
{
    struct stat status;
    if (registers->cs != CODE_SEGMENT_64)
        fail_with(EXIT_CANNOT_RUN,
                  "%s is a 32-bit program, which cannot be recorded\nbuild it for x86-64",
                  proc_link(proc_path(task->tid, "exe")));
    if (stat(proc_path(task->tid, "exe"), &status) == 0 &&
        ((status.st_mode & S_ISUID && status.st_uid != geteuid()) ||
         (status.st_mode & S_ISGID && status.st_mode & S_IXGRP && status.st_gid != getegid())))
        warn("%s is set-uid or set-gid, and runs without those privileges while it is recorded",
             proc_link(proc_path(task->tid, "exe")));
}

static void replace_space(struct task *task)
{
    struct process *process = task->process;
    struct space *old = process->space;
    process->space = space_create();
    process->space->program_break = proc_stat_field(task->tid, STAT_START_BRK);
    process->dumpable = true;
    process->ignored_signals = 0;
    task->clear_tid_address = task->robust_list = 0;
    death_log_words(&task->call.exit_words, old);
    call_abandon(task);
    space_release(old);
}

void exec_adopt(struct task *task)
{
    struct process *process = task->process;
    struct user_regs_struct registers;
    death_bury_siblings(task);
    do
        tracee_resume(task, PTRACE_SYSCALL, 0);
    while (report_of(wait_take(task)) != REPORT_SYSCALL_EXIT);
    tracee_get_registers(task, &registers);
    registers_from_kernel(&registers, &task->registers);
    const char *name = (const char *)proc_read(proc_path(task->tid, "comm"))->items;
    snprintf(process->name, sizeof process->name, "%.*s", (int)strcspn(name, "\n"), name);
    check_program(task, &registers);

    replace_space(task);
    uint64_t base = runtime_inject(task);
    const char *program = proc_link(proc_path(task->tid, "exe"));
    const byte_vector *arguments = proc_read(proc_path(task->tid, "cmdline"));
    LOG_RECORD(RECORD_EXEC, NUMBER(process->pid), TEXT(program), STRINGS(*arguments), NUMBER(base),
               NUMBER(RUNTIME_SIZE));
    adopt_mappings(task);
    log_registers(task, ALL_REGISTERS);
    log_initial_vector_state(task);
    tracee_aim_at_runtime(task, &registers);
    task->phase = PHASE_READY;
}
