// A mapping other than the stack that grows when touched.
#include "faults.h"

int main(void)
{
    char *top = free_addresses(1024 * PAGE) + 1023 * PAGE;
    MUST(mmap(top, PAGE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_GROWSDOWN, -1,
              0));
    for (int i = 1; i <= 8; i++)
        store(top - i * PAGE);
    CHECK(top[-8 * PAGE] == 1 && signal_from(load, top + PAGE) == SIGSEGV);
    show(top - 8 * PAGE, 9 * PAGE);
    return ok();
}
