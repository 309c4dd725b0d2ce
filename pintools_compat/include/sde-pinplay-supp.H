/* Under SDE, a tool does not make its own engine. */
#pragma once

#include "pinplay.H"

inline PINPLAY_ENGINE *sde_tracing_get_pinplay_engine()
{
    static PINPLAY_ENGINE *const engine = new PINPLAY_ENGINE;
    return engine;
}
