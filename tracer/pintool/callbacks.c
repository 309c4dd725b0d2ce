#include "pintool/callbacks.h"

#include "pintool/channel.h"

struct callback {
    pinball_word function, value;
};

static VECTOR(struct callback) callbacks[PINBALL_CALLBACK_COUNT];

void pinball_add_callback(pinball_word kind, pinball_word function, pinball_word value)
{
    if (kind >= PINBALL_CALLBACK_COUNT || !function)
        refuse("a callback that the tool registers is null");
    vector_push(callbacks[kind], (struct callback){function, value});
}

bool callbacks_exist(enum pinball_callback kind)
{
    return callbacks[kind].count;
}

void callbacks_call(enum pinball_callback kind, const pinball_word *arguments, size_t count)
{
    pinball_word all[MAX_ARGUMENTS];
    memset(all, 0, REGISTER_ARGUMENTS * sizeof *all);
    for (size_t i = 0; i < count; i++)
        all[i] = arguments[i];
    for (size_t i = 0; i < callbacks[kind].count; i++) {
        all[count] = callbacks[kind].items[i].value;
        call_function(callbacks[kind].items[i].function, all, count + 1);
    }
}

#define EIGHT(at) (at)[0], (at)[1], (at)[2], (at)[3], (at)[4], (at)[5], (at)[6], (at)[7]

/*
 * Spare arguments do no harm. A variadic call also clears rax, which helps an If routine that is
 * declared to return only a byte, where no debug information says so.
 */
pinball_word call_function(pinball_word function, const pinball_word *arguments, size_t count)
{
    pinball_word (*call)(pinball_word, ...) = (pinball_word (*)(pinball_word, ...))function;
    const pinball_word *at = arguments;
    if (count <= REGISTER_ARGUMENTS)
        return call(at[0], at[1], at[2], at[3], at[4], at[5]);
    return call(EIGHT(at), EIGHT(at + 8), EIGHT(at + 16), EIGHT(at + 24));
}
