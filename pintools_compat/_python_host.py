"""The process of a tool in Python. Its arguments are `-t TOOL KNOBS... -- PROGRAM...`."""

import ctypes
import os
import signal
import sys
from types import ModuleType

from pintools_compat._python._callbacks import fail
from pintools_compat._python._library import library
from replay import _programs


def main() -> None:
    library.shared_object = ctypes.CDLL(_programs.find("pin.so"))
    for number in signal.SIGINT, signal.SIGPIPE:  # neither is a fault of the tool
        signal.signal(number, signal.SIG_DFL)
    tool = sys.argv[2]
    sys.argv[0] = "pin"
    # As for a script, its neighbours can be imported.
    sys.path.insert(0, os.path.dirname(os.path.abspath(tool)))
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = tool
    try:
        with open(tool, "rb") as source:
            code = compile(source.read(), tool, "exec")
        exec(code, vars(module))
    except SystemExit:
        raise
    except BaseException as error:
        fail(error)


if __name__ == "__main__":
    main()
