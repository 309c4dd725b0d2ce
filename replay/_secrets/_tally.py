MAX_ROWS = 100_000
_LONGEST_NAME = 4096


class Tally:
    """Bytes by name, for no more names than anyone could read."""

    def __init__(self) -> None:
        self.rows: dict[tuple[str, ...], int] = {}
        self.has_more = False

    def add(self, names: tuple[str, ...], size: int = 0) -> None:
        names = names[0][:_LONGEST_NAME], *names[1:]
        if names in self.rows or len(self.rows) < MAX_ROWS:
            self.rows[names] = self.rows.get(names, 0) + size
        else:
            self.has_more = True
