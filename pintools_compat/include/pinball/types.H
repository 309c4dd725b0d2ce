/* The types of pin.H, and the standard headers that tools expect to get with it. */
#pragma once

#include <assert.h>
#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <list>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "library.h"
#include "threads.h"

/* Pin's makefiles define the first three. The version is that of the interface that is followed. */
#ifndef TARGET_IA32E
#define TARGET_IA32E 1
#endif
#ifndef HOST_IA32E
#define HOST_IA32E 1
#endif
#ifndef TARGET_LINUX
#define TARGET_LINUX 1
#endif
#define PIN_PRODUCT_VERSION_MAJOR 3
#define PIN_PRODUCT_VERSION_MINOR 30
#define PIN_BUILD_NUMBER 98830

/* These are only ever arguments of calls that are refused. */
#define PIN_PARG(type) sizeof(type *)
#define PIN_PARG_END() 0
#define CALLINGSTD_DEFAULT 0

#define PIN_FAST_ANALYSIS_CALL
#define GLOBALFUN extern
#define GLOBALVAR
#define GLOBALCONST const
#define GLOBALTYPE
#define LOCALFUN static
#define LOCALVAR static
#define LOCALCONST static const
#define LOCALTYPE
#define MEMBERFUN
#define MEMBERVAR
#ifndef TRUE
#define TRUE true
#endif
#ifndef FALSE
#define FALSE false
#endif

typedef void VOID;
typedef bool BOOL;
typedef char CHAR;
typedef int INT;
typedef unsigned UINT;
typedef int8_t INT8;
typedef int16_t INT16;
typedef int32_t INT32;
typedef int64_t INT64;
typedef uint8_t UINT8;
typedef uint16_t UINT16;
typedef uint32_t UINT32;
typedef uint64_t UINT64;
typedef float FLT32;
typedef double FLT64;
typedef uint64_t ADDRINT;
typedef int64_t ADDRDELTA;
typedef uint64_t USIZE;
typedef uint64_t ANYADDR;

namespace LEVEL_BASE {

using ::ADDRDELTA; using ::ADDRINT; using ::BOOL; using ::CHAR; using ::USIZE; using ::VOID;
using ::INT8; using ::INT16; using ::INT32; using ::INT64; using ::FLT32; using ::FLT64;
using ::UINT8; using ::UINT16; using ::UINT32; using ::UINT64;

typedef UINT16 OPCODE;
typedef UINT32 THREADID;
typedef UINT32 OS_THREAD_ID;
typedef UINT32 OS_PROCESS_ID;
typedef UINT32 NATIVE_TID;
typedef UINT32 NATIVE_PID;
typedef UINT64 PIN_THREAD_UID;
typedef INT32 TLS_KEY;
typedef UINT32 BUFFER_ID;
typedef void (*AFUNPTR)();
typedef VOID (*DESTRUCTFUN)(VOID *);
typedef VOID ROOT_THREAD_FUNC(VOID *);
typedef struct pinball_opaque_callback *PIN_CALLBACK;
const PIN_CALLBACK PIN_CALLBACK_INVALID = nullptr;
typedef struct pinball_opaque_child *CHILD_PROCESS;
typedef struct pinball_opaque_prototype *PROTO;
typedef std::vector<pinball_word> *IARGLIST;

/* It is passed in a register, just like the word that it holds. */
template <int kind> struct INDEX {
    pinball_word index;

    INDEX() = default;
    constexpr explicit INDEX(pinball_word word) : index(word) {}
    explicit operator pinball_word() const { return index; }
    pinball_word q() const { return index; }
    BOOL is_valid() const { return index != 0; }
    VOID invalidate() { index = 0; }
    BOOL operator==(INDEX other) const { return index == other.index; }
    BOOL operator!=(INDEX other) const { return index != other.index; }
    BOOL operator<(INDEX other) const { return index < other.index; }
};
typedef INDEX<1> IMG;
typedef INDEX<2> SEC;
typedef INDEX<3> RTN;
typedef INDEX<4> TRACE;
typedef INDEX<5> BBL;
typedef INDEX<6> INS;
typedef INDEX<7> SYM;

struct CONTEXT {
    pinball_word words[PINBALL_CONTEXT_WORDS];
};

struct EXCEPTION_INFO {
    ADDRINT address;
};

typedef VOID *(*TRACE_BUFFER_CALLBACK)(BUFFER_ID, THREADID, const CONTEXT *, VOID *, UINT64, VOID *);
typedef VOID (*OUT_OF_MEMORY_CALLBACK)(size_t, VOID *);
typedef BOOL (*FOLLOW_CHILD_PROCESS_CALLBACK)(CHILD_PROCESS, VOID *);

const UINT32 KILO = 1024, MEGA = KILO * KILO, GIGA = KILO * MEGA;

} // namespace LEVEL_BASE
