"""The layout of an ordinary document. Indentation shows it, so only what is asked for is read."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from policyengine.manifests.yaml.ordinary_syntax import ENTRY, flow_tokens, key_name
from policyengine.manifests.yaml.positions import Node, flow_layout

_MOST_SEARCHES = 50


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

    _searches = 0

    def __init__(self, text: str, first: re.Match[str], limit: int, item: bool = False) -> None:
        self._text, self._first, self._limit = text, first, limit
        self.start = first.end("pad" if item else "indent")
        self.is_mapping = item or not first["dash"]
        self.children = []
        self._column = self.start - first.start()
        self._siblings = _siblings(self._column, self.is_mapping)
        self._members: dict[int, tuple[Node | None, Node]] = {}

    @property
    def has_members(self) -> bool:
        return True

    @cached_property
    def _lines(self) -> list[int]:
        """Where the line of each member begins."""
        later = self._siblings.finditer(self._text, self.start, self._limit)
        return [self._first.start(), *[each.end() for each in later]]

    def _member(self, line: int) -> tuple[Node | None, Node]:
        if line not in self._members:
            text, entry = self._text, _entry(self._text, line)
            following = self._siblings.search(text, line, self._limit)
            limit = following.end() if following else self._limit
            if self.is_mapping:
                self._members[line] = _key(entry), _value(text, entry, limit)
            elif entry["key"]:
                self._members[line] = None, _Block(text, entry, limit, item=True)
            else:
                self._members[line] = None, _value(text, entry, limit)
        return self._members[line]

    def _nodes(self) -> list[Node]:
        return [node for member in map(self._member, self._lines) for node in member if node]

    @cached_property
    def end(self) -> int:  # type: ignore[override]
        return self._member(self._lines[-1])[1].end

    def child(self, step: str | int) -> tuple[Node | None, Node] | None:
        """Without reading the other members, if it can."""
        if isinstance(step, int):
            is_item = not self.is_mapping and 0 <= step < len(self._lines)
            return self._member(self._lines[step]) if is_item else None
        # Each search goes through the block, so many in a long one would take quadratic time.
        if (
            self.is_mapping
            and self._searches < _MOST_SEARCHES
            and (line := self._search(step)) >= 0
        ):
            key, _ = member = self._member(line)
            if key and key.name == step:
                return member
        return super().child(step)

    def _search(self, name: str) -> int:
        """The line of the member that begins with this key, or -1."""
        self._searches += 1
        if self._text.startswith(f"{name}:", self.start):
            return self._first.start()
        at = self._text.find(f"\n{' ' * self._column}{name}:", self.start, self._limit)
        return at + 1 if at >= 0 and self._siblings.match(self._text, at) else -1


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
