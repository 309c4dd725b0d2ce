from pinballs import PinballError

OWN_FAILURE, CANNOT_RUN = 125, 126


class RecordingError(PinballError):
    """The program could not be started, or did something that cannot be captured."""

    def __init__(self, message: str, exit_status: int = OWN_FAILURE) -> None:
        super().__init__(message)
        self.exit_status = exit_status

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (str(self), self.exit_status)


class DivergenceError(PinballError):
    """The replay did something other than the recording did."""


class IncompleteError(PinballError):
    """The pinball ends before its program did."""


class UsageError(PinballError):
    """An argument names something that does not exist, or has an impossible value."""


class UnreadableError(PinballError):
    """A plugin asked for memory that the program could not read either."""


class HookError(Exception):
    """Carries a plugin's exception through the engine, which must not take it for its own."""

    def __init__(self, error: Exception) -> None:
        self.error = error


class ReplayEnded(Exception):
    """By a plugin."""
