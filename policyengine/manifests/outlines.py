"""The names and labels of objects, from a search of their text. Few of them then need be parsed."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from sys import intern
from typing import NamedTuple

from policyengine.base.errors import Error
from policyengine.manifests.inputs.piece import Piece
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.reader import find_kinds, find_where

Identity = tuple[str, str, str, str]
Labels = tuple[tuple[str, str], ...]

# Each pattern starts with a literal, which is found quickly.
_VALUE = r""" +["']?([\w.:/+-]+)["']? *(?: #.*)?\n"""
_ALIAS = r"\*(?<=[\s\[{,:]\*)[\w-]"
_KIND = rf"\nkind:{_VALUE}"
_METADATA = r"\nmetadata:\n(( +).*\n(?:[ #].*\n|\n)*)"
_LABELS = r"labels:\n(( +).*\n(?:\2.*\n| *#.*\n| *\n)*)"
_LABEL = rf"""(?m)^ +["']?([\w./-]+)["']?:{_VALUE}"""


class Outline(NamedTuple):
    """What may turn out to be an object."""

    kind: str
    namespace: str | None
    name: str | None
    labels: Labels | None
    """Every label in it, at any depth, if it has containers. None if it must be read to tell."""
    read: Callable[[], list[Manifest]]
    """The object, or nothing if it is not a whole one."""

    @classmethod
    def of(cls, manifest: Manifest) -> "Outline":
        return cls(manifest.kind, manifest.namespace, manifest.name, None, lambda: [manifest])


def outlines(piece: Piece) -> list[Outline]:
    """What is not written plainly is parsed."""
    found: list[Outline] = []
    loaded = piece.loaded()
    whole, start, end, line = "", 0, 0, piece.line

    def must_parse(part: str) -> bool:
        nonlocal whole, start, end, line
        whole = whole or loaded.text()
        previous, start = start, whole.index(part, end)
        end, line = start + len(part), line + whole.count("\n", previous, start)
        text = f"\n{part}\n"
        # Those that may have aliases are read together, as the limit on aliases is the file's.
        header = None if "&" in part and re.search(_ALIAS, text) else _header(text)
        if header is not None:
            labels = _labels(text) if "ontainers" in text else ()
            found.append(Outline(*header, labels, partial(_read, piece, start, end, line)))
        return header is None

    parsed = find_where(loaded, must_parse)
    return found + list(map(Outline.of, parsed))


def _read(piece: Piece, start: int, end: int, line: int) -> list[Manifest]:
    try:
        part = piece.text()[start:end].encode()
    except Error:
        return []  # The file has gone since it was searched.
    return find_kinds(piece._replace(source=part, line=line, json=False), None)


def _header(text: str) -> tuple[str, str | None, str] | None:
    kind, metadata = re.search(_KIND, text), re.search(_METADATA, text)
    if kind is None or metadata is None or kind[1].endswith("List"):
        return None
    # Of two objects that lack a `---` between them, the second one counts.
    if text.find("\nkind:", kind.end() - 1) >= 0 or "<<" in metadata[1]:
        return None
    name = re.search(rf"\n{metadata[2]}name:{_VALUE}", metadata[0])
    namespace = re.search(rf"\n{metadata[2]}namespace:{_VALUE}", metadata[0])
    if name is None or (namespace is None and "namespace" in metadata[1]):
        return None
    return intern(kind[1]), intern(namespace[1]) if namespace else None, name[1]


def _labels(text: str) -> Labels | None:
    blocks = [block for block, _ in re.findall(_LABELS, text)]
    lines = "".join(blocks)
    pairs = re.findall(_LABEL, lines)
    if len(blocks) < text.count("labels:") or len(pairs) < lines.count(":") or '"labels"' in text:
        return None
    return tuple((intern(key), intern(value)) for key, value in dict.fromkeys(pairs))


def repeated(found: Iterable[Outline]) -> dict[Identity, list[Manifest]]:
    """The definitions of each object that has several."""
    alike: dict[tuple[str, str, str | None], list[Outline]] = {}
    for each in found:
        alike.setdefault((each.kind, each.namespace or "default", each.name), []).append(each)
    definitions: dict[Identity, list[Manifest]] = {}
    for (_, _, name), group in alike.items():
        for each in group if name and len(group) > 1 else ():
            for manifest in each.read():
                definitions.setdefault(manifest.identity, []).append(manifest)
    return {identity: each for identity, each in definitions.items() if len(each) > 1}
