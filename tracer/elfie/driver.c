/*
 * The driver of an ELFie follows a script: it makes the region's memory and threads, lets the
 * program run natively to the next patched site, applies what the recording has there, and so on.
 * Whichever thread has the turn follows the script, while the others sleep or run errands.
 *
 * It is copied into each ELFie as it was linked, so it can have no relocations. It uses no vector
 * registers and no thread-local storage, which stay the program's.
 */
#include "elfie/driver.h"

#include <asm/prctl.h>
#include <linux/futex.h>
#include <linux/sched.h>
#include <stdbool.h>
#include <sys/syscall.h>

#include "runtime/image.h"

enum { RCX = 1, R11 = 11, RIP = 16, RFLAGS, FS_BASE, GS_BASE };
enum { ARITHMETIC_FLAGS = 0x8d5, SAVED_REGISTERS = RFLAGS + 1 };

enum duty { DUTY_NONE, DUTY_SCRIPT, DUTY_ERRAND };

struct thread {
    struct errand errand;
    uint8_t stack[THREAD_BYTES - sizeof(struct errand) - (SAVED_REGISTERS + 2) * sizeof(uint64_t)];
    uint64_t registers[SAVED_REGISTERS];
    enum duty duty;
} __attribute__((aligned(16)));
_Static_assert(sizeof(struct thread) == THREAD_BYTES, "the script counts on this size");

struct plan elfie_plan __attribute__((section(".data")));
uint64_t elfie_position;

static struct thread *current; /* whose turn it is */
static const struct arrival *awaited;
static uint64_t open_errands;

static void copy(void *target, const void *source, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(target), "+S"(source), "+c"(size) : : "memory");
}

static void swap(uint8_t *one, uint8_t *other, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        uint8_t kept = one[i];
        one[i] = other[i];
        other[i] = kept;
    }
}

static void set_register(uint64_t number, uint64_t value)
{
    if (number < SAVED_REGISTERS)
        elfie_registers[number] = value;
    else
        elfie_syscall(SYS_arch_prctl, number == FS_BASE ? ARCH_SET_FS : ARCH_SET_GS, value, 0, 0,
                      0);
}

static void set_vectors(uint64_t area, uint32_t components)
{
    if (components)
        __asm__ volatile("xrstor64 (%0)" : : "r"(area), "a"(components), "d"(0));
    else
        __asm__ volatile("fxrstor64 (%0)" : : "r"(area));
}

static void change_mappings(const uint64_t *call)
{
    long result = elfie_syscall((long)call[0], call[1], call[2], call[3], call[4], call[5]);
    if (result < 0)
        elfie_fail("cannot map the region's memory: error ", -result,
                   "\n  check ulimit -v, vm.max_map_count and vm.mmap_min_addr");
}

static void spawn(struct thread *thread)
{
    const uint64_t flags =
        CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
    copy(thread->registers, elfie_registers, sizeof thread->registers);
    long result = elfie_clone(flags, thread->registers, thread);
    if (result < 0)
        elfie_fail("cannot start a thread: error ", -result,
                   "\n  check ulimit -u, or give the simulator a core for each thread");
}

/* As docs/format.md defines it. */
static uint32_t checksum(const uint64_t *registers)
{
    uint64_t total = 0;
#pragma GCC unroll 17
    for (int number = 0; number <= RIP; number++) {
        total = (total ^ registers[number]) * 0x9e3779b97f4a7c15;
        total ^= total >> 32;
    }
    return (uint32_t)total;
}

static void arrive(uint64_t *registers, uint64_t site, const struct arrival *arrival)
{
    if (site != arrival->site)
        elfie_stray(": it reached another system call or input");
    registers[RIP] = arrival->rip;
    if (arrival->is_syscall) {
        registers[RCX] = arrival->rip;
        registers[R11] = registers[RFLAGS] & ~(uint64_t)ARITHMETIC_FLAGS;
    }
    if (arrival->checksum != NO_CHECKSUM && arrival->checksum != checksum(registers))
        elfie_stray(": its registers differ\n  this processor may compute otherwise");
}

static void wake(struct thread *thread, enum duty duty)
{
    __atomic_store_n(&thread->duty, duty, __ATOMIC_RELEASE);
    elfie_syscall(SYS_futex, (uint64_t)&thread->duty, FUTEX_WAKE_PRIVATE, 1, 0, 0);
}

