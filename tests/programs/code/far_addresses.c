// Targets and return addresses that share their low bits, at the edges of what a displacement
// holds.
#include "jit.h"

static const uint64_t highs[] = {0, 1, 0x7f, 0x80, 0x81, 0xff, 0x100, 0x2a7f, 0x2a80, 0x2aff};
static const uint64_t lows[] = {0x40000000, 0x80000000, 0xc0000000, 0x100000000};
static const unsigned char call_rdi[] = {0xff, 0xd7};

enum { PLACES = sizeof highs / sizeof *highs * sizeof lows / sizeof *lows };

static int nothing(void)
{
    return -1;
}

static int (*inner)(void *);

static int call_inner(void)
{
    return inner(nothing) + 1;
}

int main(void)
{
    for (int offset = -1; offset <= 1; offset++) {
        char *places[PLACES];
        int count = 0;
        for (size_t i = 0; i < PLACES; i++) {
            char *page = (char *)((highs[i / 4] << 32) + lows[i % 4] - PAGE);
            int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
            if (mmap(page, 2 * PAGE, PROT_READ | PROT_WRITE, flags, -1, 0) != page)
                continue;
            char *place = places[count] = page + PAGE + offset;
            memcpy(place - sizeof call_rdi, call_rdi, sizeof call_rdi);
            emit_function(place, count++);
            MUST(mprotect(page, 2 * PAGE, PROT_READ | PROT_EXEC));
        }
        CHECK(count > PLACES / 2);
        for (int round = 0; round < 4; round++) {
            for (int i = 0; i < count; i++) {
                CHECK(call(places[i]) == i);
                // The inner call takes the outer one's place in the table of returns.
                int (*outer)(void *) = (void *)(places[i] - sizeof call_rdi);
                CHECK(outer(nothing) == i);
                inner = (void *)(places[(i + round) % count] - sizeof call_rdi);
                CHECK(outer(call_inner) == i);
            }
        }
        for (int i = 0; i < count; i++)
            MUST(munmap(places[i] - offset - PAGE, 2 * PAGE));
    }
    return ok();
}
