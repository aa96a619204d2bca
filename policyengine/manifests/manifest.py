"""An object as kubectl reads it, alone or as an item of a List, and the way back to its text."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from policyengine.base.errors import Error, Problem
from policyengine.base.json_paths import Json, Path
from policyengine.manifests.header import metadata_faults, miscased, version_faults
from policyengine.manifests.yaml.document import Document, Position, embeds_secret
from policyengine.manifests.yaml.limits import LOSSES_REPORTED, Malformed, Unreadable
from policyengine.manifests.yaml.positions import Node
from policyengine.model.workloads import api_group
from policyengine.schema.registry import KNOWN_KINDS

if TYPE_CHECKING:
    from policyengine.manifests.unknowns import Overwriter, Unknown
    from policyengine.manifests.yaml.losses import Dropped, Duplicate


_SECRET_FIELDS = frozenset(["data", "stringData", "secretGenerator"])


def _text(value: Any) -> str | None:
    return value if value and isinstance(value, str) else None


class Manifest:
    """One object, which lies at `root` in its document: a List holds several."""

    partial: str | None = None
    """Why this is not a whole object: it is a kustomize patch, or has fields to be filled in."""
    unknowns: tuple[Unknown, ...] = ()
    """The fields to be filled in, if all the rest can be judged."""
    stood_in: tuple[Path, ...] = ()
    """The fields in which a made-up value stands for an unknown one."""
    templated = False
    """Whether what looks like a placeholder may be one, and so is no fault."""
    overlays: Overwriter | None = None
    """Set if a kustomization takes it in, and so may overwrite a field that is at fault."""
    list_faults: tuple[Problem, ...] = ()
    """What is wrong with the List that holds it."""

    def __init__(self, data: Json, document: Document | None = None, root: Path = ()) -> None:
        self.data = data
        self.document = document
        self.root = root
        self.file = document.file if document else None
        self.line = document.line_at(document.start_of(root)) if document else None
        self.miscased_kind = miscased(data, "kind")
        self.kind = _text(data.get(self.miscased_kind or "kind")) or ""
        self.api_version = _text(data.get("apiVersion"))
        metadata = data.get("metadata")
        metadata = metadata if isinstance(metadata, dict) else {}
        self.name = _text(metadata.get("name"))
        self.namespace = _text(metadata.get("namespace"))

    @classmethod
    def of(cls, data: Json) -> Manifest:
        """An object that came from no file."""
        return cls(data)

    def filled(self, data: Json) -> Manifest:
        """A whole object with stand-ins for what is unknown, at the same place in the file."""
        copy = Manifest(data, self.document, self.root)
        copy.list_faults = self.list_faults
        copy.stood_in = tuple(each.path for each in self.unknowns)
        return copy

    def __repr__(self) -> str:
        return f"<Manifest {self.kind} {self.name} of {self.file}>"

    @property
    def place(self) -> Hashable:
        """Equal for two readings of the same object, and for no two objects."""
        document = self.document
        return (self.file, self.line, document.column, self.root) if document else id(self)

    @property
    def identity(self) -> tuple[str, str, str, str]:
        """What a cluster knows it by: its API group, kind, namespace and name."""
        return api_group(self.api_version), self.kind, self.namespace or "default", self.name or ""

    @property
    def template(self) -> str | None:
        """The template that Helm rendered this from."""
        if self.document is None:
            return None
        comments = "\n" + self.document.text[: self.document.start]
        return comments.partition("\n# Source: ")[2].partition("\n")[0].strip() or None

    @cached_property
    def secret(self) -> bool:
        """Whether the text may hold a Secret's values."""
        document = self.document
        # A Secret is still one when its kind is misspelt or missing.
        shaped = self.kind not in KNOWN_KINDS and not _SECRET_FIELDS.isdisjoint(self.data)
        if shaped or self.kind.lower() == "secret":
            return True
        if document is None:
            return embeds_secret(repr(self.data))
        if not self.root:
            return embeds_secret(document.text)
        node = self._node(document)
        return embeds_secret(document.text[node.start : node.end])

    @property
    def faults(self) -> list[Problem]:
        return [*self.list_faults, *version_faults(self.data), *metadata_faults(self.data)]

    @property
    def duplicates(self) -> list[Duplicate]:
        """Repeated keys."""
        document = self._irregular_document()
        if document is None:
            return []
        from policyengine.manifests.yaml.losses import duplicates

        return list(islice(duplicates(document, self._node(document)), LOSSES_REPORTED))

    @property
    def dropped(self) -> list[Dropped]:
        document = self._irregular_document()
        if document is None:
            return []
        from policyengine.manifests.yaml.losses import dropped

        within = islice(dropped(document, self._node(document)), LOSSES_REPORTED)
        return [*within, *filter(None, [self.dropped_tail])]

    @property
    def dropped_tail(self) -> Dropped | None:
        """Text after the document's end. In a List, the first item answers for it."""
        document = self._irregular_document()
        if document is None or document.json or any(self.root[1::2]):
            return None
        from policyengine.manifests.yaml.losses import dropped_tail

        return dropped_tail(document)

    def _irregular_document(self) -> Document | None:
        document = self.document
        return document if document and (document.irregular or document.lossy) else None

    def _node(self, document: Document) -> Node:
        return document.layout.follow(self.root)[-1][1]

    def position(self, path: Path, key: bool = False) -> Position | None:
        """Where the value at `path` is written, or the nearest key above it."""
        document = self.document
        if document is None:
            return None
        own = self._node(document)
        trail = own.follow(path)
        name, node = trail[-1]
        absent = len(trail) <= len(path)
        if key or absent or node.has_members or node.start == node.end:
            node = name or (node.pairs[0][0] if node.pairs else node)
        return document.position(node.start, node.end, self._may_quote(document, own, node))

    def _may_quote(self, document: Document, own: Node, node: Node) -> bool:
        if self.secret or not self.root:
            return not self.secret
        first, last = document.line_span(node.start)
        before, after = document.text[first : own.start], document.text[own.end : last]
        inside = own.start <= node.start <= own.end
        # In a List, a line may be shared with another item, or be reached through an alias.
        return inside and not (before + after).strip(" \t\r,-")

    def error(self, path: Path, message: str, help: str | None = None) -> Error:
        at = self.position(path)
        if at is None:
            return Error(message, help=help)
        return Error(message, self.file, at.line, at.column, help, at.excerpt, at.width)


