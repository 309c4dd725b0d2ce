"""What a recipient of a pinball could read: `pinball info --secrets`."""

from replay._secrets._search import Disclosure, search

__all__ = ["Disclosure", "search"]
