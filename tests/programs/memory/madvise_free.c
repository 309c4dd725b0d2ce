// The kernel may drop freed pages at any later time; MADV_PAGEOUT makes it do so now.
#include "check.h"

int main(void)
{
    char *pages = memset(map_alone(64 * PAGE), 'x', 64 * PAGE);
    CHECK(madvise(pages, 64 * PAGE, MADV_FREE) == 0 || errno == EINVAL);
    pages[0] = 'k';
    CHECK(madvise(pages, 64 * PAGE, MADV_PAGEOUT) == 0 || errno == EINVAL);
    CHECK(pages[0] == 'k' && (pages[PAGE] == 0 || pages[PAGE] == 'x'));
    show(pages, 64 * PAGE);
    return ok();
}
