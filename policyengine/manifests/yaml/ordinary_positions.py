"""The layout of an ordinary document. Indentation shows it, so only what is asked for is read."""

import re
from collections.abc import Iterator
from functools import cached_property

from policyengine.manifests.yaml.allowed import ENTRY, flow_tokens
from policyengine.manifests.yaml.positions import Node, flow_layout


def ordinary_layout(text: str, start: int) -> Node:
    """Only keys have a `value`."""
    return _Block(text, _entry(text, text.rfind("\n", 0, start) + 1), len(text))


def _entry(text: str, line: int) -> re.Match[str]:
    entry = ENTRY.match(text, line)
    assert entry
    return entry


class _Block(Node):
    """A block mapping or list that begins in `first`, and has no entry at or after `limit`."""

    def __init__(self, text: str, first: re.Match[str], limit: int, item: bool = False) -> None:
        self._text, self._first, self._limit = text, first, limit
        self.start = first.end("pad" if item else "indent")
        self.is_mapping = item or not first["dash"]
        self.children = []

    @cached_property
    def end(self) -> int:  # type: ignore[override]
        return (self.pairs[-1][1] if self.pairs else (self.items or [])[-1]).end

    def _nodes(self) -> list[Node]:
        text, first = self._text, self._first
        opener = r"[^-# \n]" if self.is_mapping else "-"
        sibling = re.compile(rf"\n {{{self.start - first.start()}}}{opener}")
        lines = [each.start() + 1 for each in sibling.finditer(text, self.start, self._limit)]
        nodes = []
        for line, limit in zip([first.start(), *lines], [*lines, self._limit], strict=True):
            entry = _entry(text, line)
            if self.is_mapping:
                start = entry.end("pad" if entry["dash"] else "indent")
                nodes.append(_key(text, start, entry.start("colon")))
            elif entry["colon"]:
                nodes.append(_Block(text, entry, limit, item=True))
                continue
            nodes.append(_value(text, entry, limit))
        return nodes


def _key(text: str, start: int, end: int) -> Node:
    key = Node(start, end)
    key.value = text[start + 1 : end - 1] if text[start] in "'\"" else text[start:end]
    return key


def _value(text: str, entry: re.Match[str], limit: int) -> Node:
    start = max(entry.end("colon"), entry.end("dash"))
    while entry["empty"]:
        if entry.end() >= limit:
            return Node(start, start)
        entry = _entry(text, entry.end())
        if entry["dash"] or entry["colon"]:
            return _Block(text, entry, limit)
        if not entry["empty"]:
            start = entry.start()
    while text[start] == " ":
        start += 1
    if text[start] in "[{":
        return flow_layout(_flow_nodes(text, start, entry.end()))
    if entry["margin"]:
        return Node(start, entry.end())
    return Node(start, entry.end() - 1 if entry["end"] is None else entry.end("end"))


def _flow_nodes(text: str, start: int, end: int) -> Iterator[Node | re.Match[str]]:
    for token in flow_tokens().finditer(text, start, end):
        if token["key"]:
            yield _key(text, *token.span("key"))
        elif token["scalar"]:
            yield Node(*token.span())
        elif token["sign"] not in (None, ","):
            yield token
