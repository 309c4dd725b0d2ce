"""Calls, arithmetic, dictionaries and strings, in the interpreter's main loop."""

import sys


def step(value: int) -> int:
    return value // 2 if value % 2 == 0 else 3 * value + 1


def main() -> None:
    lengths: dict[str, int] = {}
    for start in range(1, int(sys.argv[1])):
        value, length = start, 0
        while value != 1:
            value = step(value)
            length += 1
        key = str(length)
        lengths[key] = lengths.get(key, 0) + 1
    print(sorted(lengths.items(), key=lambda item: item[1])[-3:])


main()
