// A program with no C library that makes the recorder write nearly every kind of record.
// Its argument chooses a part. Each prints a hash of all that it has taken in.
#include <asm/signal.h>
#include <asm/unistd.h>
#include <linux/fcntl.h>
#include <linux/futex.h>
#include <linux/mman.h>
#include <linux/sched.h>
#include <stddef.h>
#include <stdint.h>

enum { PAGE = 4096, READ_WRITE = PROT_READ | PROT_WRITE };

static uint64_t hash = 1;
static volatile int alarms;

static long call(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#define SIX(a, b, c, d, e, f, ...) (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)
#define SYSTEM(name, ...) call(__NR_##name, SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0))

static void mix(uint64_t value)
{
    hash = (hash ^ value) * 0x100000001b3 + (hash >> 29);
}

static void show(char label)
{
    char line[19] = {label, ' ', [18] = '\n'};
    for (int i = 0; i < 16; i++)
        line[2 + i] = "0123456789abcdef"[hash >> 4 * i & 15];
    SYSTEM(write, 1, line, sizeof line);
}

static void inputs(void)
{
    uint64_t bytes[4], now[2];
    uint32_t low, high, a = 1, b, c, d;
    SYSTEM(getrandom, bytes, sizeof bytes);
    SYSTEM(clock_gettime, 0, now);
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
    __asm__ volatile("cpuid" : "+a"(a), "=b"(b), "=c"(c), "=d"(d));
    mix(bytes[3] + now[1] + low + high + c + (uint64_t)(now[1] / 3.0));
    show('i');
}

static void memory(void)
{
    char *area = (char *)SYSTEM(mmap, 0, 4 * PAGE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    area[0] = area[PAGE] = 7;
    SYSTEM(madvise, area, PAGE, MADV_DONTNEED);
    SYSTEM(mremap, area + PAGE, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, area + 3 * PAGE);
    mix(area[0] + area[3 * PAGE]);
    area[0] = (char)0xc3; // ret
    SYSTEM(mprotect, area, PAGE, PROT_READ | PROT_EXEC);
    ((void (*)(void))area)();
    SYSTEM(munmap, area, 4 * PAGE);

    long file = SYSTEM(memfd_create, "shared"), offset = 0;
    SYSTEM(ftruncate, file, 2 * PAGE);
    volatile char *view = (char *)SYSTEM(mmap, 0, 4 * PAGE, READ_WRITE, MAP_SHARED, file);
    SYSTEM(pwrite64, file, "kernel\n", 7, 0);
    view[PAGE] = 9;
    SYSTEM(fallocate, file, 3, PAGE, PAGE); // punches a hole
    SYSTEM(ftruncate, file, 4 * PAGE);
    mix(view[0] + view[PAGE] + view[3 * PAGE]);
    SYSTEM(sendfile, 1, file, &offset, 7);
    SYSTEM(munmap, view, 4 * PAGE);

    view = (char *)SYSTEM(mmap, 0, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1);
    view[0] = 4;
    SYSTEM(madvise, view, PAGE, MADV_REMOVE);
    mix(view[0]);
    show('m');
}

void restore(void);
__asm__("restore: mov $15, %eax; syscall");

static void on_signal(int signal, void (*handler)(int))
{
    long action[] = {(long)handler, SA_RESTORER, (long)restore, 0};
    SYSTEM(rt_sigaction, signal, action, 0, 8);
}

static char guarded[2 * PAGE] __attribute__((aligned(PAGE)));

static void count_alarm(int signal)
{
    alarms += signal == SIGALRM;
}

static void unguard(int signal)
{
    mix(signal);
    SYSTEM(mprotect, guarded + PAGE, PAGE, READ_WRITE);
}

static void signals(void)
{
    long timer[] = {0, 0, 0, 300};
    on_signal(SIGALRM, count_alarm);
    SYSTEM(setitimer, 0, timer);
    while (!alarms)
        mix(1);
    on_signal(SIGSEGV, unguard);
    SYSTEM(mprotect, guarded + PAGE, PAGE, PROT_READ);
    char *to = guarded + PAGE - 10;
    size_t count = 20;
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(5) : "memory");
    mix(guarded[PAGE + 9]);
    show('s');
}

static volatile uint64_t contested;

static void race(void)
{
    for (int i = 0; i < 20000; i++)
        contested = contested * 3 + i;
}

static void threads(void)
{
    static char stack[4 * PAGE] __attribute__((aligned(16)));
    static volatile int alive = 1;
    long flags = CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_CHILD_CLEARTID,
         result = __NR_clone;
    register long cleared __asm__("r10") = (long)&alive;
    __asm__ volatile("syscall; test %%eax, %%eax; jnz 1f;"
                     "call *%%rbx; mov $60, %%eax; xor %%edi, %%edi; syscall; 1:"
                     : "+a"(result)
                     : "D"(flags), "S"(stack + sizeof stack), "r"(cleared), "b"(race)
                     : "rcx", "r11", "memory");
    race();
    while (alive)
        SYSTEM(futex, &alive, FUTEX_WAIT, 1);
    mix(contested);
    show('t');
}

static void processes(char *program)
{
    volatile uint64_t *shared =
        (uint64_t *)SYSTEM(mmap, 0, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1);
    char *arguments[] = {program, "crash", NULL};
    int status = 0;
    if (!SYSTEM(fork, 0)) {
        *shared = SYSTEM(getpid, 0);
        SYSTEM(execve, program, arguments, arguments + 2);
    }
    SYSTEM(wait4, -1, &status);
    mix(*shared + status);
    show('p');
}

void start(char **stack)
{
    char part = stack[2][0];
    inputs();
    if (part == 'c')
        *(volatile int *)8 = 0;
    while (part == 'e')
        memory();
    if (part == 'a') {
        memory();
        signals();
        threads();
        processes(stack[1]);
    }
    SYSTEM(exit_group, 3);
}

__asm__(".globl _start; _start: mov %rsp, %rdi; call start");
