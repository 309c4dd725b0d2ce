// A little of all that an ELFie must reproduce. It fails if any state is lost on the way.
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

enum { PAGE = 4096, MAPPINGS = 600 };

static __thread long in_tls = 7;
static long behind_gs = 11;
static volatile long sink, handled;

static void on_signal(int number)
{
    handled += number;
}

/* The vector and x87 registers are live throughout, and end up in the general ones. */
__attribute__((noinline, target("avx"))) long crunch(void)
{
    __m256d sums = {1, 2, 3, 4};
    long double wide = 1;
    for (int i = 0; i < 3000; i++) {
        long value;
        __asm__ volatile("mov %%gs:0, %0" : "=r"(value));
        sums = sums * 0.999 + (double)(in_tls += value);
        wide = wide * 0.5L + i;
    }
    return (long)(sums[0] + sums[3] * 3 + wide);
}

static long run_generated_code(void)
{
    unsigned char *code =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long total = 0;
    for (int number = SYS_getuid; number <= SYS_getgid; number += 2) {
        const unsigned char call[] = {0xb8, number, 0, 0, 0, 0x0f, 0x05, 0xc3};
        memcpy(code, call, sizeof call);
        total += ((long (*)(void))code)() + code[5];
    }
    return total;
}

int main(void)
{
    char *pages = mmap(NULL, 2L * MAPPINGS * PAGE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < MAPPINGS; i++)
        pages[2 * i * PAGE] = (char)i;
    syscall(SYS_arch_prctl, ARCH_SET_GS, &behind_gs);
    signal(SIGUSR1, on_signal);
    long total = crunch();

    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    total += now.tv_nsec + (long)__rdtsc() + a + b + c + d;

    int file = open("made", O_RDWR | O_CREAT, 0600);
    total += write(file, &total, sizeof total) + write(1, "text\n", 5);
    long *mapped = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, file, 0);
    total += write(file, &now, sizeof now);
    total += mapped[0] + mapped[2];

    for (long i = 0; i < MAPPINGS; i++)
        total += pages[2 * i * PAGE];
    char *moved = mremap(pages + 2 * PAGE, PAGE, 3 * PAGE, MREMAP_MAYMOVE);
    madvise(pages + 4 * PAGE, PAGE, MADV_DONTNEED);
    raise(SIGUSR1);
    sink = total + run_generated_code() + crunch();
    return *moved != 1 || pages[4 * PAGE] != 0 || handled != SIGUSR1;
}
