/* Another name under which tools look for the constants of XED. */
#pragma once

#include "xed-interface.h"
