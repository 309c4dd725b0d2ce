#pragma once

#include <unistd.h>

#include "pin.H"

/* Tools name their files by it, so it is that of the recorded process. */
inline INT32 getpid_portable() { return PIN_GetPid(); }
