class RefusedError(Exception):
    """The tool has asked for something wrong. The text names the call, and the alternative."""
