"""Which code is the system's, rather than the program's own."""

import re

_SYSTEM_IMAGE = re.compile(
    r"(/usr)?/(lib|lib64|libexec|bin|sbin)/|[^/]"
    r"|.*/(ld-linux[^/]*|lib(c|m|pthread|stdc\+\+|c\+\+|gcc_s|gomp))\.so[^/]*$"
)
_SYSTEM_SOURCE = re.compile(r"/usr/(include|lib)/|.*/include/c\+\+/|/rustc/")


def is_system_image(path: str) -> bool:
    return bool(_SYSTEM_IMAGE.match(path))


def is_system_source(path: str) -> bool:
    return bool(_SYSTEM_SOURCE.match(path))
