#include "pintool/arguments.h"

#include "pintool/context.h"

enum { WORD = sizeof(uint64_t), INTEGER = sizeof(uint32_t), FLAG = sizeof(bool) };

struct request {
    const char *name;
    uint64_t value;
    struct ins *ins;
    enum IPOINT point;
};

static _Noreturn void refuse_at(const struct request *request, const char *problem)
{
    refuse("%s cannot be passed at the instruction at %#lx: %s", request->name, request->ins->pc,
           problem);
}

static struct argument constant(uint64_t value)
{
    return (struct argument){FROM_CONSTANT, .value = value};
}

static struct argument general(unsigned index)
{
    return (struct argument){FROM_REGISTER, .place = {PLACE_GENERAL, index, 0, WORD}};
}

static struct argument as_given(const struct request *request)
{
    return constant(request->value);
}

static struct argument as_integer(const struct request *request)
{
    return constant((uint32_t)request->value);
}

static struct argument as_flag(const struct request *request)
{
    return constant(request->value != 0);
}

static struct argument own_address(const struct request *request)
{
    return constant(request->ins->pc);
}

static struct argument next_address(const struct request *request)
{
    return constant(request->ins->pc + request->ins->length);
}

static struct argument register_value(const struct request *request)
{
    struct place place = context_place(request->value);
    if (place.size > WORD)
        refuse_at(request, "the register does not fit an ADDRINT\nuse IARG_REG_CONST_REFERENCE");
    if (place.kind == PLACE_GENERAL && place.number == RIP && place.size == WORD &&
        request->point == IPOINT_BEFORE)
        return own_address(request);
    return (struct argument){FROM_REGISTER, .value = request->value, .place = place};
}

static struct argument register_copy(const struct request *request)
{
    return (struct argument){FROM_REGISTER_COPY, .value = request->value,
                             .place = context_place(request->value)};
}

static struct argument register_reference(const struct request *request)
{
    struct place place = context_place(request->value);
    if (place.kind != PLACE_TOOL)
        refuse_at(request, "a replay cannot change the program's registers\n"
                           "use IARG_REG_VALUE or IARG_REG_CONST_REFERENCE to read one");
    return (struct argument){FROM_TOOL_REFERENCE, .place = place};
}

static void require_before(const struct request *request)
{
    if (request->point != IPOINT_BEFORE)
        refuse_at(request, "an address is known only at IPOINT_BEFORE\nsave it in a call there");
}

static struct argument explicit_operand(const struct request *request)
{
    require_before(request);
    if (!ins_decode(request->ins).has_memory_operand)
        refuse_at(request, "it has no explicit memory operand");
    return (struct argument){.source = FROM_EXPLICIT_OPERAND};
}

static struct argument address_of(const struct request *request, struct operand operand)
{
    require_before(request);
    return (struct argument){FROM_OPERAND, .operand = operand};
}

static bool is_prefetch(const struct ins *ins)
{
    enum { PREFETCHW = 0x0d, PREFETCH = 0x18 };
    struct x86_instruction is = ins_decode(ins);
    return is.encoding == X86_LEGACY && is.map == X86_MAP_0F && is.has_memory_operand &&
           (is.opcode == PREFETCHW || is.opcode == PREFETCH);
}

static struct operand find_operand(const struct request *request, bool is_write, size_t nth)
{
    struct operand operand;
    if (!operands_find(request->ins, is_write, nth, &operand))
        refuse_at(request, is_write ? "it writes no memory\ntest INS_IsMemoryWrite first"
                           : nth    ? "it has no second load\ntest INS_HasMemoryRead2 first"
                                    : "it reads no memory\ntest INS_IsMemoryRead first");
    return operand;
}

static struct argument read_address(const struct request *request)
{
    return is_prefetch(request->ins) ? explicit_operand(request)
                                     : address_of(request, find_operand(request, false, 0));
}

static struct argument second_read_address(const struct request *request)
{
    return address_of(request, find_operand(request, false, 1));
}

static struct argument write_address(const struct request *request)
{
    return address_of(request, find_operand(request, true, 0));
}

