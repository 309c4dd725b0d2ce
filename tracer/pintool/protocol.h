/*
 * The contract between the engine and a tool's process; pintools_compat/_protocol.py is the twin.
 *
 * They take turns on one socket. The engine gives an order. The tool asks any number of questions,
 * each of which gets an answer, and ends with ASK_NEXT. Streams of notes are not sent: the tool
 * maps the sandbox's exchange.
 */
#pragma once

#include <stdint.h>

#define SOCKET_VARIABLE "PINBALL_TOOL_SOCKET"
/* The recorded pid, by which tools name their files before the first order. */
#define PROCESS_VARIABLE "PINBALL_TOOL_PROCESS"

/* `size` bytes follow. Unless its kind says otherwise, `tid` and `position` are the present ones.
 */
struct message {
    uint64_t kind, tid, position, first, second, third, size;
};

/* Those marked with a star are followed by the thread's registers. */
enum order {
    ORDER_PROCESS,       /* whether a fork made it, the end of any warm-up */
    ORDER_SPACE,         /* xcr0, the exchange's size, its guide's offset; with its descriptor */
    ORDER_RENUMBER,      /* pieces count from 0 again */
    ORDER_ADDRESSES,     /* the tool is likely to want them */
    ORDER_THREAD,        /* its creator */
    ORDER_STRETCH,       /* the instructions that it runs before a signal or an end */
    ORDER_THREAD_END,    /* * the exit code */
    ORDER_IMAGE,         /* IMG */
    ORDER_IMAGE_END,     /* IMG, start, end */
    ORDER_CONTROL,       /* enum pinball_control */
    ORDER_NOTES,         /* the offset of a stream, its words */
    ORDER_NEW_CODE,      /* likewise, and the address that the sandbox waits at */
    ORDER_SYSCALL_ENTRY, /* * the address of the instruction */
    ORDER_SYSCALL_EXIT,  /* * the number of the call */
    ORDER_SIGNAL,        /* * its number, whether it is fatal */
    ORDER_EXITING,
    ORDER_FINISH, /* the exit code */
    ORDER_COUNT,
};

/* Those marked with a star are about a moment: `third` is an `enum side`. */
enum question {
    ASK_NEXT,           /* whether system calls are wanted */
    ASK_NAME,           /* text; gives the number of the question */
    ASK_ANSWER,         /* first, second, question, and text; gives a number and text */
    ASK_FACTS,          /* `struct wanted_fact`s; gives for each a count, and that many words */
    ASK_ROUTINES,       /* IMG; gives words */
    ASK_ROUTINE_AT,     /* address; gives RTN, and the range for which it is the answer */
    ASK_ROUTINE_EXTENT, /* RTN; gives start and end */
    ASK_CODE,           /* address, size; gives what an image's file has of it */
    ASK_PLACE,          /* REG; gives `struct place` */
    ASK_TOOL_REGISTER,  /* number; gives REG */
    ASK_RESULT_SIZE,    /* a function of the tool; gives the bytes of rax that it sets */
    ASK_MEMORY,         /* * address, size; gives the bytes, or none */
    ASK_REGISTERS,      /* * */
    ASK_VECTOR,         /* * REG; gives the bytes */
    TELL_REFUSAL,       /* * the address being analysed, and text */
    TELL_CRASH,         /* * likewise, with `struct crash` */
};

/* Of the instruction at `position`; or else the replay stands at the event. */
enum side {
    SIDE_BEFORE,
    SIDE_AFTER,
    SIDE_STILL,
    SIDE_FAULTING, /* before a repeated instruction that faults, and leaves the position to another
                    */
};

enum { QUESTION_OF_FORMS }; /* its words are `struct access_form`s */

struct wanted_fact {
    uint32_t question;
    uint8_t length, bytes[15];
};

struct place {
    uint64_t kind; /* enum place_kind */
    uint64_t number, offset, size;
};

enum place_kind { PLACE_GENERAL, PLACE_TOOL, PLACE_VECTOR, PLACE_CONSTANT };

enum { MAX_FRAMES = 32 };

struct crash {
    uint64_t signal, address;
    uint64_t frames[MAX_FRAMES]; /* the faulting instruction, and return addresses, up to a 0 */
};
