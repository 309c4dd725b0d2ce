"""The generated headers."""

from pintools_compat._api import TOPICS, constants, registers
from pintools_compat._api.call import Call, level_of, manners_of
from pintools_compat._api.constants import Enumeration
from pintools_compat._api.refusals import REFUSALS
from pintools_compat._generate import _common
from pintools_compat._generate._common import filled

_HEAD = f"/* {_common.NOTICE} */\n/* clang-format off */\n#pragma once\n"
# <sys/ucontext.h> has these names too, with other numbers.
_TAKEN = [*(register.name for register in registers.REGISTERS[3:19]), "RIP"]


def _enumeration(enumeration: Enumeration) -> str:
    items, expected = [], 0
    for name, value in enumeration.values.items():
        items.append(enumeration.prefix + name + ("" if value == expected else f" = {value}"))
        expected = value + 1
    return f"enum {enumeration.type} {{\n{filled(items)}\n}};"


def _in_namespace(parts: list[str]) -> list[str]:
    return ["namespace LEVEL_BASE {", *parts, "}\n"]


def shared_constants() -> str:
    return "\n".join(
        [
            _HEAD,
            "#ifdef __cplusplus\nnamespace LEVEL_BASE {\n#endif",
            *map(_enumeration, constants.SHARED_WITH_LIBRARY),
            "#ifdef __cplusplus\n}\n#endif\n",
        ]
    )


def _named_enumeration(enumeration: Enumeration) -> str:
    """One list gives both the constants and their names."""
    type, prefix = enumeration.type, enumeration.prefix
    names = filled((f"X({name})" for name in enumeration.values), " \\").replace(",", "")
    return "\n".join(
        [
            f"#define PINBALL_EACH(X) \\\n{names}",
            f"#define PINBALL_CONSTANT(name) {prefix}##name,",
            f"enum {type} {{ PINBALL_EACH(PINBALL_CONSTANT) }};",
            f"inline const char *{type}2str(UINT32 value) {{",
            "    static const char *const names[] = {PINBALL_EACH(PINBALL_NAME)};",
            f"    return names[value < {prefix}LAST ? value : UINT32({prefix}LAST)];\n}}",
            "#undef PINBALL_EACH\n#undef PINBALL_CONSTANT",
        ]
    )


def enumerations() -> str:
    rows = (
        f'{{"{registers.short_name(each)}", {each.size}, {registers.NUMBERS[each.whole]}}}'
        for each in registers.REGISTERS
    )
    further = ", ".join(
        f'"{"".join(kind[0] for kind in kinds)}"' for kinds in constants.FURTHER_ARGUMENTS.values()
    )
    has_no_value = " || ".join(f"kind == IARG_{name}" for name in constants.VALUELESS_ARGUMENTS)
    return "\n".join(
        [
            _HEAD,
            "/* This header has other numbers under some of the names, so ours get a prefix. */",
            "#include <sys/ucontext.h>",
            *(f"#undef REG_{name}\n#define REG_{name} PINBALL_REG_{name}" for name in _TAKEN),
            "#define PINBALL_NAME(name) #name,\n",
            *_in_namespace(
                [
                    *map(_enumeration, [*constants.OF_TOOLS, _common.REGISTERS]),
                    *map(_named_enumeration, _common.xed_enumerations()),
                    *(
                        f"const {type} {name} = {value}{'u' * (value > 0)};"
                        for name, (type, value) in constants.LIMITS.items()
                    ),
                ]
            ),
            "namespace pinball_detail {",
            "struct register_row { const char *name; uint16_t size, whole; };",
            "inline const register_row &row_of(LEVEL_BASE::REG reg) {",
            f"    static const register_row rows[] = {{\n{filled(rows)}\n    }};",
            "    return rows[unsigned(reg) < LEVEL_BASE::REG_LAST ? unsigned(reg) : 0];\n}",
            "/* A letter for each value that follows the kind: i for an int, w for a word. */",
            "inline const char *further_arguments(unsigned kind) {",
            f"    static const char *const rows[] = {{\n{filled(further.split(', '))}\n    }};",
            "    return kind && kind < sizeof rows / sizeof *rows ? rows[kind] : nullptr;\n}",
            "inline bool has_no_value(unsigned kind) {\n    using namespace LEVEL_BASE;",
            f"    return {has_no_value};\n}}",
            "}\n#undef PINBALL_NAME\n",
        ]
    )


def _words(names: list[str]) -> list[str]:
    return [f"pinball_word({name})" for name in names]


def _question(call: Call) -> str:
    numbers, texts = _common.question_arguments(call)
    arguments = [*_words(numbers), "0", "0"][:2] + texts
    function = "ask_text" if "string" in call.result else "ask"
    asked = f"pinball_detail::{function}(PINBALL_QUESTION({call.name}), {', '.join(arguments)})"
    return f"pinball_detail::lasting({asked})" if call.result.endswith("&") else asked


def _expression(call: Call) -> str:
    names = [parameter.name for parameter in call.parameters]
    words = _words(names)
    if call.service == "native":
        return f"pinball_{call.name}({', '.join(words)})"
    if call.service == "fact":
        return f"pinball_fact(PINBALL_QUESTION({call.name}), {', '.join([*words, '0'][:2])})"
    if call.service == "length":
        return f"pinball_fact_length(PINBALL_QUESTION({call.detail}), {words[0]})"
    if call.service == "callback":
        return f"pinball_detail::add_callback(PINBALL_ON_{call.detail}, {', '.join(words)})"
    if call.service == "insert":
        manner = " | ".join(f"PINBALL_{each}" for each in manners_of(call.name)) or "0"
        return f"PINBALL_INSERT(PINBALL_AT_{level_of(call.name)}, {manner}, {', '.join(names[:3])})"
    return _question(call) if call.service == "answer" else call.detail


def _definition(call: Call) -> str:
    expression = _expression(call)
    parameters = []
    for type, name, default in call.parameters:
        is_used = name == "..." or name in expression
        declared = f"{type}{' ' * type[-1:].isalnum()}{name}" if is_used else type
        parameters.append(declared + (f" = {default}" if default else ""))
    if call.result == "VOID":
        body = f" {expression}; " if expression else ""
    elif call.result.endswith("&"):
        body = f" return {expression}; "
    else:
        body = f" return {call.result}({expression}); "
    result = call.result + " " * call.result[-1].isalnum()
    return f"inline {result}{call.name}({', '.join(parameters)}) {{{body}}}".replace(
        "string", "std::string"
    )


def calls() -> str:
    parts = [
        f"typedef VOID (*{name})({', '.join([*types, 'VOID *'])});"
        for name, types in constants.CALLBACK_TYPES.items()
    ]
    for topic in TOPICS:
        generated = [_common.resolved(call) for call in topic.calls if call.service != "helper"]
        parts += [f"\n/* {topic.title} */", *map(_definition, generated)] if generated else []
    return "\n".join([_HEAD, *_in_namespace(parts)])


def refusals() -> str:
    """A pragma takes a single string, so each name has its whole message."""
    lines = [
        f'#define {name} PINBALL_REFUSE("{name} {refusal.reason}: {refusal.alternative}")\n'
        for refusal in REFUSALS
        for name in refusal.names.split()
    ]
    return f"{_HEAD}\n{''.join(lines)}"
