// A file that changes between two mappings, or whose name and inode are reused, is read afresh.
#include "check.h"

static void check_contents(int fd, const char *text)
{
    char *map = map_file(fd, PAGE, MAP_PRIVATE);
    CHECK(holds(map, text));
    MUST(munmap(map, PAGE));
}

int main(void)
{
    struct timespec times[2] = {{.tv_sec = 1}, {.tv_sec = 1}};
    for (int round = 0; round < 3; round++) {
        char text[] = {'0' + round, '\0'};
        int fd = make_file("data", text);
        MUST(futimens(fd, times));
        check_contents(fd, text);
        put(fd, "w");
        MUST(futimens(fd, times));
        check_contents(fd, "w");
        MUST(munmap(memset(map_file(fd, PAGE, MAP_SHARED), 'm', 1), PAGE));
        check_contents(fd, "m");
        MUST(close(fd));
        MUST(unlink("data"));
    }
    return ok();
}
