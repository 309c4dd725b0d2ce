// With dumping off, an unprivileged tracer can no longer open the program's /proc entries.
#include "tasks.h"

int main(void)
{
    MUST(prctl(PR_SET_DUMPABLE, 0));
    CHECK(prctl(PR_GET_DUMPABLE) == 0);
    int fd = make_file("data", "secret");
    expect(fd, "secret");
    MUST(fstat(fd, GUARDED(struct stat)));
    CHECK(holds(map_file(fd, PAGE, MAP_PRIVATE), "secret"));
    put(MUST(dup(STDOUT_FILENO)), "still heard\n");
    on_signal(SIGUSR1, count_signal, 0);
    CHECK(raise(SIGUSR1) == 0 && signals_seen == 1);
    return ok();
}
