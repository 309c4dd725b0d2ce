/* Mappings. */
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "recorder/buffers.h"
#include "recorder/outside.h"
#include "recorder/proc.h"
#include "recorder/runtime.h"
#include "recorder/syscalls/table.h"

enum { MAP_DROPPABLE_TYPE = 8, USER_STACK_GROWTH = 8 << 20 };

/* A call that fails may have done a part of its work; ask the kernel which. */
static void learn_from_kernel(struct task *task, uint64_t start, uint64_t end)
{
    static VECTOR(struct proc_mapping) actual;
    const proc_mapping_vector *all = proc_mappings(task->tid);
    if (start % PAGE_BYTES || !all->count)
        return;
    actual.count = 0;
    vector_each (mapping, *all)
        if (mapping->start < end && mapping->end > start)
            vector_push(actual, *mapping);
    vector_push(actual, (struct proc_mapping){.start = end, .end = end});
    vector_each (mapping, actual) {
        space_each (piece, space_of(task), start, mapping->start)
            if (!(piece.flags & MAPPING_STACK))
                space_unmap(task->process, piece.start, piece.end);
        space_protect(task->process, greater(start, mapping->start), lesser(end, mapping->end),
                      mapping->access & ACCESS_PROTECTION);
        start = mapping->end;
    }
}

/* The cache must be able to read code, and the recorder whatever the kernel writes. */
static void make_readable(struct call *call)
{
    if (call->arguments[2] & (PROT_EXEC | PROT_WRITE))
        call->kernel_arguments[2] |= PROT_READ;
}

static void prepare_mmap(struct task *task, struct call *call)
{
    make_readable(call);
    if ((call->arguments[3] & MAP_TYPE) == MAP_DROPPABLE_TYPE)
        call_answer(call, -EINVAL);
    else if (call->arguments[3] & MAP_FIXED)
        runtime_defend(task, call->arguments[0], call->arguments[1]);
}

/* A process that runs could be writing to a file that is not yet watched, or that it has mapped. */
static bool maps_contested_file(const struct task *task, const struct call *call)
{
    struct stat status;
    if (call->arguments[3] & MAP_ANONYMOUS)
        return false;
    if ((call->arguments[3] & MAP_TYPE) != MAP_PRIVATE && call->arguments[2] & PROT_WRITE)
        return true;
    const struct object *object = proc_stat_descriptor(task->tid, (int)call->arguments[4], &status)
                                      ? object_find(status.st_dev, status.st_ino)
                                      : NULL;
    return !object || object->changes;
}

/* Returns NULL for /dev/zero. */
static struct object *mapped_file(struct task *task, int descriptor, uint64_t *page_size)
{

    char name[PATH_MAX];
    struct stat status;
    struct statfs file_system;
    if (!proc_stat_descriptor(task->tid, descriptor, &status) ||
        (S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 5)))
        return NULL;
    snprintf(name, sizeof name, "%s", proc_link(proc_path(task->tid, "fd/%d", descriptor)));
    if (!S_ISREG(status.st_mode))
        fail("process %d (%s) maps %s, which cannot be recorded\n"
             "a device, such as a GPU, writes to its memory unseen; run the program without it",
             task->process->pid, task->process->name, name);
    /* A duplicate would keep the program's locks alive, so it is the second choice. */
    int file = open(proc_path(task->tid, "fd/%d", descriptor), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        file = proc_borrow_descriptor(task->process->pid, descriptor);
    if (file < 0)
        fail("cannot open %s, which process %d maps: %s", name, task->process->pid,
             strerror(errno));
    if (fstatfs(file, &file_system) == 0 && file_system.f_type == HUGETLBFS_MAGIC)
        *page_size = file_system.f_bsize;
    return object_for_file(file, name);
}

static uint64_t actual_end(const struct task *task, uint64_t start)
{
    const proc_mapping_vector *all = proc_mappings(task->tid);
    vector_each (mapping, *all)
        if (mapping->start == start)
            return mapping->end;
    return start;
}

static void finish_mmap(struct task *task, struct call *call)
{
    uint64_t size = page_up(call->arguments[1]), flags = call->arguments[3], page_size = PAGE_BYTES;
    if (call_failed(call)) {
        if (flags & MAP_FIXED)
            learn_from_kernel(task, call->arguments[0], call->arguments[0] + size);
        return;
    }
    struct mapping mapping = {.start = call->result,
                              .access = call->kernel_arguments[2] & ACCESS_PROTECTION};
    mapping.access |= (flags & MAP_TYPE) == MAP_PRIVATE ? 0 : ACCESS_SHARED;
    mapping.flags = flags & MAP_GROWSDOWN ? MAPPING_STACK : 0;
    mapping.object =
        flags & MAP_ANONYMOUS ? NULL : mapped_file(task, call->arguments[4], &page_size);
    mapping.end = flags & MAP_HUGETLB
                      ? actual_end(task, mapping.start)
                      : mapping.start + (size + page_size - 1) / page_size * page_size;
    if (mapping.object) {
        mapping.offset = call->arguments[5];
        if (mapping.access & ACCESS_SHARED)
            outside_watch(mapping.object, mapping.access & ACCESS_WRITE);
    } else if (mapping.access & ACCESS_SHARED) {
        mapping.object = object_create("[shared]", mapping.end - mapping.start);
    }
    space_map(task->process, mapping);
    if (flags & MAP_GROWSDOWN)
        space_extend_stack(task->process, mapping.start,
                           mapping.start - lesser(mapping.start, USER_STACK_GROWTH));
}

