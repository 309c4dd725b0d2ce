/* pin.H has the constants of XED. Tools include this one within `extern "C"`. */
#pragma once

extern "C++" {
#include "pin.H"
}
