import replay


class Idle(replay.Plugin):
    """Subscribes to one hook, and reads one column of each batch."""

    def __init__(self, hook: str) -> None:
        setattr(self, hook, lambda batch: batch.pc)
