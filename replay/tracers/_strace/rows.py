"""How the table describes a system call."""

from collections.abc import Callable

from replay.tracers._strace.context import Argument, Context, Kind
from replay.tracers._strace.kinds import LONG
from replay.tracers._strace.names import Names


class Row:
    """The kind of each argument, and of the result if it is no error."""

    def __init__(self, *arguments: Argument, result: Kind = LONG) -> None:
        self.arguments = arguments
        self.result = result

    def resolve(self, args: tuple[int, ...]) -> "Row":
        return self


class ByCommand(Row):
    """A call whose last arguments, and result, depend on the value of an earlier one.

    The keys of `rows` are names of commands, with spaces between. Their rows, and `otherwise`, go
    on where `common` ends.
    """

    def __init__(
        self,
        common: Row,
        index: int,
        commands: Names,
        rows: dict[str, Row],
        otherwise: Row,
        mask: int = 0xFFFFFFFF,
    ) -> None:
        def whole(row: Row) -> Row:
            return Row(*common.arguments, *row.arguments, result=row.result)

        super().__init__(*whole(otherwise).arguments, result=otherwise.result)
        self._index = index
        self._mask = mask
        self._rows = {
            commands.values[name]: whole(row)
            for names, row in rows.items()
            for name in names.split()
        }

    def resolve(self, args: tuple[int, ...]) -> Row:
        return self._rows.get(args[self._index] & self._mask, self)


def explained(kind: Kind, explain: Callable[[Context, int], str | None]) -> Kind:
    """A result, with a remark if there is one."""

    def show(context: Context, value: int) -> str:
        remark = explain(context, value)
        return f"{kind(context, value)} ({remark})" if remark else kind(context, value)

    return show
