"""Tables of constants, which are also the kinds that show them.

A table is written like an enum of C: names without their common prefix, each of which follows the
one before unless it has a value. A name that starts with a colon does not take the prefix.
"""

from replay.tracers._strace.context import Context


class Names:
    """The value is one of the constants."""

    _first = 0

    def __init__(self, prefix: str, members: str, *, bits: int = 32) -> None:
        self._mask = (1 << bits) - 1
        self.unknown = f"{prefix}???"
        self.values: dict[str, int] = {}
        value = self._first
        for member in members.split():
            name, _, given = member.partition("=")
            value = int(given, 0) if given else value
            self.values[name[1:] if name[0] == ":" else prefix + name] = value & self._mask
            value = self._after(value)
        self._names = {value: name for name, value in reversed(self.values.items())}

    def _after(self, value: int) -> int:
        return value + 1

    def get(self, value: int) -> str | None:
        return self._names.get(value & self._mask)

    def show(self, value: int) -> str:
        return self.get(value) or f"{hexadecimal(value & self._mask)} /* {self.unknown} */"

    def __call__(self, context: Context, value: int) -> str:
        return self.show(value)


class Flags(Names):
    """The value is a union of the constants. They are shown in the order of the table."""

    _first = 1

    def _after(self, value: int) -> int:
        return value * 2 or 1

    def split(self, value: int) -> list[str]:
        """The names of the bits, and then those that have none, as a number."""
        value &= self._mask
        names = []
        for name, bits in self.values.items():
            if bits and value & bits == bits:
                names.append(name)
                value &= ~bits
        return [*names, hex(value)] if value else names

    def show(self, value: int) -> str:
        names = self.split(value)
        if not names:
            return self.get(0) or "0"
        return super().show(value) if names[0].startswith("0x") else "|".join(names)


def hexadecimal(value: int) -> str:
    return hex(value) if value else "0"
