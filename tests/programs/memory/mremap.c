// Growing, shrinking and moving private memory.
#include "faults.h"

int main(void)
{
    char *pages = memset(map_alone(4 * PAGE), 'a', 4 * PAGE);
    CHECK(mremap(pages, 4 * PAGE, PAGE, 0) == pages);
    CHECK(signal_from(load, pages + PAGE) == SIGSEGV);
    CHECK(mremap(pages, PAGE, 3 * PAGE, 0) == pages && is_filled(pages + PAGE, 2 * PAGE, 0));

    FAILS(mremap(pages, PAGE, 2 * PAGE, 0), ENOMEM);
    char *moved = MUST(mremap(pages, PAGE, 64 * PAGE, MREMAP_MAYMOVE));
    CHECK(is_filled(moved, PAGE, 'a') && moved[63 * PAGE] == 0);
    CHECK(signal_from(load, pages) == SIGSEGV);

    char *target = memset(map_alone(3 * PAGE), 'b', 3 * PAGE);
    CHECK(mremap(moved, 64 * PAGE, 2 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target);
    CHECK(target[0] == 'a' && target[PAGE] == 0 && target[2 * PAGE] == 'b');

    char *taken = mremap(target, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL);
    if (taken == MAP_FAILED)
        CHECK(errno == EINVAL);
    else
        CHECK(is_filled(taken, PAGE, 'a') && is_filled(target, PAGE, 0));
    show(target, 3 * PAGE);
    return ok();
}
