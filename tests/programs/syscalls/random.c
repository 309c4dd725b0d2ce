// Randomness from the C library, which may use the vDSO, from the kernel and from a device.
#include "check.h"

#include <sys/random.h>

int main(void)
{
    char *bytes = guarded(200);
    CHECK(getrandom(bytes, 200, 0) == 200 && !is_filled(bytes, 200, POISON));
    CHECK(syscall(SYS_getrandom, guarded(7), 7, GRND_NONBLOCK) == 7);
    CHECK(syscall(SYS_getrandom, guarded(PAGE), 2 * PAGE, 0) == PAGE);
    CHECK(read(MUST(open("/dev/urandom", O_RDONLY)), guarded(33), 33) == 33);
    say("%u", arc4random());
    return ok();
}
