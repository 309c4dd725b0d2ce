/* Loops whose instructions each do one known thing. */
#include <string.h>
#include <sys/mman.h>

enum { ROUNDS = 50000 };
char far[(long)ROUNDS * 64];

/* Five instructions, of which only the first touches memory, and always a new line of it. */
__attribute__((noipa)) static void stride(const char *at, long rounds)
{
    __asm__ volatile("1: mov (%0), %%al; add $64, %0; nop; dec %1; jnz 1b" /* the loop */
                     : "+r"(at), "+r"(rounds)
                     :
                     : "rax", "cc", "memory");
}

__attribute__((noipa)) static void guess(unsigned state)
{
    static volatile unsigned heads;
    for (int i = 0; i < ROUNDS; i++)
        if ((state = state * 1664525 + 1013904223) >> 31)
            heads++;
}

static void generate(void)
{
    static const char code[] = "\xff\xcf\x75\xfc\xc3"; /* dec edi; jnz; ret */
    int access = PROT_READ | PROT_WRITE | PROT_EXEC;
    void *page = mmap(NULL, 4096, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ((void (*)(int))memcpy(page, code, sizeof code))(ROUNDS);
}

int main(void)
{
    stride(far, ROUNDS);
    guess(1);
    generate();
}
