#include "recorder/runtime.h"

#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "recorder/proc.h"
#include "recorder/syscalls/table.h"
#include "recorder/tracee.h"
#include "recorder/wait.h"

struct settings runtime_settings;
static uint8_t *image;
static size_t image_size;

void runtime_load(void)
{
    char path[PATH_MAX + 32];
    const char *own = proc_link("/proc/self/exe"), *slash = strrchr(own, '/');
    if (!slash)
        fail("cannot read /proc/self/exe\nrecording needs /proc to be mounted");
    snprintf(path, sizeof path, "%.*s/pinball-runtime", (int)(slash - own), own);
    const byte_vector *file = proc_read(path);
    if (file->count < PAGE_BYTES)
        fail("cannot read %s\ninstall pinball again", path);
    const Elf64_Phdr *segment =
        (const void *)(file->items + ((const Elf64_Ehdr *)file->items)->e_phoff);
    image_size = segment->p_filesz;
    image = memcpy(allocate(image_size), file->items + segment->p_offset, image_size);
}

const struct runtime_header *runtime_header(void)
{
    return (const struct runtime_header *)image;
}

/* Returns whether a SIGSTOP, which no mask holds back, came on the way. */
static bool resume_until(struct task *task, int request, enum report wanted)
{
    for (bool stop_came = false;;) {
        tracee_resume(task, request, 0);
        int status = wait_take(task);
        if (report_of(status) == wanted)
            return stop_came;
        if (report_of(status) == REPORT_SIGNAL && WSTOPSIG(status) != SIGSTOP)
            fail("process %d (%s) got signal %d in a system call that the recorder made for it",
                 task->process->pid, task->process->name, WSTOPSIG(status));
        stop_came |= report_of(status) == REPORT_SIGNAL;
    }
}

/* `site` is the address of a `syscall` instruction. */
static long syscall_at(struct task *task, uint64_t site, bool at_entry, long number,
                       const uint64_t arguments[6])
{
    struct user_regs_struct saved, registers;
    uint64_t mask = tracee_get_mask(task);
    tracee_get_registers(task, &saved);
    tracee_set_mask(task, UINT64_MAX);
    registers = saved;
    registers.rax = number;
    registers.orig_rax = at_entry ? number : -1;
    registers.rip = at_entry ? site + SYSCALL_LENGTH : site;
    arguments_to_kernel(arguments, &registers);
    tracee_set_registers(task, &registers);
    bool stop_came = !at_entry && resume_until(task, PTRACE_CONT, REPORT_TRAP);
    stop_came |= resume_until(task, PTRACE_SYSCALL, REPORT_SYSCALL_EXIT);
    tracee_get_registers(task, &registers);

    if (at_entry) {
        saved.rip = site;
        saved.rax = saved.orig_rax;
        saved.orig_rax = -1;
    }
    tracee_set_registers(task, &saved);
    stop_came |= at_entry && resume_until(task, PTRACE_CONT, REPORT_TRAP);
    tracee_set_mask(task, mask);
    if (stop_came)
        syscall(__NR_tgkill, task->process->pid, task->tid, SIGSTOP);
    return registers.rax;
}

long runtime_remote_syscall(struct task *task, bool at_entry, long number,
                            const uint64_t arguments[6])
{
    uint64_t site = runtime_resume_address(space_of(task)) - SYSCALL_LENGTH;
    return syscall_at(task, site, at_entry, number, arguments);
}

static uint64_t choose_base(const struct task *task)
{
    const proc_mapping_vector *mappings = proc_mappings(task->tid);
    for (uint64_t base = RUNTIME_HIGHEST_BASE; base; base -= RUNTIME_BASE_STEP) {
        bool taken = false;
        vector_each (mapping, *mappings)
            taken |= mapping->start < base + RUNTIME_SIZE && mapping->end > base;
        if (!taken)
            return base;
    }
    fail("%s fills the first 2 GiB of its address space, where the recorder needs 255 MiB\n"
         "link it as a position-independent executable (-pie)",
         task->process->name);
}

uint64_t runtime_inject(struct task *task)
{
    static const uint8_t syscall_instruction[SYSCALL_LENGTH] = {0x0f, 0x05};
    uint64_t base = choose_base(task), site = page_down(task->registers.of[RIP]);
    uint8_t original[SYSCALL_LENGTH] = {0};
    tracee_force_read(task, site, original, sizeof original);
    tracee_force_write(task, site, syscall_instruction, sizeof syscall_instruction);
    const uint64_t arguments[6] = {base,
                                   RUNTIME_SIZE,
                                   PROT_READ | PROT_WRITE | PROT_EXEC,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED,
                                   -1,
                                   0};
    long result = syscall_at(task, site, false, __NR_mmap, arguments);
    tracee_force_write(task, site, original, sizeof original);
    if (result < 0)
        fail("cannot map the recorder's code cache into %s: %s\n"
             "it needs 255 MiB of address space (ulimit -v) that is writable and executable",
             task->process->name, strerror(-result));
    struct space *space = space_of(task);
    space->runtime_base = base;
    tracee_must_write(task, base, image, image_size);
    tracee_must_write(task, CONTEXT_ADDRESS(space, settings), &runtime_settings,
                      sizeof runtime_settings);
    return base;
}

void runtime_defend(const struct task *task, uint64_t start, uint64_t size)
{
    struct space *space = space_of(task);
    uint64_t base = space->runtime_base, end = start + size;
    if (start % PAGE_BYTES || page_up(end) <= start)
        return; /* the kernel refuses it */
    if (start < base + RUNTIME_SIZE && end > base)
        fail("process %d (%s) calls %s on %#lx-%#lx, which overlaps the recorder's code cache at "
             "%#lx-%#lx\nthe program cannot be recorded while it uses these fixed addresses",
             task->process->pid, task->process->name, task->call.row->name, start, end, base,
             base + RUNTIME_SIZE);
    for (size_t i = space->idle_scratch.count; i-- > 0;)
        if (start < space->idle_scratch.items[i].end && end > space->idle_scratch.items[i].start)
            vector_remove(space->idle_scratch, i, 1);
}
