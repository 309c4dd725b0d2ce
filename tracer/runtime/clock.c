#include "runtime/clock.h"

enum { MAX_SHARE = 1 << 24, READABLE_SLOTS = 4 };

static uint64_t base;
static bool is_readable;

static size_t slot_count(void)
{
    return is_readable ? READABLE_SLOTS : CLOCK_SLOTS;
}

void clock_set_readable(bool readable)
{
    is_readable = readable;
}

void clock_wind(uint64_t now, int potential, uint64_t allowance)
{
    int64_t share = lesser(allowance / slot_count(), MAX_SHARE);
    for (size_t i = 0; i < slot_count(); i++)
        clock_slots[i] = -share;
    base = now - potential + share * slot_count();
}

uint64_t clock_read(int count)
{
    uint64_t now = base + count;
    for (size_t i = 0; i < slot_count(); i++)
        now += clock_slots[i];
    return now;
}

void clock_emit_read(int count, enum x86_register to, enum x86_register scratch)
{
    emit_load(&hot, WIDTH_32, to, at_absolute(&base));
    for (size_t i = 0; i < slot_count(); i++) {
        emit_load(&hot, WIDTH_32, scratch, at_absolute(&clock_slots[i]));
        emit_lea(&hot, WIDTH_32, to, (struct x86_address){to, scratch, 0, i ? 0 : count});
    }
}

static struct x86_address next_slot(void)
{
    static unsigned turn;
    return at_absolute(&clock_slots[turn++ % slot_count()]);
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
