"""Cuts a large YAML or JSON file between documents and List items, without holding it whole."""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple

from policyengine.base.english import alternatives
from policyengine.base.errors import Error
from policyengine.base.files import decode, encoding
from policyengine.manifests.inputs.non_manifests import FOREIGN
from policyengine.manifests.inputs.piece import PIECE_SIZE, WHOLE_SIZE, Piece
from policyengine.manifests.yaml import limits
from policyengine.manifests.yaml.document import Document
from policyengine.manifests.yaml.stream import parsed, split

_BLOCK = 1 << 16
_LONGEST_MATCH = 512

_DECODER = json.JSONDecoder()
_TOKEN = re.compile(r"[^ \t\r\n]")


class Window:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.size = file.seek(0, 2)
        # A byte order mark takes no column.
        self._located = (0, 1, 0 if self.read(0, 3) == codecs.BOM_UTF8 else 1)

    def read(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(end - start)

    def matches(self, pattern: bytes, start: int, end: int) -> Iterator[tuple[int, bytes]]:
        """The offset and the bytes of each match."""
        compiled = re.compile(pattern)
        for offset in range(start, end, _BLOCK):
            block = self.read(offset, min(offset + _BLOCK + _LONGEST_MATCH, end))
            for match in compiled.finditer(block):
                if match.start() < _BLOCK:
                    yield offset + match.start(), match[0]

    def find(self, pattern: bytes, start: int, end: int) -> int:
        """The offset of the first match, or `end`."""
        return next(self.matches(pattern, start, end), (end,))[0]

    def next_line(self, pattern: bytes, start: int, end: int) -> int:
        """The offset of the first line after `start` that begins with the pattern, or `end`."""
        return min(self.find(b"\n" + pattern, start, end) + 1, end)

    def locate(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset. Offsets must come in rising order."""
        known, line, column = self._located
        for start in range(known, offset, _BLOCK):
            block = self.read(start, min(start + _BLOCK, offset))
            _, newline, last = block.rpartition(b"\n")
            line += block.count(b"\n")
            characters = len(last.translate(None, bytes(range(0x80, 0xC0))))
            column = characters + (1 if newline else column)
        self._located = (offset, line, column)
        return line, max(column, 1)


class Span(NamedTuple):
    start: int
    end: int
    json: bool | None
    items_of: tuple[str, str] | None = None


class InvalidJson(Exception):
    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message)
        self.message = message
        self.offset = offset


def list_header(frame: Any) -> tuple[str, str] | None:
    """The version and kind of a List whose items were taken out."""
    if not isinstance(frame, dict) or frame.get("items", "") is not None:
        return None
    version, kind = frame.get("apiVersion"), frame.get("kind")
    return (version, kind) if isinstance(version, str) and isinstance(kind, str) else None


class _Cursor:
    """Reads as Latin-1, so that an index in the text is an offset in the file."""

    def __init__(self, window: Window, offset: int) -> None:
        self._window = window
        self.offset = self._base = offset
        self._text = ""

    def _load(self, size: int) -> None:
        self._base = self.offset
        self._text = self._window.read(self.offset, self.offset + size).decode("latin-1")

    def peek(self) -> str:
        """Moves to the next character that is not white space. At the end there is none."""
        while self.offset < self._window.size:
            if not 0 <= self.offset - self._base < len(self._text):
                self._load(WHOLE_SIZE)
            found = _TOKEN.search(self._text, self.offset - self._base)
            self.offset = self._base + (found.start() if found else len(self._text))
            if found or not self._text:
                return found[0] if found else ""
        return ""

    def take(self, choices: str) -> str:
        character = self.peek()
        if not character or character not in choices:
            raise InvalidJson(f"invalid JSON: expecting {alternatives(choices)}", self.offset)
        self.offset += 1
        return character

    def value(self, largest: int = limits.DOCUMENT_SIZE) -> Any:
        self.peek()
        for size in (0, WHOLE_SIZE, largest):
            if size:
                self._load(size)
            try:
                value, end = _DECODER.raw_decode(self._text, self.offset - self._base)
            except (ValueError, RecursionError):
                continue
            if end < len(self._text) or self._base + end == self._window.size:
                self.offset = self._base + end
                return value
        limit = f"larger than the limit of {limits.DOCUMENT_SIZE // limits.MIB} MiB"
        raise InvalidJson(f"the value that starts here is invalid JSON, or {limit}", self.offset)


def json_spans(window: Window, start: int) -> Iterator[Span]:
    cursor = _Cursor(window, start)
    end = start
    while cursor.peek():
        try:
            cursor.value(WHOLE_SIZE)
        except InvalidJson:
            items = _json_item_spans(cursor)
            if end > start:
                yield Span(start, end, True)
            yield from items or [Span(end, cursor.offset, True)]
            start = cursor.offset
        end = cursor.offset
        if end - start > PIECE_SIZE:
            yield Span(start, end, True)
            start = end
    if end > start:
        yield Span(start, end, True)


def _json_item_spans(cursor: _Cursor) -> list[Span]:
    """Passes over one large object, and gives its items if it is a List."""
    frame: dict[str, Any] = {}
    runs: list[tuple[int, int]] = []
    cursor.take("{")
    while True:
        key = str(cursor.value())
        cursor.take(":")
        if key == "items" and cursor.peek() == "[":
            frame[key], runs = None, _runs(cursor)
        else:
            frame[key] = cursor.value()
        if cursor.take(",}") == "}":
            header = list_header(frame)
            return [Span(*run, True, header) for run in runs] if header else []


def _runs(cursor: _Cursor) -> list[tuple[int, int]]:
    cursor.take("[")
    runs, start = [], cursor.offset
    more = cursor.peek() != "]" or cursor.take("]") != "]"
    while more:
        cursor.value()
        end = cursor.offset
        more = cursor.take(",]") == ","
        if not more or end - start > PIECE_SIZE:
            runs.append((start, end))
            start = cursor.offset
    return runs


def cut(whole: Piece, file: BinaryIO) -> list[Piece]:
    window = Window(file)
    size = window.size
    if size > limits.DOCUMENT_SIZE and _is_foreign(whole, window):
        return [whole._replace(skip=FOREIGN)]
    pieces = []
    for span in _spans(whole.file, window):
        line, column = window.locate(span.start)
        pieces.append(
            whole._replace(
                offset=span.start,
                size=span.end - span.start,
                line=line,
                column=column,
                json=span.json,
                items_of=span.items_of,
            )
        )
    if refusal := _too_many_aliases(window, pieces):
        if _is_foreign(whole, window):
            return [whole._replace(skip=FOREIGN)]
        raise refusal
    return pieces


def _is_foreign(whole: Piece, window: Window) -> bool:
    return whole.lenient and window.find(b"apiVersion", 0, window.size) == window.size


def _too_many_aliases(window: Window, pieces: list[Piece]) -> Error | None:
    """Each piece is read alone and under a limit of its own, so their sum is checked here."""
    aliased = _aliased(window, pieces)
    first_two, copied = list(islice(aliased, 2)), 0
    for piece, start, end in chain(first_two, aliased) if len(first_two) == 2 else ():
        parts = split(piece.file, decode(window.read(start, end)), 0, piece.line)
        for document in parsed(part for part in parts if "*" in part.text and "&" in part.text):
            copied += document.copied
            if copied > limits.ALIASED_VALUES + end // limits.BYTES_PER_ALIASED_VALUE:
                message = (
                    f"the file's aliases expand past the limit of {limits.ALIASED_VALUES:,} values"
                    f" and one for every {limits.BYTES_PER_ALIASED_VALUE} bytes"
                )
                help = "the limit is reached by this line, and nothing in the file was checked"
                return Error(message, piece.file, document.line, help=help)
    return None


def _aliased(window: Window, pieces: list[Piece]) -> Iterator[tuple[Piece, int, int]]:
    for piece in pieces:
        start = piece.offset or 0
        is_free = piece.json or piece.items_of or piece.size > limits.DOCUMENT_SIZE
        if not is_free and _has_alias(window, start, start + piece.size):
            yield piece, start, start + piece.size


def _spans(name: str, window: Window) -> list[Span]:
    head = window.read(0, 4096)
    if not decode(head).lstrip().startswith("{"):
        return list(_yaml_spans(window))
    try:
        return list(json_spans(window, len(encoding(head)[0])))
    except InvalidJson as invalid:
        spans = list(_yaml_spans(window))
        if spans[0].end > limits.DOCUMENT_SIZE:
            raise Error(invalid.message, name, *window.locate(invalid.offset)) from None
        return spans


def _yaml_spans(window: Window) -> Iterator[Span]:
    start = 0
    while start < window.size:
        # Only the start of a file can be taken for JSON.
        json = False if start else None
        end = window.next_line(b"---", start + PIECE_SIZE, window.size)
        if end - start > WHOLE_SIZE:
            earlier = list(window.matches(b"\n---", start, start + PIECE_SIZE + 3))
            end = earlier[-1][0] + 1 if earlier else end
        items = _yaml_item_spans(window, start, end) if end - start > WHOLE_SIZE else []
        yield from items or [Span(start, end, json)]
        start = end


def _yaml_item_spans(window: Window, start: int, end: int) -> list[Span]:
    """The items of one document, if it is a List in block style whose items stand alone."""
    key = max(start - 1, 0)
    if not decode(window.read(start, start + 16)).startswith("items:"):
        key = window.next_line(b"items:", start, end)
    first = window.next_line(rb" *[^\s#]", key + 1, end)
    opening = window.read(first, first + 100)
    indent = len(opening) - len(opening.lstrip(b" "))
    last = window.next_line(rb"(?:[^\s#-]|-\S)", first, end)
    if opening[indent : indent + 2].strip() != b"-" or first - start + end - last > WHOLE_SIZE:
        return []
    frame = decode(window.read(start, first) + window.read(last, end))
    frame = frame.partition("\n")[2] if frame[:3] == "---" else frame
    [around] = parsed([Document("", frame, 0, 1)])
    header = list_header(around.value)
    if not header or around.irregular or _has_alias(window, start, end):
        return []
    spans = []
    while first < last:
        following = window.next_line(b" " * indent + rb"-\s", first + PIECE_SIZE, last)
        spans.append(Span(first, following, False, header))
        first = following
    return spans


def _has_alias(window: Window, start: int, end: int) -> bool:
    def names(indicator: bytes) -> set[bytes]:
        pattern = indicator + rb"(?<![^\s\[{,:?\x80-\xff].)[\w-]{1,100}"
        return {match[1:] for _, match in window.matches(pattern, start, end)}

    anchors = names(b"&")
    return bool(anchors and anchors & names(rb"\*"))
