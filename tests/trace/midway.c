/* A string instruction that faults halfway, and is then taken up again. */
#include <signal.h>
#include <sys/mman.h>

enum { PAGE = 4096 };
static char pages[2 * PAGE] __attribute__((aligned(PAGE)));

static void allow(int number)
{
    (void)number;
    mprotect(pages + PAGE, PAGE, PROT_READ | PROT_WRITE);
}

int main(void)
{
    signal(SIGSEGV, allow);
    mprotect(pages + PAGE, PAGE, PROT_NONE);
    char *next = pages;
    unsigned long count = sizeof pages;
    __asm__ volatile("rep stosb" : "+D"(next), "+c"(count) : "a"(1) : "memory");
    return pages[PAGE] != 1;
}
