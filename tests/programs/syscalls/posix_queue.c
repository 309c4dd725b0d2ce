// A POSIX message queue, with priorities and attributes.
#include "check.h"

#include <mqueue.h>

int main(void)
{
    char name[32];
    sprintf(name, "/pinball-test-%d", getpid());
    struct mq_attr size = {.mq_maxmsg = 2, .mq_msgsize = 16};
    mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, &size);
    if (!SUPPORTED(queue))
        return ok();
    MUST(mq_unlink(name));
    MUST(mq_send(queue, "low", 3, 1));
    MUST(mq_send(queue, "high", 4, 9));
    struct mq_attr *state = GUARDED(struct mq_attr);
    CHECK(mq_getattr(queue, state) == 0 && state->mq_curmsgs == 2);
    char *text = guarded(16);
    unsigned *priority = GUARDED(unsigned);
    CHECK(mq_receive(queue, text, 16, priority) == 4 && holds(text, "high") && *priority == 9);
    CHECK(mq_receive(queue, guarded(16), 16, NULL) == 3);
    FAILS(mq_timedreceive(queue, text, 16, priority, MILLISECONDS(0)), ETIMEDOUT);
    return ok();
}
