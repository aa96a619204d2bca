"""One document's text, and its place in a file."""

import re
from typing import Any, NamedTuple

from policyengine.base.errors import Error
from policyengine.base.json_paths import Path, dig
from policyengine.manifests.yaml.limits import Unreadable
from policyengine.manifests.yaml.positions import Node, json_layout

_LONGEST_EXCERPT = 200
_SECRET = r"""kind["']?\s*:\s*(?:["']?secret(?:list)?\b|[*&!>|#])"""
_DATA = r"""data(?<!metadata)["']?\s*:"""


class Position(NamedTuple):
    """A place in a file, counted from 1."""

    line: int
    column: int
    width: int
    excerpt: str | None
    """The source line, unless it might show a Secret's value."""


def embeds_secret(text: str) -> bool:
    """Whether a Secret with values is written inside some other object."""
    folded = text.lower()
    return "secret" in folded and bool(re.search(_SECRET, folded) and re.search(_DATA, folded))


def may_show_secret(text: str) -> bool:
    """For text that could not be read. Without an object's header, it may be half of a Secret."""
    folded = text.lower()
    headed = all(f"{key}:" in folded or f'{key}"' in folded for key in ("kind", "metadata"))
    return not headed or bool(re.search(f"{_SECRET}|{_DATA}|secretgenerator", folded))


class Document:
    """The text that begins at `line` and `column`, and what was read from it."""

    value: Any = None
    start = 0
    """The index at which the value begins, after any comments."""
    json = False
    ordinary = False
    """Whether it is YAML that `ordinary.py` reads."""
    irregular = False
    """Whether the text may hold something that `value` does not show."""
    lossy = False
    """Whether U+FFFD in the text stands for bytes that were not valid."""
    copied = 0
    """How many values its aliases have copied."""
    failure: Unreadable | None = None
    _layout: Node | None = None

    def __init__(self, file: str, text: str, offset: int, line: int, column: int = 1) -> None:
        self.file = file
        self.text = text
        self.offset = offset
        """Where `text` begins in the text that it was cut from."""
        self.line = line
        self.column = column
        self.item_starts: dict[int, int] = {}
        self._counted = (0, line)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_layout": None, "value": None}

    @property
    def layout(self) -> Node:
        if self._layout is None:
            self._layout = self._lay_out()
        return self._layout

    def _lay_out(self) -> Node:
        if self.json:
            return json_layout(self.text)
        if self.ordinary and "\r" not in self.text:
            from policyengine.manifests.yaml.ordinary_positions import ordinary_layout

            return ordinary_layout(self.text, self.start)
        from policyengine.manifests.yaml.event_positions import yaml_layout

        return yaml_layout(self.text)

    def start_of(self, path: Path) -> int:
        if not path:
            return self.start
        value = dig(self.value, path)
        known = self.item_starts.get(id(value)) if isinstance(value, dict) else None
        return self.layout.follow(path)[-1][1].start if known is None else known

    def line_at(self, index: int) -> int:
        # Counting on from the last answer keeps a List's items from costing quadratic time.
        known, line = self._counted
        line += self.text.count("\n", known, index) - self.text.count("\n", index, known)
        self._counted = (index, line)
        return line

    def column_at(self, index: int) -> int:
        newline = self.text.rfind("\n", 0, index)
        return index + self.column if newline < 0 else index - newline

    def line_span(self, index: int) -> tuple[int, int]:
        end = self.text.find("\n", index)
        return self.text.rfind("\n", 0, index) + 1, len(self.text) if end < 0 else end

    def position(self, start: int, end: int, quote: bool) -> Position:
        first, last = self.line_span(start)
        column = self.column_at(start)
        width = len(self.text[start : min(end, last)].rstrip())
        excerpt = None
        if quote and column == start - first + 1 and column < _LONGEST_EXCERPT:
            excerpt = self.text[first : min(last, first + _LONGEST_EXCERPT + 1)].rstrip()
            if len(excerpt) > _LONGEST_EXCERPT:
                excerpt = excerpt[:_LONGEST_EXCERPT] + "…"
            width = min(width, len(excerpt) - column + 1)
        return Position(self.line_at(start), column, max(width, 1), excerpt)

    def error(self, failure: Unreadable) -> Error:
        index = min(failure.index, len(self.text.rstrip()))
        at = self.position(index, index, not may_show_secret(self.text))
        return Error(failure.message, self.file, at.line, at.column, failure.help, at.excerpt)
