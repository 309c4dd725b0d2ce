// New mappings hold zeros, also where they replace or follow old ones.
#include "faults.h"

int main(void)
{
    char *pages = memset(map_alone(4 * PAGE), 'x', 4 * PAGE);
    MUST(mmap(pages + PAGE, PAGE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
    CHECK(pages[PAGE - 1] == 'x' && is_filled(pages + PAGE, PAGE, 0) && pages[2 * PAGE] == 'x');
    MUST(munmap(pages + 2 * PAGE, 1));
    CHECK(signal_from(load, pages + 3 * PAGE - 1) == SIGSEGV && fault.code == SEGV_MAPERR);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    FAILS(mmap(pages, PAGE, READ_WRITE, flags, -1, 0), EEXIST);
    MUST(mmap(pages + 2 * PAGE, PAGE, READ_WRITE, flags, -1, 0));
    CHECK(is_filled(pages + 2 * PAGE, PAGE, 0));
    show(pages, 4 * PAGE);

    char *low = map_anonymous(PAGE, MAP_PRIVATE | MAP_32BIT | MAP_POPULATE);
    CHECK((uintptr_t)low < 1UL << 31 && *low == 0);
    say("%p %p", low, map_anonymous(PAGE, MAP_SHARED));
    FAILS(mmap(NULL, 0, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), EINVAL);
    FAILS(munmap(pages + 1, PAGE), EINVAL);
    return ok();
}
