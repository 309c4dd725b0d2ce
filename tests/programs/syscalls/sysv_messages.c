// msgrcv writes a type in front of the bytes that it counts.
#include "check.h"

#include <sys/msg.h>

struct message {
    long type;
    char text[8];
};

int main(void)
{
    int queue = msgget(IPC_PRIVATE, 0600);
    if (!SUPPORTED(queue))
        return ok();
    MUST(msgsnd(queue, &(struct message){1, "first"}, 5, 0));
    MUST(msgsnd(queue, &(struct message){2, "second"}, 6, 0));
    struct msqid_ds *state = GUARDED(struct msqid_ds);
    CHECK(msgctl(queue, IPC_STAT, state) == 0 && state->msg_qnum == 2);
    struct message *message = GUARDED(struct message);
    CHECK(msgrcv(queue, message, 8, 2, 0) == 6 && message->type == 2 &&
          holds(message->text, "second"));
    message = GUARDED(struct message);
    FAILS(msgrcv(queue, message, 2, 0, 0), E2BIG);
    CHECK(msgrcv(queue, message, 2, 0, MSG_NOERROR) == 2 && holds(message->text, "fi\xa5"));
    MUST(msgctl(queue, IPC_INFO, guarded(sizeof(struct msginfo))));
    MUST(msgctl(queue, IPC_RMID, NULL));
    return ok();
}
