// The heap's end moves, and pages that it gives up come back empty.
#include "faults.h"

int main(void)
{
    char *start = MUST(sbrk(0));
    char *page = start + (-(uintptr_t)start & (PAGE - 1));
    MUST(brk(page + 3 * PAGE));
    memset(page, 'x', 3 * PAGE);
    MUST(brk(page + 10));
    CHECK(signal_from(load, page + PAGE) == SIGSEGV);
    MUST(brk(page + 300 * PAGE));
    CHECK(page[9] == 'x' && is_filled(page + PAGE, 299 * PAGE, 0));
    show(page, 2 * PAGE);
    CHECK(syscall(SYS_brk, 1L << 62) == (long)(page + 300 * PAGE));
    return ok();
}
