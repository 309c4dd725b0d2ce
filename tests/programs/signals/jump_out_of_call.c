// A handler abandons a blocking call, which must not write its buffer later.
#include "tasks.h"

#include <setjmp.h>

static sigjmp_buf escape;
static volatile int escapes;

static void leave(UNUSED int signo, UNUSED siginfo_t *info, UNUSED void *context)
{
    escapes++;
    siglongjmp(escape, 1);
}

int main(void)
{
    static struct channel channel;
    static char *abandoned;
    channel = make_pipe();
    abandoned = guarded(4);
    on_signal(SIGALRM, leave, 0);
    sigsetjmp(escape, true);
    if (escapes < 3) {
        ualarm(3000, 0);
        say("unexpected result %zd", read(channel.reader, abandoned, 4));
        return 1;
    }
    put(channel.writer, "data");
    expect(channel.reader, "data");
    CHECK(is_filled(abandoned, 4, POISON));
    return ok();
}
