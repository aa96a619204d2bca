"""The layout of an ordinary document. Indentation shows it, so only what is asked for is read."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from policyengine.manifests.yaml.ordinary_syntax import ENTRY, flow_tokens, key_name
from policyengine.manifests.yaml.positions import Node, flow_layout


def ordinary_layout(text: str, start: int) -> Node:
    """Only keys have a `value`."""
    return _Block(text, _entry(text, text.rfind("\n", 0, start) + 1), len(text))


def _entry(text: str, line: int) -> re.Match[str]:
    entry = ENTRY.match(text, line)
    assert entry
    return entry


@lru_cache(maxsize=200)
def _siblings(column: int, is_mapping: bool) -> re.Pattern[str]:
    """The later lines of a value are indented further, so none of them can match."""
    opener = r"[^-# \n]" if is_mapping else "-"
    return re.compile(rf"\n(?= {{{column}}}{opener})")


class _Block(Node):
    """A block mapping or list that begins in `first`, and has no entry at or after `limit`."""

    def __init__(self, text: str, first: re.Match[str], limit: int, item: bool = False) -> None:
        self._text, self._first, self._limit = text, first, limit
        self.start = first.end("pad" if item else "indent")
        self.is_mapping = item or not first["dash"]
        self.children = []
        self._members: dict[int, tuple[Node | None, Node]] = {}

    @cached_property
    def _lines(self) -> list[int]:
        """Where the line of each member begins, and then the limit."""
        line = self._first.start()
        siblings = _siblings(self.start - line, self.is_mapping)
        later = [each.end() for each in siblings.finditer(self._text, self.start, self._limit)]
        return [line, *later, self._limit]

    def _member(self, index: int) -> tuple[Node | None, Node]:
        if index not in self._members:
            text, (line, limit) = self._text, self._lines[index : index + 2]
            entry = _entry(text, line)
            if self.is_mapping:
                self._members[index] = _key(entry), _value(text, entry, limit)
            elif entry["key"]:
                self._members[index] = None, _Block(text, entry, limit, item=True)
            else:
                self._members[index] = None, _value(text, entry, limit)
        return self._members[index]

    def _nodes(self) -> list[Node]:
        members = map(self._member, range(len(self._lines) - 1))
        return [node for member in members for node in member if node]

    @cached_property
    def end(self) -> int:  # type: ignore[override]
        return self._member(len(self._lines) - 2)[1].end

    def child(self, step: str | int) -> tuple[Node | None, Node] | None:
        """Without reading the other members, if it can."""
        lines = self._lines
        if isinstance(step, int):
            return (
                self._member(step) if not self.is_mapping and 0 <= step < len(lines) - 1 else None
            )
        if self.is_mapping and len(lines) < 50:
            written, column = f"{step}:", self.start - lines[0]
            for index, line in enumerate(lines[:-1]):
                if self._text.startswith(written, line + column):
                    key, _ = member = self._member(index)
                    if key and key.name == step:
                        return member
        return super().child(step)


def _key(found: re.Match[str]) -> Node:
    key = Node(*found.span("key"))
    key.value = key_name(found["key"])
    return key


def _value(text: str, entry: re.Match[str], limit: int) -> Node:
    after = entry.end("key") + 1 if entry["key"] else entry.end("dash")
    while not entry["value"]:
        if entry.end() >= limit:
            return Node(after, after)
        entry = _entry(text, entry.end())
        if entry["dash"] or entry["key"]:
            return _Block(text, entry, limit)
    start, end = entry.span("value")
    if text[start] in "[{":
        return flow_layout(_flow_nodes(text, start, end))
    return Node(start, entry.end() if entry["margin"] else end)


def _flow_nodes(text: str, start: int, end: int) -> Iterator[Node | tuple[str, int]]:
    for token in flow_tokens(text, start, end):
        if token["key"]:
            yield _key(token)
        elif token["scalar"]:
            yield Node(*token.span("scalar"))
        elif token["sign"] not in (None, ","):
            yield token["sign"], token.start("sign")
