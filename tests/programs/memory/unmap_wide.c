// A range may be unmapped whatever holes it spans, and the recorder's own pages must be one.
#include "check.h"

int main(void)
{
    char *const low = (char *)0x60000000, *const high = (char *)0x90000000;
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    CHECK(mmap(low, PAGE, READ_WRITE, flags, -1, 0) == low);
    CHECK(mmap(high, PAGE, READ_WRITE, flags, -1, 0) == high);
    *low = *high = 1;
    MUST(munmap(low, high + PAGE - low));
    CHECK(mmap(low, PAGE, READ_WRITE, flags, -1, 0) == low);
    CHECK(mmap(high, PAGE, READ_WRITE, flags, -1, 0) == high);
    say("%d %d", *low, *high);
    FAILS(munmap(NULL, -1L), EINVAL);
    return ok();
}
