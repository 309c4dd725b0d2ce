#include "runtime/clock.h"

enum { MAX_SHARE = 1 << 24 };

static int32_t slots[CLOCK_SLOTS] __attribute__((aligned(64)));
static uint64_t base;

void clock_wind(uint64_t now, int potential, uint64_t allowance)
{
    int64_t share = lesser(allowance / CLOCK_SLOTS, MAX_SHARE);
    for (size_t i = 0; i < CLOCK_SLOTS; i++)
        slots[i] = -share;
    base = now - potential + share * CLOCK_SLOTS;
}

uint64_t clock_read(int count)
{
    uint64_t now = base + count;
    for (size_t i = 0; i < CLOCK_SLOTS; i++)
        now += slots[i];
    return now;
}

void clock_emit_read(int count)
{
    emit_constant(&hot, RCX, (uint32_t)count);
    emit_add(&hot, RCX, at_absolute(&base));
    for (size_t i = 0; i < CLOCK_SLOTS; i++)
        emit_add(&hot, RCX, at_absolute(&slots[i]));
}

static struct x86_address next_slot(void)
{
    static unsigned turn;
    return at_absolute(&slots[turn++ % CLOCK_SLOTS]);
}

void clock_emit_update(int amount, const void *expired)
{
    emit_add_constant(&hot, next_slot(), amount);
    emit_jump_if(&hot, IF_NOT_NEGATIVE, expired);
}

void clock_emit_update_and_jump(int amount, const void *target, const void *expired)
{
    emit_add_constant(&hot, next_slot(), amount);
    emit_jump_if(&hot, IF_NEGATIVE, target);
    emit_jump(&hot, expired);
}

void clock_emit_update_with_rcx(int amount, const void *expired)
{
    struct x86_address slot = next_slot();
    emit_load(&hot, WIDTH_32, RCX, slot);
    emit_lea(&hot, WIDTH_32, RCX, at_register(RCX, amount));
    emit_store(&hot, WIDTH_32, slot, RCX);
    /* The top byte is zero just when the slot has run out. */
    emit_byte_swap(&hot, WIDTH_32, RCX);
    emit_keep_low_byte(&hot, RCX);
    emit_jump_if_rcx_zero(&hot, expired);
}
