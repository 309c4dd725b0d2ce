/* Tells a tool where the warm-up and the region of interest start and stop. */
#pragma once

#include "pin.H"

namespace CONTROLLER
{

/* A pinball gives only the first four after EVENT_INVALID, but handlers name the others too. */
enum EVENT_TYPE {
    EVENT_INVALID,
    EVENT_WARMUP_START,
    EVENT_WARMUP_STOP,
    EVENT_START,
    EVENT_STOP,
    EVENT_PRECOND,
    EVENT_THREADID,
    EVENT_PROLOG_START,
    EVENT_PROLOG_STOP,
    EVENT_EPILOG_START,
    EVENT_EPILOG_STOP,
    EVENT_STATS_RESET,
    EVENT_STATS_EMIT,
    EVENT_STATS_EMIT_RESET
};
static_assert(EVENT_STOP - EVENT_WARMUP_START == int(PINBALL_STOP), "they are in one order");

/* The last two are the thread, and whether the event is for all threads. */
typedef VOID (*CONTROL_HANDLER)(EVENT_TYPE, VOID *value, CONTEXT *, VOID *pc, THREADID, BOOL);

class CONTROL_MANAGER
{
  public:
    explicit CONTROL_MANAGER(const std::string &prefix = "",
                             const std::string &family = "pintool:control",
                             const std::string & = "")
        : _skip(KNOB_MODE_OVERWRITE, family, prefix + "skip", "", "refused: use --start"),
          _length(KNOB_MODE_OVERWRITE, family, prefix + "length", "", "refused: use --length"),
          _control(KNOB_MODE_OVERWRITE, family, prefix + "control", "", "refused: use both")
    {
    }

    VOID RegisterHandler(CONTROL_HANDLER handler, VOID *value, BOOL wants_context = FALSE)
    {
        pinball_add_callback(PINBALL_ON_CONTROL, pinball_word(Notify),
                             pinball_word(new Handler{handler, value, wants_context}));
    }

    VOID Activate()
    {
        for (const KNOB_BASE *knob : {&_skip, &_length, &_control})
            if (knob->SetByUser())
                pinball_detail::refuse(
                    "the controller's knob " + knob->Cmd() +
                    " is not served\n"
                    "choose the region with --start and --length, before the --");
    }

    static std::string EventToString(EVENT_TYPE event)
    {
        static const char *const names[] = {"invalid", "warmup-start", "warmup-stop", "start",
                                            "stop"};
        return names[event <= EVENT_STOP ? event : EVENT_INVALID];
    }

  private:
    struct Handler {
        CONTROL_HANDLER function;
        VOID *value;
        BOOL wants_context;
    };

    static VOID Notify(UINT32 control, CONTEXT *context, VOID *pc, THREADID thread,
                       Handler *handler)
    {
        handler->function(EVENT_TYPE(EVENT_WARMUP_START + control), handler->value,
                          handler->wants_context ? context : nullptr, pc, thread, TRUE);
    }

    KNOB<std::string> _skip, _length, _control;
};

} // namespace CONTROLLER