static void defend_range(struct task *task, struct call *call)
{
    runtime_defend(task, call->arguments[0], call->arguments[1]);
}

static uint64_t end_of_range(const struct call *call)
{
    return call->arguments[0] + page_up(call->arguments[1]);
}

static bool touches_shared(const struct task *task, const struct call *call)
{
    /* mremap takes a size of 0 for a request to map the same pages again. */
    space_each (piece, space_of(task), call->arguments[0],
                greater(end_of_range(call), call->arguments[0] + 1))
        if (piece.access & ACCESS_SHARED)
            return true;
    return false;
}

/* To the program the runtime is a hole, so unmapping across it must work. */
static void prepare_munmap(struct task *task, struct call *call)
{
    const uint64_t top = 0x7ffffffff000;
    uint64_t start = call->arguments[0], end = end_of_range(call);
    uint64_t hole = space_of(task)->runtime_base, hole_end = hole + RUNTIME_SIZE;
    if (start % PAGE_BYTES || end <= start || end > top)
        return; /* the kernel refuses it */
    if (start >= hole_end || end <= hole) {
        defend_range(task, call);
        return;
    }
    const struct range sides[] = {{start, hole}, {hole_end, end}};
    call_answer(call, 0);
    for (const struct range *side = sides; side < sides + COUNT_OF(sides) && !call->result;
         side++) {
        if (side->start >= side->end)
            continue;
        const uint64_t arguments[6] = {side->start, side->end - side->start};
        runtime_defend(task, arguments[0], arguments[1]);
        call->result = runtime_remote_syscall(task, true, __NR_munmap, arguments);
        if (!call->result)
            space_unmap(task->process, side->start, side->end);
    }
}

static void finish_munmap(struct task *task, struct call *call)
{
    if (!call_failed(call))
        space_unmap(task->process, call->arguments[0], end_of_range(call));
}

static void prepare_mprotect(struct task *task, struct call *call)
{
    make_readable(call);
    defend_range(task, call);
}

static void finish_mprotect(struct task *task, struct call *call)
{
    uint64_t start = call->arguments[0];
    const struct mapping *first = space_find(space_of(task), start);
    if (call_failed(call)) {
        learn_from_kernel(task, start, end_of_range(call));
        return;
    }
    if (first && call->arguments[2] & PROT_GROWSDOWN)
        start = first->start;
    space_protect(task->process, start, end_of_range(call),
                  call->kernel_arguments[2] & ACCESS_PROTECTION);
}

static void finish_brk(struct task *task, struct call *call)
{
    struct space *space = space_of(task);
    uint64_t old_end = page_up(space->program_break), new_end = page_up(call->result);
    space_map(task->process,
              (struct mapping){old_end, new_end, .access = ACCESS_READ | ACCESS_WRITE});
    space_unmap(task->process, new_end, old_end);
    space->program_break = call->result;
}

static void prepare_mremap(struct task *task, struct call *call)
{
    defend_range(task, call);
    if (call->arguments[3] & MREMAP_FIXED)
        runtime_defend(task, call->arguments[4], call->arguments[2]);
}

static void finish_mremap(struct task *task, struct call *call)
{
    enum { KEEP_OLD = 4 }; /* MREMAP_DONTUNMAP */
    uint64_t old = call->arguments[0], new = call->result;
    uint64_t old_size = page_up(call->arguments[1]), new_size = page_up(call->arguments[2]);
    uint64_t kept = lesser(old_size, new_size);
    const struct mapping *found = space_find(space_of(task), old + kept - (kept > 0));
    if (call_failed(call) || !found) {
        if (call->arguments[3] & MREMAP_FIXED)
            learn_from_kernel(task, call->arguments[4], call->arguments[4] + new_size);
        return;
    }
    struct mapping model = *found;
    model.offset += model.object ? old - model.start : 0;
    space_unmap(task->process, old + kept, old + old_size);
    if (new != old)
        space_move(task->process, old, old + kept, new);
    if (call->arguments[3] & KEEP_OLD) {
        model.start = old;
        model.end = old + old_size;
        space_map(task->process, model);
    }
    model.offset += model.object ? kept : 0;
    model.start = new + kept;
    model.end = new + new_size;
    space_map(task->process, model);
}