static void run_errand(struct thread *thread)
{
    set_register(GS_BASE, (uint64_t)&thread->errand);
    if (thread->errand.first_rip)
        thread->registers[RIP] = thread->errand.first_rip;
    arrive(thread->registers, elfie_run_errand(thread->registers), &thread->errand.arrival);
    if (!__atomic_sub_fetch(&open_errands, 1, __ATOMIC_ACQ_REL))
        wake(current, DUTY_SCRIPT);
}

static void await_turn(struct thread *thread)
{
    enum duty duty;
    while ((duty = __atomic_exchange_n(&thread->duty, DUTY_NONE, __ATOMIC_ACQUIRE)) != DUTY_SCRIPT)
        if (duty == DUTY_ERRAND)
            run_errand(thread);
        else
            elfie_syscall(SYS_futex, (uint64_t)&thread->duty, FUTEX_WAIT_PRIVATE, DUTY_NONE, 0, 0);
    current = thread;
    elfie_registers = thread->registers;
}

static void run_errands(struct thread *self, const uint64_t *others, uint64_t count)
{
    open_errands = count + 1;
    for (uint64_t i = 0; i < count; i++)
        wake(&elfie_plan.threads[others[i]], DUTY_ERRAND);
    run_errand(self);
    await_turn(self);
}

static const uint64_t *take(size_t words)
{
    elfie_plan.script += words;
    return elfie_plan.script - words;
}

void elfie_follow_script(void)
{
    struct thread *self = current;
    for (const uint64_t *operands;;) {
        switch ((enum action)(*take(1))) {
        case ACTION_RUN:
            awaited = (const struct arrival *)take(sizeof *awaited / sizeof *operands);
            return;
        case ACTION_SET:
            operands = take(2);
            set_register(operands[0], operands[1]);
            break;
        case ACTION_VECTORS:
            operands = take(2);
            set_vectors(operands[0], operands[1]);
            break;
        case ACTION_COPY:
            operands = take(3);
            copy((void *)operands[0], (const void *)operands[1], operands[2]);
            break;
        case ACTION_SWAP:
            operands = take(3);
            swap((uint8_t *)operands[0], (uint8_t *)operands[1], operands[2]);
            break;
        case ACTION_CALL:
            change_mappings(take(6));
            break;
        case ACTION_SPAWN:
            spawn(&elfie_plan.threads[*take(1)]);
            break;
        case ACTION_YIELD:
            wake(&elfie_plan.threads[*take(1)], DUTY_SCRIPT);
            await_turn(self);
            break;
        case ACTION_LEAVE:
            wake(&elfie_plan.threads[*take(1)], DUTY_SCRIPT);
            elfie_syscall(SYS_exit, 0, 0, 0, 0, 0);
            break;
        case ACTION_ERRANDS:
            operands = take(1);
            run_errands(self, take(*operands), *operands);
            break;
        case ACTION_START:
            elfie_start();
            break;
        case ACTION_WARMUP_END:
            elfie_warmup_end(elfie_plan.marks);
            break;
        case ACTION_END:
            elfie_end(elfie_plan.marks);
            elfie_syscall(SYS_exit_group, 0, 0, 0, 0, 0);
            break;
        }
    }
}

void elfie_arrive(uint64_t site)
{
    arrive(elfie_registers, site, awaited);
    elfie_position = awaited->position;
    elfie_follow_script();
}

/* The region is mapped over whatever is in its way, but the vDSO's data can only go as a whole. */
static void drop_vdso(const uint64_t *kernel_stack)
{
    const uint64_t reach = 256 << 10, top = 0x7ffffffff000;
    const uint64_t *word = kernel_stack + 1 + kernel_stack[0] + 1; /* past argc and argv */
    while (*word++)                                                /* past the environment */
        ;
    while (word[0] != AT_NULL && word[0] != AT_SYSINFO_EHDR)
        word += 2;
    if (word[0] != AT_NULL && word[1] > reach && word[1] < top)
        elfie_syscall(SYS_munmap, word[1] - reach, reach + lesser(reach, top - word[1]), 0, 0, 0);
}

void elfie_begin(const uint64_t *kernel_stack)
{
    elfie_catch_faults();
    drop_vdso(kernel_stack);
    current = elfie_plan.threads;
    elfie_registers = current->registers;
    elfie_follow_script();
}

void elfie_begin_thread(struct thread *thread)
{
    elfie_use_fault_stack();
    await_turn(thread);
    elfie_follow_script();
}
