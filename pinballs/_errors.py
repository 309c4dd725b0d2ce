class PinballError(Exception):
    """Anything that a user can cause. Lines after the first say what to do about it."""


class DamagedError(PinballError):
    """The file is a pinball, but some of its bytes are wrong or missing."""


class CutError(DamagedError):
    """The file ends early, as it does when the recorder is killed."""
