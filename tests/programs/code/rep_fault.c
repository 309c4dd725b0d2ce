// A REP instruction faults half-way, the handler mends the page, and the copy goes on.
#include "tasks.h"

static char *target;
static volatile int faults;

static void open_page(UNUSED int signo, siginfo_t *info, void *context)
{
    greg_t *saved = registers(context);
    CHECK(saved[REG_RDI] + saved[REG_RCX] == (greg_t)target + 3 * PAGE);
    CHECK(saved[REG_RDI] <= (greg_t)info->si_addr &&
          is_filled(target, saved[REG_RDI] - (greg_t)target, 's'));
    MUST(mprotect(target + ++faults * PAGE, PAGE, READ_WRITE));
    say("%lld left", saved[REG_RCX]);
}

int main(void)
{
    char *from = memset(map_alone(3 * PAGE), 's', 3 * PAGE), *to = target = map_alone(3 * PAGE);
    MUST(mprotect(target + PAGE, 2 * PAGE, PROT_NONE));
    on_signal(SIGSEGV, open_page, 0);
    long count = 3 * PAGE;
    __asm__ volatile("rep movsb" : "+S"(from), "+D"(to), "+c"(count) : : "memory");
    CHECK(faults == 2 && count == 0 && is_filled(target, 3 * PAGE, 's'));
    return ok();
}
