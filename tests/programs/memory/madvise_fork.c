// Pages that a child does not get, or gets empty.
#include "faults.h"

static char *pages;

static void look(void)
{
    CHECK(signal_from(load, pages) == SIGSEGV);
    CHECK(is_filled(pages + PAGE, PAGE, 0) && pages[2 * PAGE] == 'x' && pages[3 * PAGE] == 'x');
}

int main(void)
{
    pages = memset(map_alone(4 * PAGE), 'x', 4 * PAGE);
    MUST(madvise(pages, PAGE, MADV_DONTFORK));
    MUST(madvise(pages + PAGE, 2 * PAGE, MADV_WIPEONFORK));
    MUST(madvise(pages + 2 * PAGE, PAGE, MADV_KEEPONFORK));
    MUST(madvise(pages + 3 * PAGE, PAGE, MADV_DONTFORK));
    MUST(madvise(pages + 3 * PAGE, PAGE, MADV_DOFORK));
    CHECK(status_of(start_child(look)) == 0);
    CHECK(is_filled(pages, 4 * PAGE, 'x'));
    return ok();
}
