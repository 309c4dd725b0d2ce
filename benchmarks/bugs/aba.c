/* ABA: the top of a lock-free stack is the same slot again, but what lies under it has changed. */
#include "bug.h"

enum { SLOTS = 4, SLOT_MASK = 0xff, VERSION = 0x100 };

static atomic_uint top; /* a free slot; the mended stack has a version in the upper bits */
static atomic_uint below[SLOTS] = {1, 2, 3, SLOTS};
static atomic_bool is_taken[SLOTS];

static bool replace_top(unsigned seen, unsigned slot)
{
    unsigned version = MENDED ? (seen & ~SLOT_MASK) + VERSION : 0;
    return atomic_compare_exchange_strong(&top, &seen, version | slot);
}

static unsigned take(void)
{
    for (;;) {
        unsigned seen = top, slot = seen & SLOT_MASK;
        if (replace_top(seen, below[slot])) {
            bool was_taken = atomic_exchange(&is_taken[slot], true);
            assert(!was_taken);
            return slot;
        }
    }
}

static void give_back(unsigned slot)
{
    is_taken[slot] = false;
    unsigned seen;
    do {
        seen = top;
        below[slot] = seen & SLOT_MASK;
    } while (!replace_top(seen, slot));
}

static void *use_two_slots(void *unused)
{
    unsigned input = take(), output = take();
    work(100);
    give_back(input);
    work(100);
    give_back(output);
    return unused;
}

int main(void)
{
    pthread_t first = start(use_two_slots, NULL), second = start(use_two_slots, NULL);
    join(first);
    join(second);
    for (int i = 0; i < SLOTS; i++) {
        assert((top & SLOT_MASK) < SLOTS);
        take();
    }
}
