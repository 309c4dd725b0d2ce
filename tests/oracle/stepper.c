/*
 * Runs a program under ptrace, one instruction at a time: the processor's own answer to "what
 * is the state after N instructions?". It shares no code with the product.
 *
 *     stepper [-s STEPS] REPORT ADDRESS SIZE PROGRAM < increasing positions
 *
 * REPORT gets one JSON object a line:
 *
 *     {"stop": N, "registers": {...}, "memory": "hex"}   at each requested position
 *     {"kernel": N}                                      a system call or a signal acts at N
 *     {"total": N, "status": S}                          last
 *
 * STEPS gets a `struct step` for all that happens; steps.py reads it.
 */
#define _GNU_SOURCE
#include <cpuid.h>
#include <elf.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TRAP_FLAG = 0x100, MAX_LENGTH = 15 };

/* The instructions that single-stepping treats specially, or that can see it. */
enum kind { ORDINARY, STRING, PUSH_FLAGS, SYSTEM_CALL, BREAKPOINT };

enum outcome { RETIRED, FAULTED, BY_KERNEL };

struct vectors {
    unsigned char zmm[32][64], k[8][8], mm[8][8];
};

/* All the iterations of a REP make one step. The vectors and the changes follow it. */
struct step {
    struct user_regs_struct before, after;
    unsigned char code[MAX_LENGTH + 1];
    uint32_t outcome, has_vectors;
    uint64_t changes; /* each is a uint32_t: 256 times the offset of a byte, plus its new value */
};

static pid_t child;
static int memory;

static const unsigned char *skip_prefixes(const unsigned char *code)
{
    static const unsigned char prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64,
                                             0x65, 0x66, 0x67, 0xf2, 0xf3};
    while ((*code & 0xf0) == 0x40 || memchr(prefixes, *code, sizeof prefixes))
        code++;
    return code;
}

static enum kind classify(const unsigned char *code)
{
    const unsigned char *opcode = skip_prefixes(code);
    if ((*opcode >= 0xa4 && *opcode <= 0xa7) || (*opcode >= 0xaa && *opcode <= 0xaf))
        return STRING;
    if (*opcode == 0x9c)
        return PUSH_FLAGS;
    if (*opcode == 0xcc)
        return BREAKPOINT;
    return opcode[0] == 0x0f && opcode[1] == 0x05 ? SYSTEM_CALL : ORDINARY;
}

/* VEX, EVEX and maskmov: their accesses can depend on vector registers. */
static int needs_vectors(const unsigned char *code)
{
    const unsigned char *opcode = skip_prefixes(code);
    return *opcode == 0xc4 || *opcode == 0xc5 || *opcode == 0x62 ||
           (opcode[0] == 0x0f && opcode[1] == 0xf7);
}

/* Where a component lies in the xsave area, or 0. A virtual machine makes cpuid slow. */
static unsigned component_offset(unsigned component)
{
    static unsigned offsets[8], known, unused;
    for (; known < 8; known++)
        __get_cpuid_count(0xd, known, &unused, &offsets[known], &unused, &unused);
    return offsets[component];
}

static void read_vectors(struct vectors *vectors)
{
    static unsigned char area[16384];
    struct iovec whole = {area, sizeof area};
    if (ptrace(PTRACE_GETREGSET, child, (long)NT_X86_XSTATE, &whole) < 0)
        err(1, "reading the vector registers");
    for (size_t i = 0; i < 16; i++) {
        memcpy(vectors->zmm[i], area + 160 + 16 * i, 16);
        memcpy(vectors->zmm[i] + 16, area + component_offset(2) + 16 * i, 16);
        memcpy(vectors->zmm[i] + 32, area + component_offset(6) + 32 * i, 32);
        memcpy(vectors->zmm[i + 16], area + component_offset(7) + 64 * i, 64);
    }
    memcpy(vectors->k, area + component_offset(5), sizeof vectors->k);
    for (size_t i = 0; i < 8; i++)
        memcpy(vectors->mm[i], area + 32 + 16 * i, 8);
}

/* The first step is the loading of the program, which changes memory from all zeros. */
static void write_step(FILE *steps, struct step *step, const struct vectors *vectors,
                       unsigned long address, size_t size)
{
    static unsigned char *old, *new;
    static uint32_t *changes;
    if (!steps)
        return;
    if (!old && (!(old = calloc(size, 2)) || !(changes = calloc(size, sizeof *changes))))
        err(1, "allocating");
    new = old + size;
    if (pread(memory, new, size, (off_t)address) != (ssize_t)size)
        memcpy(new, old, size); /* the program has ended */

    step->changes = 0;
    for (size_t line = 0; line < size; line += 64) {
        size_t end = line + 64 < size ? line + 64 : size;
        if (memcmp(old + line, new + line, end - line) == 0)
            continue;
        for (size_t i = line; i < end; i++) {
            if (old[i] != new[i])
                changes[step->changes++] = (uint32_t)i << 8 | new[i];
            old[i] = new[i];
        }
    }
    fwrite(step, sizeof *step, 1, steps);
    fwrite(vectors, sizeof *vectors, step->has_vectors, steps);
    fwrite(changes, sizeof *changes, step->changes, steps);
}

static struct user_regs_struct read_registers(void)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, child, NULL, &registers) < 0)
        err(1, "reading the registers");
    return registers;
}

