// The call that sends SIGKILL never returns.
// status: 137
#include "check.h"

int main(void)
{
    ok();
    kill(getpid(), SIGKILL);
    return 1;
}
