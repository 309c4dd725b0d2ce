// A static program at a fixed address, with an image that covers half of the low 2 GB.
// flags: -static
#include "check.h"

static volatile char image[1L << 30];

int main(void)
{
    CHECK((uintptr_t)image < 1UL << 31);
    image[sizeof image - 1] = 1;
    CHECK(image[0] == 0);
    MUST(clock_gettime(CLOCK_REALTIME, GUARDED(struct timespec)));
    return ok();
}
