"""A document's text as an editor sees it: lines, entries, and the author's habits."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from policyengine.manifests.yaml.event_positions import yaml_layout
from policyengine.manifests.yaml.positions import Node, json_layout

_UNDECODED = re.compile("[\udc80-\udcff]")
# What may stand between two tokens, or before a node.
_FILLER = r"(?:\s+|#[^\n]*|[&!]\S*)*+"


class Splice(NamedTuple):
    start: int
    end: int
    text: str


class Entry(NamedTuple):
    """A pair or an item, from its key or dash to the end of its value."""

    start: int
    end: int


def spliced(text: str, splices: list[Splice]) -> str:
    parts, done = [], 0
    for splice in sorted(splices, key=lambda splice: splice[:2]):
        parts += [text[done : splice.start], splice.text]
        done = splice.end
    return "".join([*parts, text[done:]])


def readable(text: str) -> str:
    """Text that carries undecodable bytes as surrogates, fit for a parser at the same indexes."""
    return text if text.isascii() else _UNDECODED.sub("\ufffd", text)


class Source:
    def __init__(self, text: str, json: bool, newline: str) -> None:
        self.text = text
        self.newline = newline
        self.root = (json_layout if json else yaml_layout)(readable(text))
        # JSON that follows `---` is read as YAML, but should stay JSON.
        pairs = self.root.pairs
        self.json = json or bool(self.root.flow and pairs and pairs[0][0].style == '"')

    def line_start(self, index: int) -> int:
        return self.text.rfind("\n", 0, index) + 1

    def line_end(self, index: int) -> int:
        end = self.text.find("\n", index)
        return len(self.text) if end < 0 else max(index, end - (self.text[end - 1] == "\r"))

    def column(self, index: int) -> int:
        return index - self.line_start(index)

    def indentation(self, index: int) -> str:
        before = self.text[self.line_start(index) : index]
        return before[: len(before) - len(before.lstrip(" \t"))]

    def starts_line(self, index: int) -> bool:
        return len(self.indentation(index)) == self.column(index)

    def after(self, mark: str, index: int) -> int | None:
        """The index after `mark`, if that is the next token."""
        found = re.compile(_FILLER + re.escape(mark)).match(self.text, index)
        return found.end() if found else None

    def end(self, node: Node) -> int:
        """Where a value ends, without the line breaks that a block scalar takes in."""
        while not node.flow and (node.pairs or node.items):
            node = node.pairs[-1][1] if node.pairs else (node.items or [])[-1]
        if node.style not in ("|", ">"):
            return node.end
        written = self.text[node.start : node.end]
        keeps_breaks = re.match(_FILLER + r"[|>]\d?\+", written)
        breaks = re.search(r"\r?\n\Z" if keeps_breaks else r"(?<![\r\n])[\r\n]*+\Z", written)
        return node.start + breaks.start() if breaks else node.end

    def entries(self, parent: Node) -> list[Entry]:
        if parent.pairs is not None:
            return [Entry(key.start, self.end(value)) for key, value in parent.pairs]
        entries: list[Entry] = []
        for item in parent.items or ():
            dash = (
                None
                if parent.flow
                else self.after("-", entries[-1].end if entries else parent.start)
            )
            entries.append(Entry(item.start if dash is None else dash - 1, self.end(item)))
        return entries

    @cached_property
    def step(self) -> int:
        """How far the author indents a mapping under its key."""
        return next(self._indents(lists=False), 2)

    @cached_property
    def dash(self) -> int:
        """How far the author indents a list under its key."""
        return next(self._indents(lists=True), 0)

    def _indents(self, lists: bool) -> Iterator[int]:
        for node in self.root.descendants():
            for key, value in node.pairs or ():
                if not value.flow and (value.items if lists else value.pairs):
                    yield self.column(self.entries(value)[0].start) - self.column(key.start)
