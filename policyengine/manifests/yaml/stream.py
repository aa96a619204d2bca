"""A text as the documents that kubectl finds in it."""

import re
from collections.abc import Callable, Iterable, Iterator

from policyengine.manifests.yaml import limits
from policyengine.manifests.yaml.document import Document
from policyengine.manifests.yaml.limits import Malformed, Unreadable
from policyengine.manifests.yaml.ordinary import read_ordinary


def documents(
    file: str,
    text: str,
    line: int = 1,
    column: int = 1,
    json: bool | None = None,
    keep: Callable[[str], object] = bool,
) -> Iterator[Document]:
    """Each document whose text passes `keep`, read or with its `failure`.

    `json` says what the text is, if that is known.
    """
    if json is None and not text[:4096].lstrip().startswith("{"):
        json = False
    if json is not False:
        return _json_documents(file, text, line, column, fallback=json is None)
    return parsed(part for part in split(file, text, 0, line) if keep(part.text))


def split(file: str, text: str, start: int, line: int) -> Iterator[Document]:
    """kubectl cuts at every line that starts with `---` before it parses anything."""
    while start < len(text):
        if text.startswith("---", start):
            end = text.find("\n", start) + 1 or len(text)
            # The first line goes to the parser as well, which wants a space before a comment.
            glued = line == 1 and text.startswith("#", start + 3)
            if glued or text[start + 3 : end].strip()[:1] not in ("", "#"):
                document = Document(file, text[start:end], start, line)
                help = "move it to the next line"
                document.failure = Unreadable(
                    "only a space and a comment may follow `---`", 3, help
                )
                yield document
            start, line = end, line + 1
            continue
        # Files that were joined keep their byte order marks.
        start += text[start] == "\ufeff"
        end = text.find("\n---", start) + 1 or len(text)
        yield Document(file, text[start:end], start, line)
        if end == len(text):
            return
        start, line = end, line + text.count("\n", start, end)


def parsed(parts: Iterable[Document]) -> Iterator[Document]:
    """They share one limit on aliases, or a short file of many documents could expand endlessly."""
    copied = 0
    for document in parts:
        if not document.failure:
            _parse(document, copied)
            copied += document.copied
        yield document


def _parse(document: Document, copied: int) -> None:
    if not document.text.endswith("\n"):
        # kubectl ends the last line, which a block scalar then keeps.
        document.text += "\n"
    try:
        limits.require_size(document.text)
    except Unreadable as failure:
        document.failure = failure
        return
    if (found := read_ordinary(document.text)) is not None:
        document.ordinary, (document.value, document.start) = True, found
        return
    from policyengine.manifests.yaml.values import Builder

    builder = Builder(document.text, copied)
    try:
        document.value = builder.build()
    except Unreadable as failure:
        document.failure = failure
    else:
        document.start = builder.start
        document.irregular, document.item_starts = builder.irregular, builder.item_starts
    document.copied = builder.copied - copied


def _json_documents(
    file: str, text: str, line: int, column: int, fallback: bool
) -> Iterator[Document]:
    """With `fallback`, the rest is YAML if the first or second value is not JSON."""
    from policyengine.manifests.yaml.json_values import decode

    count = done = 0
    # Between the items of a List that was cut into pieces stand commas.
    value_start = re.compile(r"[^ \t\r\n]" if fallback else r"[^ \t\r\n,]")
    while found := value_start.search(text, done):
        start = found.start()
        first = text.rfind("\n", done, start) + 1
        if first:
            line, column = line + text.count("\n", done, start), 1
        first = first or done
        try:
            value, done, repeats = decode(text, start)
            limits.require_size(text[start:done])
        except Unreadable as failure:
            rest = Document(file, text[first:], first, line, column)
            failure.index = max(failure.index, start) - first
            rest.failure, rest.json = failure, True
            if fallback and count < 2 and isinstance(failure, Malformed):
                yield from _as_yaml(rest, text)
            else:
                yield rest
            return
        document = Document(file, text[first:done], first, line, column)
        document.value, document.start, document.irregular = value, start - first, repeats
        document.json = True
        yield document
        line, column = document.line_at(done - first), document.column_at(done - first)
        count += 1


def _as_yaml(rest: Document, text: str) -> Iterator[Document]:
    for document in parsed(split(rest.file, text, rest.offset, rest.line)):
        meant_as_json = document.offset == rest.offset and re.match(r'\s*\{\s*"', rest.text)
        yield rest if meant_as_json and isinstance(document.failure, Malformed) else document
