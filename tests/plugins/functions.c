/* Functions that are called, and left, in every way; and variables to watch. */
#include "scene.h"

#include <setjmp.h>

static volatile long sink;
static jmp_buf escape;

OPAQUE static long many(long a, long b, long c, long d, long e, long f, long g, const char *text)
{
    return a + b + c + d + e + f + g - text[0];
}

OPAQUE static double mix(double x, int times, double y)
{
    return x * times + y;
}

OPAQUE static long factorial(long n)
{
    if (n <= 1)
        return 1;
    sink = factorial(n - 1);
    return n * sink;
}

OPAQUE static long tail_end(long n)
{
    return n + 1;
}

OPAQUE static long tail_start(long n)
{
    return tail_end(2 * n);
}

OPAQUE static long maybe_jump(long n)
{
    if (n % 2)
        longjmp(escape, 1);
    return n;
}

static inline __attribute__((always_inline)) void inlined(void)
{
    sink = tail_end(100);
}

long count_down(long n);
__asm__(".text; .type count_down, @function; count_down: dec %rdi; jnz count_down;"
        "mov $42, %eax; ret; .size count_down, . - count_down");

static void calls(void)
{
    static const char *volatile text = "measure me";
    sink = many(1, 2, 3, 4, 5, -6, 7, "text");
    sink = mix(1.5, 4, 0.25);
    sink = factorial(4);
    sink = tail_start(10);
    inlined();
    for (volatile long n = 0; n < 5; n++)
        if (!setjmp(escape))
            sink = maybe_jump(n);
    sink = count_down(3);
    sink = strlen(text);
}

OPAQUE static long slow(long n)
{
    for (int i = 0; i < 2000; i++)
        sink++;
    return -n;
}

static void *call_slowly(void *first)
{
    for (long n = 0; n < 10; n++)
        sink = slow((long)first + n);
    return NULL;
}

OPAQUE static long split(void)
{
    sink = fork();
    return sink;
}

static void together(void)
{
    pthread_t first = spawn(call_slowly, 100), second = spawn(call_slowly, 200);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
    sink = slow(split() ? 1 : 2);
    wait(NULL);
}

static volatile int balance = 5;
static volatile struct {
    int before, middle, after;
} trio;
static char message[16];
static char big[1 << 22];

OPAQUE static void deposit(int amount)
{
    balance += amount;
}

static void variables(void)
{
    deposit(10);
    deposit(0);
    deposit(-20);

    trio.before = 1;
    trio.middle = 2;
    trio.after = 3;

    int ends[2];
    MUST(pipe(ends));
    MUST(write(ends[1], "hello", 5));
    MUST(read(ends[0], message + 2, 10));

    ((volatile char *)big)[sizeof big - 1] = 9;
    char *start = big + 1000;
    size_t count = 3 << 20;
    __asm__ volatile("rep stosb" : "+D"(start), "+c"(count) : "a"(7) : "memory");
}

static void shared(void)
{
    volatile int *word = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sink = tail_end((long)word);
    *word = 1;
    if (!fork()) {
        *word = 2;
        deposit(1);
        _exit(0);
    }
    wait(NULL);
    *word = 3;
    mmap((void *)word, PAGE, READ_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *word = 4;
    deposit(2);
}

int main(UNUSED int argc, char **argv)
{
    static const struct scene scenes[] = {
        SCENE(calls),
        SCENE(together),
        SCENE(variables),
        SCENE(shared),
    };
    return play(scenes, COUNT(scenes), argv);
}