enum { ADVICE_DONTNEED_LOCKED = 24, ADVICE_LAST_HARMLESS = 25 };

static void prepare_madvise(struct task *task, struct call *call)
{
    int advice = call->arguments[2];
    /* Those beyond poison pages or install guards, which a replay's memory has no words for. */
    if (advice > ADVICE_LAST_HARMLESS)
        call_answer(call, -EINVAL);
    if (advice == MADV_DONTNEED || advice == MADV_FREE || advice == ADVICE_DONTNEED_LOCKED ||
        advice == MADV_DONTFORK)
        defend_range(task, call);
    if (advice != MADV_FREE)
        return;
    /* The kernel may drop such pages whenever it likes; "at once" is the repeatable choice. */
    call->kernel_arguments[2] = MADV_DONTNEED;
    space_each (piece, space_of(task), call->arguments[0], end_of_range(call))
        if (piece.object)
            call_answer(call, -EINVAL);
}

static void remove_backing(struct task *task, uint64_t start, uint64_t end)
{
    space_each (piece, space_of(task), start, end)
        if (piece.access & ACCESS_SHARED)
            object_refresh(piece.object, piece.offset, piece.offset + (piece.end - piece.start));
}

static void finish_madvise(struct task *task, struct call *call)
{
    uint64_t start = call->arguments[0], end = end_of_range(call);
    int advice = call->kernel_arguments[2];
    /* ENOMEM says that the range has holes, and that the rest of it took the advice. */
    if (call_failed(call) && call->result != -ENOMEM)
        return;
    if (advice == MADV_DONTNEED || advice == ADVICE_DONTNEED_LOCKED)
        space_discard(task->process, start, end);
    else if (advice == MADV_REMOVE)
        remove_backing(task, start, end);
    else if (advice == MADV_DONTFORK || advice == MADV_DOFORK)
        space_set_flag(space_of(task), start, end, MAPPING_DONT_FORK, advice == MADV_DONTFORK);
    else if (advice == MADV_WIPEONFORK || advice == MADV_KEEPONFORK)
        space_set_flag(space_of(task), start, end, MAPPING_WIPE_ON_FORK, advice == MADV_WIPEONFORK);
}

static void prepare_mincore(struct task *task, struct call *call)
{
    buffers_add_argument(task, 2, page_up(call->arguments[1]) / PAGE_BYTES);
}

static void prepare_get_mempolicy(struct task *task, struct call *call)
{
    buffers_add_argument(task, 1, (call->arguments[2] + 63) / 64 * sizeof(uint64_t));
}

#define NO_KEYS "protection keys are not part of a replay's memory"

const struct syscall memory_syscalls[] = {
    CALL(mmap, .reaches = maps_contested_file, .prepare = prepare_mmap, .finish = finish_mmap,
         .reason = "mapping a device ends the recording; MAP_DROPPABLE fails with EINVAL"),
    CALL(munmap, .prepare = prepare_munmap, .finish = finish_munmap),
    CALL(mprotect, .reaches = touches_shared, .prepare = prepare_mprotect,
         .finish = finish_mprotect),
    CALL(pkey_mprotect, .reaches = touches_shared, .prepare = prepare_mprotect,
         .finish = finish_mprotect),
    CALL(brk, .finish = finish_brk),
    CALL(mremap, .reaches = touches_shared, .prepare = prepare_mremap, .finish = finish_mremap),
    CALL(madvise, .reaches = touches_shared, .prepare = prepare_madvise, .finish = finish_madvise,
         .reason =
             "MADV_FREE drops the pages at once; guard regions and poisoning fail with EINVAL"),
    CALL(mincore, .prepare = prepare_mincore),
    PLAIN(msync),
    PLAIN(mseal),
    PLAIN(mlock),
    PLAIN(mlock2),
    PLAIN(munlock),
    PLAIN(mlockall),
    PLAIN(munlockall),
    PLAIN(membarrier),
    PLAIN(process_mrelease),
    PLAIN(mbind),
    PLAIN(set_mempolicy),
    PLAIN(set_mempolicy_home_node),
    PLAIN(migrate_pages),
    CALL(get_mempolicy, .writes = {FIXED(0, int)}, .prepare = prepare_get_mempolicy),
    CALL(move_pages, .writes = {ARRAY(4, 1, int)}),

    CALL(pkey_alloc, .support = REFUSED, .refusal = ENOSPC, .reason = NO_KEYS),
    CALL(pkey_free, .support = REFUSED, .refusal = EINVAL, .reason = NO_KEYS),
    REFUSE(userfaultfd, "pages would be filled at no known position"),
    REFUSE(memfd_secret, "the recorder could not read the pages"),
    REFUSE(process_madvise, "use madvise"),
    REFUSE(remap_file_pages, "use mmap"),
    REFUSE(map_shadow_stack, "the code cache does not keep a shadow stack"),
    END_OF_ROWS,
};
