"""Names for a test that hold in another pytest process, or in a file system."""

import hashlib
import re

import pytest

_NAME_LENGTH = 120


def name_of(item: pytest.Item) -> tuple[str, ...]:
    """The path to the test inside its file. A node id would depend on the command line."""
    chain = item.listchain()
    files = [index for index, node in enumerate(chain) if isinstance(node, pytest.File)]
    return tuple(node.name for node in chain[files[-1] + 1 if files else 1 :])


def place_of(item: pytest.Item) -> tuple[object, ...]:
    """The same by the numbers of its parameters, for those whose ids differ from run to run."""
    indices = getattr(getattr(item, "callspec", None), "indices", {})
    return (*name_of(item)[:-1], getattr(item, "originalname", item.name), *sorted(indices.items()))


def file_name(nodeid: str) -> str:
    """Safe in shells and archives. The hash tells apart the ids that this makes alike."""
    readable = re.sub(r"[^A-Za-z0-9_.]+", "-", nodeid)[-_NAME_LENGTH:].strip("-.")
    digest = hashlib.sha256(nodeid.encode(errors="backslashreplace")).hexdigest()[:8]
    return f"{readable or 'test'}-{digest}.pinball"
