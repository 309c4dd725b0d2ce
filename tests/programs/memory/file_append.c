// Appending fills the mapped tail of the last page, and then the pages after it.
#include "faults.h"

int main(void)
{
    int fd = make_file("data", "head");
    char *map = map_file(fd, 2 * PAGE, MAP_SHARED);
    CHECK(is_filled(map + 4, PAGE - 4, 0));
    int appender = MUST(open("data", O_WRONLY | O_APPEND));
    put(appender, "+one");
    // On Linux, O_APPEND overrides the offset of pwrite.
    CHECK(pwrite(appender, "+two", 4, 0) == 4);
    CHECK(holds(map, "head+one+two"));
    CHECK(signal_from(load, map + PAGE) == SIGBUS);
    CHECK(write(appender, guarded(PAGE), PAGE) == PAGE && map[PAGE] == POISON);
    return ok();
}
