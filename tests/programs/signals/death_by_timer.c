// The first process dies in the middle of a loop.
// status: 142
#include "tasks.h"

int main(void)
{
    ok();
    alarm_every(5);
    spin_forever();
}
