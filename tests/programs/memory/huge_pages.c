// Transparent huge pages, and reserved ones where the machine has any.
#include "check.h"

#define HUGE (2L << 20)

int main(void)
{
    char *area = map_anonymous(3 * HUGE, MAP_PRIVATE);
    char *aligned = area + (-(uintptr_t)area & (HUGE - 1));
    CHECK(madvise(aligned, HUGE, MADV_HUGEPAGE) == 0 || errno == EINVAL);
    memset(aligned, 'h', HUGE);
    MUST(madvise(aligned + PAGE, PAGE, MADV_DONTNEED));
    CHECK(aligned[0] == 'h' && aligned[PAGE] == 0 && aligned[2 * PAGE] == 'h');

    // The kernel rounds this length up to a whole huge page.
    char *huge = mmap(NULL, PAGE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
    if (huge != MAP_FAILED)
        show(strcpy(huge + HUGE - 8, "huge"), 1);
    return ok();
}
