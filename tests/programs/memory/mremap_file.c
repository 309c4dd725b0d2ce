// A file mapping that grows shows more of the file; one that moves keeps its private changes.
#include "check.h"

int main(void)
{
    int fd = make_filled_file("data", 3 * PAGE, 'f');
    CHECK(pwrite(fd, "tail", 4, 2 * PAGE) == 4);
    char *private = map_file(fd, PAGE, MAP_PRIVATE);
    private[0] = 'p';
    private = MUST(
        mremap(private, PAGE, 3 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, free_addresses(3 * PAGE)));
    CHECK(holds(private, "pf") && holds(private + 2 * PAGE, "tail"));

    char *shared = map_file(fd, PAGE, MAP_SHARED);
    MUST(close(fd));
    MUST(unlink("data"));
    shared = MUST(mremap(shared, PAGE, 3 * PAGE, MREMAP_MAYMOVE));
    CHECK(holds(shared + 2 * PAGE, "tail"));

    // An old size of 0 makes a second mapping of the same pages.
    char *alias = MUST(mremap(shared, 0, PAGE, MREMAP_MAYMOVE));
    strcpy(alias, "both");
    CHECK(holds(shared, "both"));
    return ok();
}
