// Mappings that are far too large to copy.
#include "check.h"

#define GIGABYTE (1L << 30)

int main(void)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char *reserved = MUST(mmap(NULL, 1024 * GIGABYTE, PROT_NONE, flags, -1, 0));
    MUST(mprotect(reserved + 500 * GIGABYTE, PAGE, READ_WRITE));
    show(strcpy(reserved + 500 * GIGABYTE, "island"), 1);

    for (int sharing = MAP_SHARED; sharing <= MAP_PRIVATE; sharing++) {
        char *large = map_anonymous(16 * GIGABYTE, sharing | MAP_NORESERVE);
        for (long i = 0; i < 16; i++)
            large[i * GIGABYTE] = i;
        show(large + 9 * GIGABYTE, 2 * PAGE);
    }

    int fd = make_file("holes", "start");
    CHECK(pwrite(fd, "end", 3, 16 * GIGABYTE) == 3);
    char *file = map_file(fd, 16 * GIGABYTE + 3, MAP_SHARED);
    CHECK(holds(file, "start") && file[5 * GIGABYTE] == 0 && holds(file + 16 * GIGABYTE, "end"));
    MUST(unlink("holes"));
    return ok();
}
