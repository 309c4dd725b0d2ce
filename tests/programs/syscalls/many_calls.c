// Enough small calls to fill a log buffer several times.
#include "check.h"

int main(void)
{
    int fd = MUST(open("/dev/urandom", O_RDONLY));
    uint64_t sum = 0, words[128];
    for (int i = 0; i < 3000; i++) {
        CHECK(read(fd, words, sizeof words) == sizeof words);
        sum += words[i % COUNT(words)];
    }
    say("%lx", sum);
    return ok();
}
