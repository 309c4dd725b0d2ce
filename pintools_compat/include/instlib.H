/* Parts that many tools share: a count of instructions, and filters for the code to instrument. */
#pragma once

#include "control_manager.H"
#include "pin.H"

namespace INSTLIB
{

/* It counts a block as it starts. */
class ICOUNT
{
  public:
    enum mode { ModeInactive = -1, ModeNormal, ModeBoth };

    VOID Activate(mode chosen = ModeNormal)
    {
        if (_mode == ModeInactive)
            TRACE_AddInstrumentFunction(Instrument, this);
        _mode = chosen;
    }

    mode Mode() const { return _mode; }
    UINT64 Count(THREADID thread = 0) const { return Of(thread).all; }
    VOID SetCount(UINT64 count, THREADID thread = 0) { Of(thread) = Counts{count, 0}; }

    /* With each instruction that repeats counted once. It needs ModeBoth. */
    UINT64 CountWithoutRep(THREADID thread = 0) const
    {
        ASSERT(_mode == ModeBoth, "CountWithoutRep needs Activate(ICOUNT::ModeBoth)");
        return Of(thread).all - Of(thread).repeats;
    }

    UINT64 MultiThreadCount() const
    {
        UINT64 sum = 0;
        for (const Counts &counts : _threads)
            sum += counts.all;
        return sum;
    }

  private:
    struct Counts {
        UINT64 all, repeats;
    };

    Counts &Of(THREADID thread) const
    {
        if (thread >= _threads.size())
            _threads.resize(thread + 1);
        return _threads[thread];
    }

    static VOID AddBlock(ICOUNT *self, THREADID thread, UINT32 size)
    {
        self->Of(thread).all += size;
    }

    static VOID AddRepeat(ICOUNT *self, THREADID thread, BOOL is_first)
    {
        self->Of(thread).repeats += !is_first;
    }

    static VOID Instrument(TRACE trace, VOID *self)
    {
        for (BBL bbl = TRACE_BblHead(trace); BBL_Valid(bbl); bbl = BBL_Next(bbl)) {
            BBL_InsertCall(bbl, IPOINT_BEFORE, AFUNPTR(AddBlock), IARG_PTR, self, IARG_THREAD_ID,
                           IARG_UINT32, BBL_NumIns(bbl), IARG_END);
            if (static_cast<ICOUNT *>(self)->_mode == ModeBoth && INS_HasRealRep(BBL_InsTail(bbl)))
                INS_InsertPredicatedCall(BBL_InsTail(bbl), IPOINT_BEFORE, AFUNPTR(AddRepeat),
                                         IARG_PTR, self, IARG_THREAD_ID, IARG_FIRST_REP_ITERATION,
                                         IARG_END);
        }
    }

    mode _mode = ModeInactive;
    mutable std::vector<Counts> _threads;
};

class FILTER_RTN
{
  public:
    explicit FILTER_RTN(const std::string &prefix = "", const std::string &family = "pintool")
        : _names(KNOB_MODE_APPEND, family, prefix + "filter_rtn", "", "only the routines so named")
    {
    }

    VOID Activate() {}
    BOOL SelectTrace(TRACE trace) const { return SelectRtn(TRACE_Rtn(trace)); }

    BOOL SelectRtn(RTN rtn) const
    {
        for (UINT32 n = 0; n < _names.NumberOfValues() && RTN_Valid(rtn); n++)
            if (RTN_Name(rtn) == _names.Value(n))
                return TRUE;
        return _names.NumberOfValues() == 0;
    }

  private:
    KNOB<std::string> _names;
};

class FILTER_LIB
{
  public:
    explicit FILTER_LIB(const std::string &prefix = "", const std::string &family = "pintool")
        : _is_on(KNOB_MODE_WRITEONCE, family, prefix + "filter_no_shared_libs", "0",
                 "leave out shared libraries")
    {
    }

    VOID Activate() {}

    BOOL SelectTrace(TRACE trace) const
    {
        if (!_is_on)
            return TRUE;
        IMG img = IMG_FindByAddress(TRACE_Address(trace));
        return IMG_Valid(img) && IMG_IsMainExecutable(img);
    }

  private:
    KNOB<BOOL> _is_on;
};

class FILTER
{
  public:
    explicit FILTER(const std::string &prefix = "", const std::string &family = "pintool")
        : _routines(prefix, family), _libraries(prefix, family)
    {
    }

    VOID Activate() {}

    BOOL SelectTrace(TRACE trace) const
    {
        return _routines.SelectTrace(trace) && _libraries.SelectTrace(trace);
    }

  private:
    FILTER_RTN _routines;
    FILTER_LIB _libraries;
};

} // namespace INSTLIB
