"""An RFC 6902 patch, applied to a document's text so that all else stays as it is."""

from typing import Any

from policyengine.base.json_paths import Json, Path, dotted, pointer_steps
from policyengine.manifests.edit import block_style, flow_style
from policyengine.manifests.edit.source import Source, Splice, spliced
from policyengine.manifests.yaml.positions import Node


class CannotEdit(Exception):
    """Why a patch cannot be made to the text."""


class Editor:
    """Edits the object at `root` of a document. The text must end in a line break."""

    def __init__(self, text: str, json: bool, newline: str, root: Path = ()) -> None:
        self.text = text
        self._json = json
        self._newline = newline
        self._root = root
        self._parsed: Source | None = None

    @property
    def _source(self) -> Source:
        if self._parsed is None:
            self._parsed = Source(self.text, self._json, self._newline)
        return self._parsed

    def apply(self, operation: Json) -> None:
        verb, path = operation["op"], self._resolve(operation["path"])
        if verb == "remove":
            self._remove(path)
        elif verb == "move":
            self._rename(self._resolve(operation["from"]), path)
        elif verb == "add" and isinstance(path[-1], int):
            self._insert(path, operation["value"])
        elif verb in ("add", "replace"):
            self._set(path, operation["value"])
        else:
            raise CannotEdit(f"`{verb}` cannot be made to a file")

    def _resolve(self, pointer: str) -> Path:
        """The path in the document, in which a list's index is a number."""
        if not pointer:
            raise CannotEdit("a whole object cannot be replaced")
        path = self._root
        for token in pointer_steps(pointer):
            step: str | int = token
            items = self._node(path).resolved.items
            if items is not None and (token == "-" or token.isdecimal()):
                step = len(items) if token == "-" else int(token)
            path = (*path, step)
        return path

    def _node(self, path: Path) -> Node:
        trail = self._source.root.follow(path)
        if len(trail) <= len(path):
            raise CannotEdit(f"{self._name(path)} is not in the text")
        return trail[-1][1]

    def _name(self, path: Path) -> str:
        return f"`{dotted(path[len(self._root) :])}`" if path != self._root else "the object"

    def _parent(self, path: Path) -> Node:
        """The collection that holds `path`, if a change to it would show nowhere else."""
        holder = None
        for depth, (key, node) in enumerate(self._source.root.follow(path[:-1])):
            if holder and holder.pairs and (key, node) not in holder.pairs:
                raise CannotEdit(f"{self._name(path[:depth])} comes from another mapping, by `<<`")
            if node.target or node.aliased:
                raise self._shared(path[:depth], node)
            holder = node
        parent = self._node(path[:-1])
        if (parent.items if isinstance(path[-1], int) else parent.pairs) is None:
            raise CannotEdit(f"{self._name(path[:-1])} cannot hold `{path[-1]}`")
        return parent

    def _shared(self, path: Path, node: Node) -> CannotEdit:
        anchor = node.resolved.anchor
        return CannotEdit(
            f"{self._name(path)} is shared with other users of the anchor `&{anchor}`"
        )

    def _own(self, parent: Node, path: Path) -> list[int]:
        """The entries that spell out `path`: none if it is merged in, several if repeated."""
        step = path[-1]
        if isinstance(step, int):
            return [step] if step < len(parent.items or ()) else []
        pairs = enumerate(parent.pairs or ())
        return [index for index, (key, _) in pairs if not key.merges and key.name == step]

    def _require_unshared(self, path: Path, *nodes: Node) -> None:
        for node in (below for top in nodes for below in top.descendants()):
            if node.aliased:
                raise self._shared(path, node)

    def _require_not_merged(self, parent: Node, path: Path) -> None:
        if any(key.merges and path[-1] in v.merged_fields() for key, v in parent.pairs or ()):
            raise CannotEdit(f"{self._name(path)} comes from another mapping, by `<<`")

    def _splice(self, splices: list[Splice]) -> None:
        self.text, self._parsed = spliced(self.text, splices), None

    def _insert(self, path: Path, value: Any) -> None:
        parent, step = self._parent(path), path[-1]
        size = len(parent.pairs or parent.items or ())
        index, addition = (step, [value]) if isinstance(step, int) else (size, {step: value})
        if index > size:
            raise CannotEdit(f"{self._name(path)} is past the end of its list")
        if size == 0:
            self._set(path[:-1], addition)
        else:
            edits = flow_style if parent.flow else block_style
            self._splice(edits.insert(self._source, parent, index, addition))

    def _set(self, path: Path, value: Any) -> None:
        if path == self._root:
            raise CannotEdit("the object would be empty")
        parent = self._parent(path)
        own = self._own(parent, path)
        if not own:
            self._insert(path, value)
            return
        old = self._node(path)
        if parent.pairs and parent.pairs[own[-1]][1] is not old:
            self._require_not_merged(parent, path)
        self._require_unshared(path, old)
        quote = old.style if old.style in ("'", '"') else ""
        edits = flow_style if parent.flow else block_style
        self._splice(edits.replace(self._source, parent, own[-1], value, quote))

    def _remove(self, path: Path, keep: int = 0) -> None:
        """Repeats of a key go too, or one of them would take its place."""
        self._node(path)
        self._require_not_merged(self._parent(path), path)
        for _ in self._own(self._parent(path), path)[keep:]:
            parent = self._parent(path)
            index = self._own(parent, path)[0]
            items = parent.items or []
            self._require_unshared(path, *(parent.pairs[index] if parent.pairs else [items[index]]))
            if len(parent.pairs or items) == 1:
                self._set(path[:-1], {} if parent.pairs else [])
            else:
                edits = flow_style if parent.flow else block_style
                self._splice(edits.remove(self._source, parent, index))

    def _rename(self, old: Path, new: Path) -> None:
        name = new[-1]
        if old[:-1] != new[:-1] or not isinstance(name, str):
            raise CannotEdit(f"{self._name(old)} can be renamed, but not moved elsewhere")
        if old == new:
            return
        self._remove(old, keep=1)
        if self._own(self._parent(new), new):
            self._remove(new)
        parent = self._parent(old)
        key = (parent.pairs or [])[self._own(parent, old)[0]][0]
        self._require_unshared(old, key)
        text = flow_style.spell_key(self._source, name, key.style)
        self._splice([Splice(key.start, key.end, text)])