static struct argument read_size(const struct request *request)
{
    enum { CACHE_LINE = 64 };
    return constant(is_prefetch(request->ins) ? CACHE_LINE : find_operand(request, false, 0).size);
}

static struct argument write_size(const struct request *request)
{
    return constant(find_operand(request, true, 0).size);
}

static struct operand numbered_operand(const struct request *request)
{
    return operands_at(request->ins, request->value, request->name);
}

static struct argument operand_address_of(const struct request *request)
{
    return address_of(request, numbered_operand(request));
}

static struct argument operand_size(const struct request *request)
{
    return constant(numbered_operand(request).size);
}

static struct argument operand_mask(const struct request *request)
{
    require_before(request);
    return (struct argument){FROM_MASK, .operand = numbered_operand(request)};
}

static struct argument all_accesses(const struct request *request)
{
    require_before(request);
    return (struct argument){.source = FROM_ACCESSES};
}

static struct argument whether_taken(const struct request *request)
{
    return ins_is_conditional(request->ins) ? (struct argument){.source = FROM_OUTCOME}
                                            : constant(is_transfer(request->ins->kind));
}

static struct argument branch_target(const struct request *request)
{
    pinball_word handle = (uintptr_t)request->ins;
    if (trace_is_cut_at(request->ins))
        return constant(0);
    if (!is_transfer(request->ins->kind))
        refuse_at(request, "it is no branch, call or return\ntest INS_IsControlFlow first");
    return pinball_INS_IsDirectControlFlow(handle)
               ? constant(pinball_INS_DirectControlFlowTargetAddress(handle))
               : (struct argument){.source = FROM_TARGET};
}

static struct argument whether_executing(const struct request *request)
{
    if (request->ins->is_repeated)
        return (struct argument){.source = FROM_ANY_ITERATION};
    return request->ins->is_conditional_move ? (struct argument){.source = FROM_OUTCOME}
                                             : constant(true);
}

static struct argument whether_first(const struct request *request)
{
    if (!request->ins->is_repeated)
        refuse_at(request, "it does not repeat\ntest INS_HasRealRep first");
    return (struct argument){.source = FROM_FIRST_ITERATION};
}

static struct argument accumulator(const struct request *request)
{
    (void)request;
    return general(RAX);
}

static struct argument syscall_argument(const struct request *request)
{
    if (request->value >= COUNT_OF(syscall_argument_registers))
        refuse_at(request, "a system call has the arguments 0 to 5");
    return general(syscall_argument_registers[request->value]);
}

static struct argument function_argument(uint64_t number, uint64_t first_on_stack)
{
    static const uint8_t registers[] = {RDI, RSI, RDX, RCX, R8, R9};
    if (number < sizeof registers)
        return general(registers[number]);
    return (struct argument){FROM_STACK,
                             .value = first_on_stack + (number - sizeof registers) * WORD};
}

static struct argument at_call_site(const struct request *request)
{
    return function_argument(request->value, 0);
}

static struct argument at_entry(const struct request *request)
{
    return function_argument(request->value, WORD);
}

