// The kernel reads and writes memory that is mapped for writing alone.
#include "check.h"

int main(void)
{
    char *page = map_anonymous(PAGE, MAP_PRIVATE);
    MUST(mprotect(page, PAGE, PROT_WRITE));
    int file = make_file("words", "from a file\n");
    CHECK(pread(file, page, PAGE, 0) == 12);
    CHECK(write(STDOUT_FILENO, page, 12) == 12);
    show(page, 16);
    return ok();
}
