"""Demangling, and the ways in which people spell a function's name."""

import re

# A copy of a function that the compiler has specialised, or a piece that it has split off.
_SUFFIXES = re.compile(
    r"(?:\.(?:(?:isra|constprop|lto_priv|llvm|__uniq|specialized|part|cold)\.\d+|cold|localalias))"
    r"{1,8}$"
)
_PIECE = re.compile(r"\.(?:cold|part)\b")
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}$")
_RUST_ESCAPE = re.compile(r"\$(SP|BP|RF|LT|GT|LP|RP|C|u[0-7][0-9a-f])\$")
_RUST_SIGNS = dict(zip(("SP", "BP", "RF", "LT", "GT", "LP", "RP", "C"), "@*&<>(),", strict=True))
# A back reference, the length of an identifier, or one of the other things that have digits.
_TOKEN = re.compile(r"([ST])([0-9A-Z]{0,3})_|(\d{1,4})|L[a-z]n?\d+E|(?:A|Dv|fp|Th)n?\d+_|[CD]\d")
_OPERATOR = re.compile(r"\boperator\b")
_DECORATION = re.compile(r"\[abi:\w+\]|\(anonymous namespace\)::")
_QUALIFIERS = re.compile(r"\)(?: const| volatile| &&?){0,3}$")
# Such as `vtable for T` and `non-virtual thunk to f`, which are not T and f.
_SPECIAL = re.compile(r"[\w #-]+? (?:for|to) ")
_ALLOCATORS = {"operator new": "_Zn", "operator delete": "_Zd"}
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*")
# Mangling has abbreviations for these.
_NOT_SPELLED_OUT = re.compile(r"std|allocator|(?:basic_)?(?:string|istream|ostream|iostream)")
_MAX_MANGLED = 4096
_MAX_EXPANSION = 1 << 26


def split_suffixes(raw_name: str) -> tuple[str, str]:
    """`f.isra.0.cold` gives `f` and `.isra.0.cold`."""
    found = _SUFFIXES.search(raw_name, 1) if "." in raw_name else None
    return (raw_name[: found.start()], found[0]) if found else (raw_name, "")


def is_piece(raw_name: str) -> bool:
    return _PIECE.search(split_suffixes(raw_name)[1]) is not None


def is_cold(raw_name: str) -> bool:
    return ".cold" in raw_name and ".cold" in split_suffixes(raw_name)[1]


def demangle(raw_name: str) -> str:
    if not raw_name.startswith("_Z") or not raw_name.isascii() or len(raw_name) > _MAX_MANGLED:
        return raw_name
    if raw_name.endswith("@plt"):
        return demangle(raw_name.partition("@")[0]) + "@plt"
    if _could_explode(raw_name):
        return raw_name
    import lief

    stem, suffixes = split_suffixes(raw_name)
    symbol = lief.ELF.Symbol()
    symbol.name = stem
    name = str(symbol.demangled_name)
    if name in ("", stem):
        return raw_name
    if _RUST_HASH.search(name):
        return _tidy_rust(name) + suffixes
    return name + "".join(f" [clone {s}]" for s in re.findall(r"\.\w+(?:\.\d+)?", suffixes))


def _could_explode(mangled: str) -> bool:
    """Each back reference can double a name, and the demangler sets no limit.

    A reference stands for at most all that came before the first one with so high a number.
    """
    length = len(mangled)
    if length << mangled.count("_") <= _MAX_EXPANSION:
        return False
    bounds: dict[str, list[tuple[int, int]]] = {"S": [], "T": []}
    at = 0
    while token := _TOKEN.search(mangled, at):
        letter, digits, skipped = token.groups()
        at = token.end() + int(skipped or 0)
        if letter:
            number = int(digits, 36) if digits else -1
            known = bounds[letter]
            if not known or number > known[-1][0]:
                known.append((number, length))
            length += next(bound for highest, bound in known if number <= highest)
    return length > _MAX_EXPANSION


def _tidy_rust(name: str) -> str:
    name = _RUST_HASH.sub("", name).replace("..", "::")
    name = re.sub(r"(^|::)_\$", r"\1$", name)
    return _RUST_ESCAPE.sub(lambda m: _RUST_SIGNS.get(m[1]) or chr(int(m[1][1:], 16)), name)


def mangled_hint(name: str) -> str:
    """Text that the mangled name must hold, so that few names need demangling in a search."""
    head = re.split(r"[(<\[{]", _DECORATION.sub("", name), maxsplit=1)[0]
    if head in _ALLOCATORS:
        return _ALLOCATORS[head]
    head = _split_operator(head)[0]
    if " " in head:
        return ""
    words: list[str] = [w for w in _IDENTIFIER.findall(head) if not _NOT_SPELLED_OUT.fullmatch(w)]
    return max(words, key=len, default="")


def is_spelling(wanted: str, raw_name: str) -> bool:
    name = demangle(raw_name)
    return all(word in name for word in _IDENTIFIER.findall(wanted)) and wanted in _spellings(name)


def familiar_names(name: str) -> set[str]:
    """What people may call a function that is shown like this. Clones go by the original's too."""
    return {name, *_spellings(split_suffixes(name.partition(" [clone ")[0])[0])}


def without_signature(name: str) -> str:
    """A demangled name without its parameters and its return type."""
    if _SPECIAL.match(name):
        return name
    scope, operator = _split_operator(_without_parameters(name))
    return _without_return_type(scope) + operator


def _spellings(name: str) -> set[str]:
    """A demangled name in full, without parameters, and without template arguments too."""
    if _SPECIAL.match(name):
        return {name}
    plain = _DECORATION.sub("", name)
    found = {name, plain}
    for whole in name, plain:
        scope, operator = _split_operator(_without_parameters(whole))
        scope = _without_return_type(scope)
        found |= {scope + operator, _without_templates(scope) + operator}
    return found


def _without_parameters(name: str) -> str:
    if ending := _QUALIFIERS.search(name):
        depth = 0
        for at in range(ending.start(), 0, -1):
            depth += (name[at] == ")") - (name[at] == "(")
            if not depth:
                return name[:at]
    return name


def _split_operator(name: str) -> tuple[str, str]:
    """An operator's own brackets and spaces must not be taken for syntax."""
    found = _OPERATOR.search(name)
    return (name[: found.start()], name[found.start() :]) if found else (name, "")


def _without_return_type(name: str) -> str:
    depth = 0
    for at in range(len(name) - 1, 0, -1):
        depth += (name[at] in ">)}") - (name[at] in "<({")
        if not depth and name[at] == " ":
            return name[at + 1 :]
    return name


def _without_templates(name: str) -> str:
    kept, depth = [], 0
    for character in name:
        depth += character == "<"
        if not depth:
            kept.append(character)
        depth -= character == ">"
    return "".join(kept)
