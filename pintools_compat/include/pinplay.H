/* PinPlay's engine. Here a tool always runs on a replay, so there is little left for it to do. */
#pragma once

#include "instlib.H"

namespace pinball_detail
{

inline INSTLIB::ICOUNT &replayed_instructions()
{
    static auto &count = *new INSTLIB::ICOUNT;
    return count;
}

inline bool &wants_replayed_instructions()
{
    static bool value;
    return value;
}

/* Counting costs time, so it is only for a tool whose code has ReplayerGetICount somewhere. */
template <class> struct counting_request {
    static const bool is_made;
};
template <class T> const bool counting_request<T>::is_made = wants_replayed_instructions() = true;

} // namespace pinball_detail

class PINPLAY_ENGINE
{
  public:
    VOID Activate(int, char **, BOOL is_logging, BOOL /* is_replaying */)
    {
        if (is_logging)
            pinball_detail::refuse(
                "PINPLAY_ENGINE::Activate is asked to log, but a tool only replays\n"
                "record with `pinball record`, and cut regions with `pinball slice`");
        if (pinball_detail::wants_replayed_instructions())
            pinball_detail::replayed_instructions().Activate(INSTLIB::ICOUNT::ModeBoth);
    }

    BOOL IsLoggerActive() const { return FALSE; }
    BOOL IsReplayerActive() const { return TRUE; }
    std::string LoggerGetBaseName() const { return ""; }
    std::string ReplayerGetBaseName() const { return _name.Value(); }

    /* Up to the end of the block that the thread is in. */
    template <class T = void> UINT64 ReplayerGetICount(THREADID thread = PIN_ThreadId()) const
    {
        (void)pinball_detail::counting_request<T>::is_made;
        return pinball_detail::replayed_instructions().CountWithoutRep(thread);
    }

  private:
    KNOB<std::string> _name{KNOB_MODE_WRITEONCE, "pintool:replay", "replay:basename", "pinball",
                            "what ReplayerGetBaseName gives"};
};
