/*
 * Pin's interface, for tools that run on a pinball. docs/pintool-calls.md lists the calls.
 *
 * It is all inline, over the C interface in pinball/library.h, so a tool links against nothing.
 */
#pragma once

#include "pinball/types.H"

#include "pinball/enumerations.H"
#include "pinball/glue.H"
#include "pinball/registers.H"
#include "pinball/text.H"
#include "pinball/locks.H"

#include "pinball/calls.H"

#include "pinball/knobs.H"

#include "pinball/helpers.H"
#include "pinball/refusals.H"

/* Pin spreads its names over these. Here each of them has all. */
namespace LEVEL_CORE { using namespace LEVEL_BASE; }
namespace LEVEL_PINCLIENT { using namespace LEVEL_BASE; }
namespace LEVEL_VM { using namespace LEVEL_BASE; }
using namespace LEVEL_BASE;

/*
 * Older tools count on the header for `using namespace std`, while newer ones may have a `count` or
 * a `size` of their own. The default serves most of both.
 */
#ifndef PINBALL_STD
#define PINBALL_STD 1
#endif
#if PINBALL_STD == 1
namespace LEVEL_BASE {
using std::cerr; using std::cin; using std::cout; using std::endl; using std::flush;
using std::dec; using std::hex; using std::setfill; using std::setprecision; using std::setw;
using std::showbase; using std::noshowbase; using std::ios; using std::ios_base;
using std::fstream; using std::ifstream; using std::ofstream; using std::istream; using std::ostream;
using std::istringstream; using std::ostringstream; using std::stringstream;
using std::make_pair; using std::map; using std::pair; using std::string; using std::vector;
}
#elif PINBALL_STD == 2
#include <climits>
#include <cmath>
#include <unistd.h>
using namespace std;
#endif
