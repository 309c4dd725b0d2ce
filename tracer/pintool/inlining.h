/* Emits analysis calls for passages.h. */
#pragma once

#include "pintool/moment.h"
#include "x86/emit.h"

/* While passages run, these registers hold the present note and the address of `now`. */
#define NOTE RBX
#define MOMENT RBP
#define IN_MOMENT(field) at_register(MOMENT, offsetof(struct moment, field))

enum { MOST_CALL_BYTES = 256 };

static inline struct x86_address at_noted(const struct member *member, unsigned value)
{
    return at_register(NOTE, (int32_t)(member_word(member, value) * sizeof(uint64_t)));
}

/* `site` is the number of one that describes the call. */
void emit_analysis_call(struct emitter *out, const struct call *call, const struct member *member,
                        uint32_t site);
