// The recording waits for a daemon, but its status is that of the first process.
// status: 5
#include "tasks.h"

int main(void)
{
    struct channel alive = make_pipe();
    if (MUST(fork()) != 0)
        return 5;
    MUST(setsid());
    if (MUST(fork()) != 0)
        return 6;
    MUST(close(alive.writer));
    CHECK(read(alive.reader, guarded(1), 1) == 0);
    nap();
    return ok();
}
