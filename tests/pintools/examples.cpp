// All examples as one tool, since most of a build goes into the headers. EXAMPLE names one.
#include "pin.H"

static bool IsChosen(const char *name) { return string(getenv("EXAMPLE")) == name; }

static int (*chosen)(int, char **);

// Each has a knob -o, so those of the others are set aside.
#define BEGIN(example) \
    namespace example { \
    template <class T> struct KNOB : LEVEL_BASE::KNOB<T> { \
        KNOB(KNOB_MODE mode, string family, string name, string initial, string purpose) \
            : LEVEL_BASE::KNOB<T>(mode, family, name, initial, purpose, \
                                  IsChosen(#example) ? "" : #example) {} \
    };
#define END(example) \
    bool is_chosen = IsChosen(#example) && (chosen = main); \
    }

BEGIN(branchsim)
#include "../../examples/pintools/branchsim.cpp"
END(branchsim)
BEGIN(cachesim)
#include "../../examples/pintools/cachesim.cpp"
END(cachesim)
BEGIN(inscount)
#include "../../examples/pintools/inscount.cpp"
END(inscount)
BEGIN(malloctrace)
#include "../../examples/pintools/malloctrace.cpp"
END(malloctrace)
BEGIN(memtrace)
#include "../../examples/pintools/memtrace.cpp"
END(memtrace)
BEGIN(routines)
#include "../../examples/pintools/routines.cpp"
END(routines)

int main(int argc, char **argv) { return chosen(argc, argv); }
