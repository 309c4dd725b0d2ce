// What dropped pages hold next depends on what is behind them.
#include "check.h"

int main(void)
{
    int fd = make_filled_file("data", 2 * PAGE, 'f');
    struct {
        char *pages, after;
    } cases[] = {
        {map_anonymous(2 * PAGE, MAP_PRIVATE), 0},
        {map_anonymous(2 * PAGE, MAP_SHARED), 'x'},
        {map_file(fd, 2 * PAGE, MAP_PRIVATE), 'f'},
        {map_file(fd, 2 * PAGE, MAP_SHARED), 'x'},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char *pages = memset(cases[i].pages, 'x', 2 * PAGE);
        MUST(madvise(pages, 1, MADV_DONTNEED));
        CHECK(is_filled(pages, PAGE, cases[i].after) && pages[PAGE] == 'x');
    }

    // A hole is reported, but the pages on both sides of it are dropped all the same.
    char *pages = memset(map_alone(3 * PAGE), 'x', 3 * PAGE);
    MUST(munmap(pages + PAGE, PAGE));
    FAILS(madvise(pages, 3 * PAGE, MADV_DONTNEED), ENOMEM);
    CHECK(pages[0] == 0 && pages[2 * PAGE] == 0);
    return ok();
}