/* A kind has either a function or a plain source. */
static const struct kind {
    const char *name;
    struct argument (*prepare)(const struct request *);
    uint8_t width;
    bool takes_value;
    uint8_t source, value;
} kinds[IARG_END] = {
#define KIND(name, ...) [name] = {#name, __VA_ARGS__}
#define OLD_ARGUMENT(number)                                                                       \
    KIND(IARG_G_ARG##number##_CALLER, at_call_site, WORD, .value = (number)),                      \
        KIND(IARG_G_ARG##number##_CALLEE, at_entry, WORD, .value = (number))
    KIND(IARG_ADDRINT, as_given, WORD, .takes_value = true),
    KIND(IARG_PTR, as_given, WORD, .takes_value = true),
    KIND(IARG_UINT64, as_given, WORD, .takes_value = true),
    KIND(IARG_UINT32, as_integer, INTEGER, .takes_value = true),
    KIND(IARG_BOOL, as_flag, FLAG, .takes_value = true),
    KIND(IARG_INST_PTR, own_address, .width = WORD),
    KIND(IARG_FALLTHROUGH_ADDR, next_address, .width = WORD),
    KIND(IARG_REG_VALUE, register_value, WORD, .takes_value = true),
    KIND(IARG_REG_REFERENCE, register_reference, WORD, .takes_value = true),
    KIND(IARG_REG_CONST_REFERENCE, register_copy, WORD, .takes_value = true),
    KIND(IARG_MEMORYREAD_EA, read_address, .width = WORD),
    KIND(IARG_MEMORYREAD2_EA, second_read_address, .width = WORD),
    KIND(IARG_MEMORYWRITE_EA, write_address, .width = WORD),
    KIND(IARG_MEMORYREAD_SIZE, read_size, .width = INTEGER),
    KIND(IARG_MEMORYWRITE_SIZE, write_size, .width = INTEGER),
    KIND(IARG_MEMORYOP_EA, operand_address_of, WORD, .takes_value = true),
    KIND(IARG_MEMORYOP_SIZE, operand_size, INTEGER, .takes_value = true),
    KIND(IARG_MEMORYOP_MASKED_ON, operand_mask, FLAG, .takes_value = true),
    KIND(IARG_MULTI_MEMORYACCESS_EA, all_accesses, .width = WORD),
    KIND(IARG_EXPLICIT_MEMORY_EA, explicit_operand, .width = WORD),
    KIND(IARG_BRANCH_TAKEN, whether_taken, .width = FLAG),
    KIND(IARG_BRANCH_TARGET_ADDR, branch_target, .width = WORD),
    KIND(IARG_EXECUTING, whether_executing, .width = FLAG),
    KIND(IARG_FIRST_REP_ITERATION, whether_first, .width = FLAG),
    KIND(IARG_SYSCALL_NUMBER, accumulator, .width = WORD),
    KIND(IARG_SYSARG_VALUE, syscall_argument, WORD, .takes_value = true),
    KIND(IARG_SYSRET_VALUE, NULL, WORD, .source = FROM_SYSCALL_RESULT),
    KIND(IARG_SYSRET_ERRNO, NULL, WORD, .source = FROM_SYSCALL_ERROR),
    KIND(IARG_FUNCARG_CALLSITE_VALUE, at_call_site, WORD, .takes_value = true),
    KIND(IARG_FUNCARG_ENTRYPOINT_VALUE, at_entry, WORD, .takes_value = true),
    KIND(IARG_FUNCRET_EXITPOINT_VALUE, accumulator, .width = WORD),
    KIND(IARG_G_RESULT0, accumulator, .width = WORD),
    KIND(IARG_RETURN_IP, NULL, WORD, .source = FROM_STACK),
    KIND(IARG_THREAD_ID, NULL, INTEGER, .source = FROM_THREAD),
    KIND(IARG_CONTEXT, NULL, WORD, .source = FROM_CONTEXT),
    KIND(IARG_CONST_CONTEXT, NULL, WORD, .source = FROM_CONTEXT),
    OLD_ARGUMENT(0),
    OLD_ARGUMENT(1),
    OLD_ARGUMENT(2),
    OLD_ARGUMENT(3),
    OLD_ARGUMENT(4),
    OLD_ARGUMENT(5),
};

static const struct kind *kind_of(pinball_word kind)
{
    if (kind >= COUNT_OF(kinds) || !kinds[kind].name)
        refuse("%lu stands where an IARG kind belongs\n"
               "check that each kind which takes a value has one, and no other does",
               kind);
    return &kinds[kind];
}

bool arguments_take_value(pinball_word kind)
{
    return kind_of(kind)->takes_value;
}

struct argument arguments_prepare(pinball_word number, pinball_word value, struct ins *ins,
                                  enum IPOINT point)
{
    const struct kind *kind = kind_of(number);
    struct request request = {kind->name, kind->takes_value ? value : kind->value, ins, point};
    struct argument argument =
        kind->prepare ? kind->prepare(&request) : (struct argument){.source = kind->source};
    argument.width = kind->width;
    return argument;
}

bool arguments_need_state(const struct argument *argument)
{
    if (argument->source == FROM_REGISTER || argument->source == FROM_REGISTER_COPY)
        return argument->place.kind == PLACE_GENERAL;
    return argument->source > FROM_REGISTER;
}
