/* Another name under which tools look for the model of a cache. */
#pragma once

#include "dcache.H"
