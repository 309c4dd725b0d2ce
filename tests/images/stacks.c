/*
 * Single-steps itself, and at each instruction writes its registers, its stack and what glibc's
 * backtrace() makes of them. They are taken in the handler, which has a stack of its own.
 */
#define _GNU_SOURCE
#include <alloca.h>
#include <execinfo.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define RED_ZONE 128
#define TRAP_FLAG 0x100

extern char *__libc_stack_end;
static char handler_stack[1 << 16];
static FILE *out;
static volatile int sink;

static void put(const void *start, const void *end)
{
    uint64_t header[] = {(uint64_t)start, (uint64_t)end - (uint64_t)start};
    fwrite(header, sizeof header, 1, out);
    fwrite(start, header[1], 1, out);
}

static void on_step(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    greg_t *stepped = ((ucontext_t *)context)->uc_mcontext.gregs;
    void *trace[64];
    int depth = backtrace(trace, 64);
    ucontext_t own;
    getcontext(&own);
    put(trace, trace + depth);
    put(own.uc_mcontext.gregs, own.uc_mcontext.gregs + NGREG);
    put(stepped, stepped + NGREG);
    put((char *)own.uc_mcontext.gregs[REG_RSP], stepped + NGREG);
    put((char *)stepped[REG_RSP] - RED_ZONE, __libc_stack_end + 16);
}

static inline __attribute__((always_inline)) void inlined(void (*callback)(void))
{
    callback(); /* in inlined */
    sink++;
}

static KEEP void leaf(void)
{
    sink++;
}

static KEEP void realigned(int size)
{
    _Alignas(64) volatile char aligned[64];
    volatile char *variable = alloca(size);
    aligned[0] = variable[0] = 1;
    inlined(leaf); /* in realigned */
    sink += aligned[0];
}

static KEEP int recursive(int depth)
{
    if (!depth) {
        realigned(sink % 8 + 1);
        return 0;
    }
    int before = sink;
    return recursive(depth - 1) ^ before ^ sink;
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static KEEP void through_libraries(void)
{
    int numbers[] = {3, 1, 2};
    struct timespec now;
    qsort(numbers, 3, sizeof *numbers, compare);
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    sink += numbers[0];
}

void set_flags(uint64_t flags);
__asm__(".pushsection .text\n"
        "set_flags: .cfi_startproc\n"
        "push %rdi; .cfi_adjust_cfa_offset 8\n"
        "popf; .cfi_adjust_cfa_offset -8\n"
        "ret; .cfi_endproc\n"
        ".popsection");

static KEEP __attribute__((noreturn)) void finish(void)
{
    set_flags(0);
    fclose(out);
    _exit(0);
}

/* Its return address lies past its end. */
static KEEP __attribute__((noreturn)) void last_call(void)
{
    sink++;
    finish();
}

static KEEP void through_generated(void (*generated)(void (*)(void)))
{
    generated(leaf);
    sink++;
}

static void *generate(void)
{
    /* push %rbp; mov %rsp, %rbp; sub $16, %rsp; call *%rdi; leave; ret */
    static const char code[] = "\x55\x48\x89\xe5\x48\x83\xec\x10\xff\xd7\xc9\xc3";
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    return page;
}

static void put_maps(void)
{
    static char maps[1 << 16];
    FILE *file = fopen("/proc/self/maps", "r");
    put(maps, maps + fread(maps, 1, sizeof maps, file));
    char *vdso = (char *)getauxval(AT_SYSINFO_EHDR), key[32];
    sprintf(key, "%lx-", (unsigned long)vdso);
    put(vdso, (char *)strtoul(strstr(maps, key) + strlen(key), NULL, 16));
}

int main(void)
{
    void *first;
    backtrace(&first, 1); /* It loads libgcc. */
    out = stdout;
    char *generated = generate();
    put_maps();
    put(generated, generated + 4096);

    stack_t stack = {.ss_sp = handler_stack, .ss_size = sizeof handler_stack};
    struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaltstack(&stack, NULL);
    sigaction(SIGTRAP, &action, NULL);
    set_flags(TRAP_FLAG);
    sink += recursive(sink + 3); /* in main */
    through_libraries();
    through_generated((void (*)(void (*)(void)))generated);
    last_call();
}
