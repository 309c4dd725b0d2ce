/* pin.H has all that tools look for here. */
#pragma once

#include "pin.H"