static void hide_stepping(enum kind kind, struct user_regs_struct *registers)
{
    if (kind == PUSH_FLAGS) {
        errno = 0;
        long pushed = ptrace(PTRACE_PEEKDATA, child, registers->rsp, NULL);
        if (errno || ptrace(PTRACE_POKEDATA, child, registers->rsp, pushed & ~TRAP_FLAG) < 0)
            err(1, "clearing the pushed trap flag");
    } else if (kind == SYSTEM_CALL && (long)registers->orig_rax >= 0) {
        /* Stepping leaks the trap flag into r11. orig_rax is -1 after rt_sigreturn. */
        registers->r11 &= ~(unsigned long long)TRAP_FLAG;
        if (ptrace(PTRACE_SETREGS, child, NULL, registers) < 0)
            err(1, "clearing the trap flag in r11");
    }
}

static void report_stop(FILE *report, long position, const struct user_regs_struct *registers,
                        unsigned long address, size_t size)
{
    fprintf(report, "{\"stop\": %ld, \"registers\": {", position);
#define FIELD(name) fprintf(report, "\"" #name "\": %llu, ", registers->name)
    FIELD(rax), FIELD(rcx), FIELD(rdx), FIELD(rbx), FIELD(rsp), FIELD(rbp), FIELD(rsi), FIELD(rdi);
    FIELD(r8), FIELD(r9), FIELD(r10), FIELD(r11), FIELD(r12), FIELD(r13), FIELD(r14), FIELD(r15);
    FIELD(rip);
#undef FIELD
    fprintf(report, "\"rflags\": %llu}, \"memory\": \"", registers->eflags);

    unsigned char *bytes = malloc(size);
    if (!bytes || pread(memory, bytes, size, (off_t)address) != (ssize_t)size)
        err(1, "reading %zu bytes at %#lx", size, address);
    for (size_t i = 0; i < size; i++) {
        putc_unlocked("0123456789abcdef"[bytes[i] >> 4], report);
        putc_unlocked("0123456789abcdef"[bytes[i] & 15], report);
    }
    free(bytes);
    fputs("\"}\n", report);
}

static long next_stop(void)
{
    char line[32];
    return fgets(line, sizeof line, stdin) ? strtol(line, NULL, 10) : -1;
}

static int wait_for_child(void)
{
    int status;
    if (waitpid(child, &status, 0) < 0)
        err(1, "waiting for the program");
    return status;
}

static void start(char **argv)
{
    child = fork();
    if (child < 0)
        err(1, "fork");
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execv(argv[0], argv);
        err(1, "starting %s", argv[0]);
    }
    if (!WIFSTOPPED(wait_for_child()))
        exit(1);

    char path[64];
    snprintf(path, sizeof path, "/proc/%d/mem", child);
    memory = open(path, O_RDONLY);
    if (memory < 0 || ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_EXITKILL) < 0)
        err(1, "attaching to %s", argv[0]);
}

int main(int argc, char **argv)
{
    FILE *steps = NULL;
    if (argc > 2 && strcmp(argv[1], "-s") == 0) {
        if (!(steps = fopen(argv[2], "we")))
            err(1, "%s", argv[2]);
        argc -= 2, argv += 2;
    }
    if (argc < 5)
        errx(2, "usage: stepper [-s STEPS] REPORT ADDRESS SIZE PROGRAM < POSITIONS");
    FILE *report = fopen(argv[1], "we");
    if (!report)
        err(1, "%s", argv[1]);
    unsigned long address = strtoul(argv[2], NULL, 0);
    size_t size = strtoul(argv[3], NULL, 0);
    start(argv + 4);

    struct user_regs_struct registers = read_registers();
    long position = 0;
    long stop = next_stop();
    long pending_signal = 0;
    int status;
    struct vectors vectors;
    struct step step = {.before = registers, .after = registers, .outcome = BY_KERNEL};
    write_step(steps, &step, &vectors, address, size);
    for (;;) {
        if (position == stop) {
            report_stop(report, position, &registers, address, size);
            stop = next_stop();
        }
        step = (struct step){.before = registers, .after = registers};
        if (pread(memory, step.code, MAX_LENGTH, (off_t)registers.rip) < 0)
            step.code[0] = 0;
        step.has_vectors = steps && needs_vectors(step.code);
        if (step.has_vectors)
            read_vectors(&vectors);

        enum kind kind = classify(step.code);
        long delivered = pending_signal;
        /* A REP instruction traps after each iteration. */
        do {
            if (ptrace(PTRACE_SINGLESTEP, child, NULL, delivered) < 0)
                err(1, "stepping");
            status = wait_for_child();
            if (!WIFSTOPPED(status))
                break;
            registers = read_registers();
            pending_signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
        } while (kind == STRING && !delivered && !pending_signal &&
                 registers.rip == step.before.rip);
        if (!WIFSTOPPED(status)) {
            if (!delivered && kind == SYSTEM_CALL) {
                position++;
                write_step(steps, &step, &vectors, address, size);
            }
            break;
        }

        /* Neither a fault nor the entry to its handler retires an instruction. */
        step.outcome = delivered ? BY_KERNEL : pending_signal ? FAULTED : RETIRED;
        if (step.outcome == RETIRED) {
            position++;
            hide_stepping(kind, &registers);
            pending_signal = kind == BREAKPOINT ? SIGTRAP : 0;
        }
        if (step.outcome != RETIRED || kind == SYSTEM_CALL || kind == BREAKPOINT)
            fprintf(report, "{\"kernel\": %ld}\n", position);
        step.after = registers;
        write_step(steps, &step, &vectors, address, size);
    }
    fprintf(report, "{\"total\": %ld, \"status\": %d}\n", position,
            WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    return fclose(report) != 0 || (steps && fclose(steps) != 0);
}
