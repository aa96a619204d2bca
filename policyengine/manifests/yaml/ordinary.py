"""The quick way to read YAML: line by line, and remembering lines, since manifests repeat most.

Whatever is not ordinary, and every error, is left to `values.py`, which is the authority.
`tools/fuzz_yaml.py` holds this module to it.
"""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from operator import length_hint
from typing import Any

from policyengine.manifests.yaml import limits
from policyengine.manifests.yaml.ordinary_syntax import (
    ENTRY,
    SIMPLE_VALUE,
    block_text,
    flow_tokens,
    is_printable,
    key_name,
    scalar_value,
)

_PREAMBLE = re.compile(r"(?>(?: *+(?:#.*+|\r)?\n)*) *+")
_FLOW_DEPTH = 16
_BLOCK_DEPTH = limits.DEPTH - _FLOW_DEPTH - 2

# A mapping's level is twice its column. A list's is one more, as it may share its key's column.
# These stand in for the level of a line with nothing on it, and of one with no key or dash.
_BLANK, _KEYLESS = -2, 1 << 29


def read_ordinary(text: str) -> tuple[Any, int] | None:
    """A document's value and where it starts, unless it is not ordinary."""
    unix = text.replace("\r\n", "\n") if "\r" in text else text
    if not (unix.endswith("\n") and is_printable(unix)):
        return None
    try:
        value = _build(_Source(unix))
    except ValueError:
        return None
    preamble = _PREAMBLE.match(text)
    return value, preamble.end() if preamble and value else 0


class _Source:
    """A text's lines, and the values that take more than one of them."""

    def __init__(self, text: str) -> None:
        self._text, self._all = text, text.split("\n")
        self.lines = iter(self._all)
        # The first line after the last such value, and its index in the text.
        self._line = self._index = 0

    def long_value(self, continued: bool = False) -> Any:
        """The value that begins on the latest line, or that is `continued` on it."""
        following = len(self._all) - length_hint(self.lines)
        first = following - 1 - continued
        while first >= self._line and not self._all[first].strip(" "):
            first -= 1
        if first < self._line:
            raise ValueError("text after a value")
        start = self._index + sum(map(len, self._all[self._line : first])) + first - self._line
        entry: Any = ENTRY.match(self._text, start)
        self._line, self._index = first + entry[0].count("\n"), entry.end()
        written, margin = entry.group("value", "margin")
        if written is None or self._line < following:
            raise ValueError("unusual syntax")
        skipped = self._line - following
        next(islice(self.lines, skipped, skipped), None)
        if margin is not None:
            return block_text(written, margin)
        return _flow_value(written) if written[0] in "[{" else scalar_value(written)


# A line's level, that of the mapping which follows its dash, its key, and its value. The last
# field is None, unless the value is made anew each time, or is `_AWAITED` on the lines below.
_Line = tuple[int, int, str | None, Any, Callable[[_Source], Any] | None]
_AWAITED: Any = object()
_EMPTY: dict[str, Callable[[_Source], Any]] = {"{}": lambda _: {}, "[]": lambda _: []}
_KNOWN: dict[str, _Line] = {}
_HEADS: dict[str, tuple[int, int, str]] = {}
"""What lines mean up to their key's colon. Most new lines differ from a known one only after it."""
_is_simple = re.compile(SIMPLE_VALUE).fullmatch


def _learn(line: str) -> _Line:
    head, _, written = line.partition(": ")
    if (known := _HEADS.get(head)) and _is_simple(written):
        level, inner, key = known
        meaning: _Line = level, inner, key, scalar_value(written), None
    else:
        meaning = _read_line(line, head)
    if len(_KNOWN) > 8000:
        _KNOWN.clear()
        _HEADS.clear()
    if len(line) < 200:
        _KNOWN[line] = meaning
    return meaning


def _read_line(line: str, head: str) -> _Line:
    entry: Any = ENTRY.match(line + "\n")
    indent, dash, pad, key, written, _, other = entry.groups()
    level, inner, value, make = 2 * len(indent), 0, None, None
    if dash:
        level, inner = level + 1, level + 2 + 2 * len(pad)
    elif not key:
        level = _BLANK if written is None and other is None else _KEYLESS
    if written is None:
        make = _AWAITED if other is None else _Source.long_value
    elif written[0] in "[{":
        make = _EMPTY.get(written, _Source.long_value)
    else:
        value = scalar_value(written)
    name = key and key_name(key)
    if entry.end("key") == len(head) and len(line) < 200:
        _HEADS[head] = level, inner, name
    return level, inner, name, value, make


def _build(source: _Source) -> Any:
    """The hot loop. Raises ValueError for all that is not ordinary."""
    root = [None]
    # `holder` is the innermost open collection, and `holder[slot]` is its latest value.
    holder: Any = root
    slot: Any = 0
    current, awaited = -1, True
    outer: list[tuple[int, Any]] = []
    known = _KNOWN.get
    for line in source.lines:
        level, inner, key, value, make = known(line) or _learn(line)
        if level != current:
            if level < current:
                if level == _BLANK:
                    continue
                while level < current:
                    current, holder = outer.pop()
                if level != current:
                    raise ValueError("bad indentation")
            elif not awaited:
                holder[slot] = source.long_value(continued=True)
                continue
            elif level != _KEYLESS and len(outer) < _BLOCK_DEPTH:
                outer.append((current, holder))
                holder[slot] = holder = [] if inner else {}
                current = level
            else:
                holder[slot], awaited = _value_below(source, line, level, current), False
                continue
        if key is None:
            slot = -1
            holder.append(None)
        elif inner:
            outer.append((current, holder))
            holder.append(holder := {})
            current, slot = inner, key
        elif key in holder:
            raise ValueError("a repeated key")
        else:
            slot = key
        if make is None:
            holder[slot], awaited = value, False
        elif make is _AWAITED:
            holder[slot], awaited = None, True
        else:
            holder[slot], awaited = make(source), False
    return root[0]


def _value_below(source: _Source, line: str, level: int, current: int) -> Any:
    """A scalar or brackets that begin on the line after their key or dash."""
    text = line.lstrip(" ")
    if level != _KEYLESS or text[0] in "|>" or not 0 <= current < 2 * (len(line) - len(text)):
        raise ValueError("too deep, or a value without a key")
    return source.long_value()


def _flow_value(written: str) -> Any:
    tokens = flow_tokens(written, 0, len(written))
    value = _flow(next(tokens), tokens, 0)
    if next(tokens)["other"] != "":
        raise ValueError("text after the closing bracket")
    return value


def _flow(token: re.Match[str], tokens: Iterator[re.Match[str]], depth: int) -> Any:
    if token["scalar"]:
        return scalar_value(token["scalar"])
    if token["sign"] not in ("[", "{") or depth >= _FLOW_DEPTH:
        raise ValueError("no value")
    closer = "]" if token["sign"] == "[" else "}"
    holder: Any = [] if closer == "]" else {}
    while (token := next(tokens))["sign"] != closer:
        if closer == "]":
            holder.append(_flow(token, tokens, depth + 1))
        elif token["key"] and (name := key_name(token["key"])) not in holder:
            holder[name] = _flow(next(tokens), tokens, depth + 1)
        else:
            raise ValueError("no key, or a repeated one")
        if (sign := next(tokens)["sign"]) == closer:
            break
        if sign != ",":
            raise ValueError("no comma")
    return holder
