/*
 * Runs a program under ptrace, one instruction at a time: the processor's own answer to "what
 * is the state after N instructions?". It shares no code with the product.
 *
 *     stepper REPORT ADDRESS SIZE PROGRAM < increasing positions
 *
 * REPORT gets one JSON object a line:
 *
 *     {"stop": N, "registers": {...}, "memory": "hex"}   at each requested position
 *     {"kernel": N}                                      a system call or a signal acts at N
 *     {"total": N, "status": S}                          last
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TRAP_FLAG = 0x100, MAX_LENGTH = 15 };

/* The instructions that single-stepping treats specially, or that can see it. */
enum kind { ORDINARY, STRING, PUSH_FLAGS, SYSTEM_CALL };

static pid_t child;
static int memory;

static enum kind classify(unsigned long address)
{
    static const unsigned char prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64,
                                             0x65, 0x66, 0x67, 0xf2, 0xf3};
    unsigned char code[MAX_LENGTH + 2] = {0};
    if (pread(memory, code, MAX_LENGTH, (off_t)address) < 0)
        return ORDINARY;

    const unsigned char *opcode = code;
    while ((*opcode & 0xf0) == 0x40 || memchr(prefixes, *opcode, sizeof prefixes))
        opcode++;
    if ((*opcode >= 0xa4 && *opcode <= 0xa7) || (*opcode >= 0xaa && *opcode <= 0xaf))
        return STRING;
    if (*opcode == 0x9c)
        return PUSH_FLAGS;
    return opcode[0] == 0x0f && opcode[1] == 0x05 ? SYSTEM_CALL : ORDINARY;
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
    if (argc < 5)
        errx(2, "usage: stepper REPORT ADDRESS SIZE PROGRAM < POSITIONS");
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
    for (;;) {
        if (position == stop) {
            report_stop(report, position, &registers, address, size);
            stop = next_stop();
        }
        unsigned long from = registers.rip;
        enum kind kind = classify(from);
        long delivered = pending_signal;
        if (ptrace(PTRACE_SINGLESTEP, child, NULL, delivered) < 0)
            err(1, "stepping");
        status = wait_for_child();
        if (!WIFSTOPPED(status)) {
            position += !delivered && kind == SYSTEM_CALL;
            break;
        }
        registers = read_registers();

        /* Neither a fault nor the entry to its handler retires an instruction. */
        pending_signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
        if (delivered || pending_signal) {
            fprintf(report, "{\"kernel\": %ld}\n", position);
            continue;
        }
        /* A REP instruction traps after each iteration. */
        if (kind == STRING && registers.rip == from)
            continue;
        position++;
        hide_stepping(kind, &registers);
        if (kind == SYSTEM_CALL)
            fprintf(report, "{\"kernel\": %ld}\n", position);
    }
    fprintf(report, "{\"total\": %ld, \"status\": %d}\n", position,
            WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    return fclose(report) != 0;
}