def objects(
    document: Document, items_of: tuple[str, str] | None = None
) -> Iterator[Manifest | Unreadable]:
    """`items_of` is the List's version and kind, if the document is a run of its items."""
    value = document.value
    if document.failure:
        return iter([document.failure])
    if items_of is None:
        return iter(()) if value is None else _flatten(document, value, (), None)
    if document.json:
        return _flatten(document, value, (), items_of)
    if document.irregular:
        from policyengine.manifests.yaml.losses import dropped_tail

        if tail := dropped_tail(document):
            index = sum(
                len(line) + 1 for line in document.text.split("\n")[: tail.line - document.line]
            )
            return iter(
                [Malformed("invalid YAML: the line is indented less than the items", index)]
            )
    return _items(document, value, (), items_of)


def _items(
    document: Document, items: list[Any], path: Path, header: tuple[Any, str]
) -> Iterator[Manifest | Unreadable]:
    for index, item in enumerate(items):
        yield from _flatten(document, item, (*path, index), header)


def with_list_header(item: Json, api_version: Any, list_kind: str) -> Json:
    """An item of a typed List, such as a PodList, need not state its own version and kind."""
    if item.get("kind") or item.get("apiVersion") or list_kind == "List":
        return item
    return {**item, "apiVersion": api_version, "kind": list_kind.removesuffix("List")}


def _flatten(
    document: Document, value: Any, path: Path, header: tuple[Any, str] | None
) -> Iterator[Manifest | Unreadable]:
    if not isinstance(value, dict):
        found = "a list" if isinstance(value, list) else "a single value"
        message = f"expected a Kubernetes object, and found {found}"
        yield Unreadable(message, document.start_of(path))
        return
    value = with_list_header(value, *header) if header else value
    manifest = Manifest(value, document, path)
    if header and not header[0]:
        manifest.list_faults = (Problem(("apiVersion",), "`apiVersion` is not set on the List"),)
    # Whatever its kind, an object with `items` is a List to kubectl.
    if "items" not in value or not manifest.kind or manifest.miscased_kind:
        yield manifest
    elif header:
        yield Unreadable("kubectl cannot read a List inside a List", document.start_of(path))
    elif isinstance(value["items"], list | None):
        header = (value.get("apiVersion"), manifest.kind)
        yield from _items(document, value["items"] or [], (*path, "items"), header)
    else:
        yield Unreadable("`items` must be a list", document.start_of((*path, "items")))
