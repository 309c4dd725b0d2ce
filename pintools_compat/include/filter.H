/* Another name under which tools look for the filters. */
#pragma once

#include "instlib.H"
