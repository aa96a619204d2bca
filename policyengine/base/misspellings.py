"""Finds the names that are one slip of the hand away from another, among very many.

This is stricter than `errors.nearest`, which suggests a mend for what is known to be wrong. Here
the likeness is the only evidence, so `web-2` is not `web-1`, nor `shop-api` `shop-app`.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

_LONGEST = 253
_WORD = re.compile("[a-z]{4,}")
_NOT_DIGITS = re.compile("[^0-9]+")
_SEPARATORS = str.maketrans("", "", "-_./")


class Misspellings:
    def __init__(self, names: Iterable[str]) -> None:
        self._by_digits: dict[str, list[str]] = {}
        """A slip changes no digit, so only the names that share a written one's are indexed."""
        self._indexes: dict[str, dict[str, list[tuple[str, int]]]] = {}
        self._meant: dict[str, list[str]] = {}
        for name in names:
            self._by_digits.setdefault(_digits(name), []).append(name)

    def _index(self, digits: str) -> dict[str, list[tuple[str, int]]]:
        if digits not in self._indexes:
            index: dict[str, list[tuple[str, int]]] = {}
            for name in self._by_digits.get(digits, ()):
                for text, gap in _forms(name):
                    index.setdefault(text, []).append((name, gap))
            self._indexes[digits] = index
        return self._indexes[digits]

    def meant_by(self, written: str) -> list[str]:
        """Those that differ in capitals and separators, or by one letter or one swap of two."""
        if written not in self._meant:
            index = self._index(_digits(written))
            found = {
                name: None
                for text, gap in (_forms(written) if index else ())
                for name, other in index.get(text, ())
                # A gap in the same place is a changed letter, and in the next place may be a swap.
                if min(gap, other) < 0
                or gap == other
                or (abs(gap - other) == 1 and _letters(name) == _letters(written))
            }
            self._meant[written] = [name for name in found if name != written]
        return self._meant[written]


def _digits(name: str) -> str:
    return _NOT_DIGITS.sub("", name.lower()[:_LONGEST])


@lru_cache(maxsize=1024)
def _forms(name: str) -> list[tuple[str, int]]:
    """The name in its plainest form, and then without each letter of its longer words."""
    name = name.lower()[:_LONGEST]
    plain = name.translate(_SEPARATORS)
    forms = [(plain, -1)]
    for word in _WORD.finditer(name):
        start = len(name[: word.start()].translate(_SEPARATORS))
        forms += [(plain[:at] + plain[at + 1 :], at) for at in range(start, start + len(word[0]))]
    return forms


def _letters(name: str) -> list[str]:
    return sorted(name.lower().translate(_SEPARATORS))
