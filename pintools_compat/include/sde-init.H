/* The start of a tool that was written for SDE. */
#pragma once

#include "sde-pinplay-supp.H"

inline VOID sde_pin_init(int argc, char **argv)
{
    sde_tracing_get_pinplay_engine();
    if (PIN_Init(argc, argv)) {
        std::cerr << KNOB_BASE::StringKnobSummary();
        exit(1);
    }
}

inline VOID sde_init() { sde_tracing_get_pinplay_engine()->Activate(0, nullptr, FALSE, TRUE); }
