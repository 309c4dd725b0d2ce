"""A region as a static executable. docs/elfie.md says how it works."""

from replay._elfie._making import Elfie, make
from replay._elfie._script import MARKS

__all__ = ["MARKS", "Elfie", "make"]
