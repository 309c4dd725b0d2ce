// The program lies where the runtime would like to be, so the runtime must go elsewhere.
// flags: -no-pie -Wl,-Ttext-segment=0x70000000
#include "check.h"

int main(void)
{
    CHECK((unsigned long)main >> 24 == 0x70);
    say("%d", getpid());
    return ok();
}
