// Protection faults, and an mprotect that fails after changing the pages before a hole.
#include "faults.h"

int main(void)
{
    char *pages = memset(map_alone(4 * PAGE), 'x', 4 * PAGE);
    MUST(mprotect(pages, PAGE, PROT_NONE));
    CHECK(signal_from(load, pages + 5) == SIGSEGV);
    CHECK(fault.code == SEGV_ACCERR && fault.address == pages + 5);
    MUST(mprotect(pages, PAGE, READ_WRITE));
    CHECK(pages[5] == 'x');

    MUST(munmap(pages + 2 * PAGE, PAGE));
    FAILS(mprotect(pages, 4 * PAGE, PROT_READ), ENOMEM);
    CHECK(signal_from(store, pages + PAGE) == SIGSEGV);
    CHECK(signal_from(store, pages + 3 * PAGE) == 0);

    make_file("data", "text");
    char *file = MUST(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, MUST(open("data", O_RDONLY)), 0));
    FAILS(mprotect(file, PAGE, READ_WRITE), EACCES);
    CHECK(signal_from(store, file) == SIGSEGV);
    return ok();
}
