"""The inputs of one scope. Their objects are found by kind, and read only when asked for."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from policyengine.base.errors import Error
from policyengine.manifests.inputs.piece import Piece
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.outlines import Identity, Outline, outlines, repeated
from policyengine.manifests.reader import (
    Skipped,
    find_kinds,
    kinds_in,
    may_hold,
    read_piece,
    whole_objects,
)

Item = Manifest | Skipped | Error

KEPT_SIZE = 1 << 20
"""A scope up to this many bytes is kept in memory, so that each of its files is read once."""


class Members:
    """`pieces` are by their number in the run, as is what a search has `found` in some."""

    def __init__(self, pieces: dict[int, Piece], found: Mapping[int, frozenset[str]]) -> None:
        self._is_small = sum(piece.size for piece in pieces.values()) <= KEPT_SIZE
        self._pieces = {n: p.loaded() for n, p in pieces.items()} if self._is_small else pieces
        self._kinds = {
            n: found[n] if n in found else kinds_in(p) if p.kinds is None else p.kinds
            for n, p in self._pieces.items()
        }
        self._all_kinds = frozenset[str]().union(*self._kinds.values())
        self.is_cluster = any(piece.cluster for piece in pieces.values())
        self._read: dict[int, list[Item]] = {}
        self._outlines: dict[int, list[Outline]] = {}
        self._is_named: set[int] = set()
        self._by_kind: dict[str, list[Outline]] = {}
        self._repeated: dict[str, dict[Identity, list[Manifest]]] = {}
        self._found: dict[frozenset[str] | None, list[Manifest]] = {}

    def items(self, number: int) -> Iterable[Item]:
        """Everything in one of its pieces."""
        if not self._is_small:
            return read_piece(self._pieces[number])
        if number not in self._read:
            self._read[number] = list(read_piece(self._pieces[number]))
        return self._read[number]

    def of(self, kinds: frozenset[str] | None) -> list[Manifest]:
        """The whole objects of these kinds, or of all."""
        if not may_hold(self._all_kinds, kinds):
            return []
        if kinds not in self._found:
            numbers = [n for n, found in self._kinds.items() if may_hold(found, kinds)]
            self._found[kinds] = [each for n in numbers for each in self._find(n, kinds)]
        return self._found[kinds]

    def outlined(self, kinds: frozenset[str]) -> list[Outline]:
        """Like `of`, but in a large scope an object is parsed only once it is wanted."""
        if self._is_small:
            return list(map(Outline.of, self.of(kinds)))
        numbers = [n for n, found in self._kinds.items() if may_hold(found, kinds)]
        return [each for n in numbers for each in self._outline(n) if each.kind in kinds]

    def definitions(self, identity: Identity) -> list[Manifest]:
        """Those of an object that has several. Only the pieces that may hold its kind are read."""
        kind = identity[1]
        if kind not in self._repeated:
            word = kind.partition("-")[0]  # As far as the search reads.
            for number in (*self._unnamed.pop("", ()), *self._unnamed.pop(word, ())):
                for each in () if number in self._is_named else self._named(number):
                    self._by_kind.setdefault(each.kind, []).append(each)
                self._is_named.add(number)
            self._repeated[kind] = repeated(self._by_kind.pop(kind, ()))
        return self._repeated[kind].get(identity, [])

    @cached_property
    def _unnamed(self) -> dict[str, list[int]]:
        """By kind. A List that is large enough to be cut is an export, so it is not searched."""
        numbers: dict[str, list[int]] = {}
        for number, piece in self._pieces.items():
            for kind in () if piece.items_of else self._kinds[number]:
                numbers.setdefault(kind, []).append(number)
        return numbers

    def _named(self, number: int) -> list[Outline]:
        """A piece that is about to be judged and kept is parsed anyway, so it is not searched."""
        if self._is_small and self._pieces[number].reported:
            items = list(self.items(number))
            if all(isinstance(item, Manifest) for item in items):
                return list(map(Outline.of, whole_objects(items, None)))
        return self._outline(number)

    def _outline(self, number: int) -> list[Outline]:
        if number not in self._outlines:
            self._outlines[number] = outlines(self._pieces[number])
        return self._outlines[number]

    def _find(self, number: int, kinds: Collection[str] | None) -> list[Manifest]:
        if self._is_small:
            return whole_objects(self.items(number), kinds)
        return find_kinds(self._pieces[number], kinds)
