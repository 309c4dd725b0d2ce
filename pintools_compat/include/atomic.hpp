/* Atomic operations. Every one of them is a full barrier, whichever is asked for. */
#pragma once

namespace ATOMIC
{

enum BARRIER_LD { BARRIER_LD_NONE, BARRIER_LD_NEXT };
enum BARRIER_ST { BARRIER_ST_NONE, BARRIER_ST_PREV };
enum BARRIER_CS { BARRIER_CS_NONE, BARRIER_CS_PREV, BARRIER_CS_NEXT };
enum BARRIER_SWAP { BARRIER_SWAP_NONE, BARRIER_SWAP_PREV, BARRIER_SWAP_NEXT };

namespace OPS
{

template <class T> T Load(const volatile T *place, BARRIER_LD = BARRIER_LD_NONE)
{
    return __atomic_load_n(place, __ATOMIC_SEQ_CST);
}

template <class T> void Store(volatile T *place, T value, BARRIER_ST = BARRIER_ST_NONE)
{
    __atomic_store_n(place, value, __ATOMIC_SEQ_CST);
}

/* These three return the old value. */

template <class T> T Increment(volatile T *place, T amount, BARRIER_CS = BARRIER_CS_NONE)
{
    return __atomic_fetch_add(place, amount, __ATOMIC_SEQ_CST);
}

template <class T> T Swap(volatile T *place, T value, BARRIER_SWAP = BARRIER_SWAP_NONE)
{
    return __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST);
}

template <class T>
T CompareAndSwap(volatile T *place, T expected, T value, BARRIER_CS = BARRIER_CS_NONE)
{
    return __sync_val_compare_and_swap(place, expected, value);
}

template <class T>
bool CompareAndDidSwap(volatile T *place, T expected, T value, BARRIER_CS = BARRIER_CS_NONE)
{
    return __sync_bool_compare_and_swap(place, expected, value);
}

} // namespace OPS
} // namespace ATOMIC
