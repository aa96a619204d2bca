"""YAML as the values that kubectl reads, from libyaml's events. This is the authority."""

from collections.abc import Callable
from typing import Any

from yaml import (
    AliasEvent,
    MappingEndEvent,
    MarkedYAMLError,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
    StreamEndEvent,
)
from yaml.cyaml import CParser  # type: ignore[attr-defined]
from yaml.reader import ReaderError
from yaml.scanner import ScannerError

from policyengine.base.json_paths import Json
from policyengine.manifests.yaml import limits
from policyengine.manifests.yaml.dialect import explain, refuse_libyaml_extensions, tolerant_events
from policyengine.manifests.yaml.limits import Malformed, PastLimit, Unreadable
from policyengine.manifests.yaml.scalars import (
    CORE,
    KEYS,
    VALUES,
    Unquoted,
    json_key,
    json_value,
    resolve,
    resolve_tagged,
)

_QUOTE_IT = "put it in quotes if it is meant as text"
_OPEN = object()


def scalar(event: Any) -> Any:
    if event.tag is not None:
        return resolve_tagged(event.tag, event.value)
    return event.value if event.style else resolve(event.value)


def is_merge(event: Any) -> bool:
    return type(event) is ScalarEvent and (
        event.value == "<<" and (event.implicit[0] or event.tag == CORE + "merge")
    )


class Builder:
    """Builds the first document of a text, which is all that kubectl reads of it."""

    def __init__(self, text: str, copied: int = 0) -> None:
        self.text = text
        self.copied = copied
        """How many values aliases have copied, in this document and those before it."""
        self.start = 0
        """The index at which the document's value begins."""
        self.irregular = False
        """Whether the text may hold something that the value does not show."""
        self.item_starts: dict[int, int] = {}
        """Where each value that may be an item of a List begins, by its `id`."""
        self._next: Callable[[], Any]
        self._anchors: dict[str, Any] = {}
        self._has_flow = False
        self._bare = "&" not in text and "!" not in text
        """No node can have an anchor or a tag."""

    def build(self) -> Any:
        self._next, copied = CParser(self.text).get_event, self.copied
        try:
            try:
                return self._document()
            except ScannerError:
                self._next, self._anchors, self.copied = tolerant_events(self.text), {}, copied
                return self._document()
        except MarkedYAMLError as error:
            raise explain(error, self.text) from None
        except ReaderError as error:
            index = len(self.text.encode()[: error.position].decode(errors="ignore"))
            help = "save the file as UTF-8" if "\0" in self.text else None
            message = f"the control character U+{error.character:04X} is not allowed"
            raise Malformed(message, index, help) from None

    def _document(self) -> Any:
        self._next()
        if type(self._next()) is StreamEndEvent:
            return None
        event = self._next()
        self.start = event.start_mark.index
        value = self._node(event, 0)
        end = self._next()
        self.irregular |= end.explicit or end.start_mark.index < len(self.text)
        if "\\/" in self.text or ("?" in self.text and self._has_flow):
            refuse_libyaml_extensions(self.text)
        return value

    def _node(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is AliasEvent:
            return self._copy(self._anchored(event), depth, event.start_mark.index)
        if event.tag is not None:
            self.irregular = True
        if kind is ScalarEvent:
            return self._scalar(event, VALUES)
        if depth >= limits.DEPTH:
            raise limits.too_deep(event.start_mark.index)
        anchor = event.anchor
        if anchor:
            self._anchors[anchor] = _OPEN
        value = (
            self._sequence(depth + 1) if kind is SequenceStartEvent else self._mapping(depth + 1)
        )
        if event.flow_style and value:
            self._has_flow = True
        if anchor and self._anchors[anchor] is _OPEN:
            self._anchors[anchor] = value
        return value

    def _mapping(self, depth: int) -> Json:
        mapping: Json = {}
        following, bare = self._next, self._bare
        while (kind := type(event := following())) is not MappingEndEvent:
            key = None
            if (
                kind is ScalarEvent
                and not event.style
                and (bare or not (event.tag or event.anchor))
            ):
                key = KEYS.get(event.value)
            if key is None:
                if is_merge(event):
                    self._merge(mapping, depth)
                    continue
                key = self._key(event, depth)
            if key in mapping:
                self.irregular = True
            event = following()
            if type(event) is ScalarEvent and (bare or not (event.tag or event.anchor)):
                value = event.value if event.style else VALUES.get(event.value)
                mapping[key] = self._scalar(event, VALUES) if value is None else value
                continue
            mapping[key] = self._node(event, depth)
        return mapping

    def _sequence(self, depth: int) -> list[Any]:
        items = []
        following = self._next
        while type(event := following()) is not SequenceEndEvent:
            items.append(self._node(event, depth))
            if depth <= 2:
                self.item_starts[id(items[-1])] = event.start_mark.index
        return items

    def _scalar(self, event: Any, unquoted: Unquoted) -> Any:
        try:
            if not (event.style or event.tag or event.anchor):
                return unquoted[event.value]
            value = scalar(event)
            if event.anchor:
                self._anchors[event.anchor] = json_value(value)
            return unquoted.convert(value)
        except ValueError as error:
            raise Unreadable(str(error), event.start_mark.index, _QUOTE_IT) from None

    def _key(self, event: Any, depth: int) -> Any:
        if type(event) is ScalarEvent:
            return self._scalar(event, KEYS)
        try:
            return json_key(self._node(event, depth) if type(event) is AliasEvent else [])
        except ValueError as error:
            raise Unreadable(str(error), event.start_mark.index, _QUOTE_IT) from None

    def _merge(self, mapping: Json, depth: int) -> None:
        """Unlike in standard YAML, a merge overwrites the keys that stand before it."""
        event = self._next()
        value = self._node(event, depth)
        for source in reversed(value) if type(event) is SequenceStartEvent else [value]:
            if not isinstance(source, dict):
                raise Unreadable("`<<` takes a mapping or a list of them", event.start_mark.index)
            self.irregular |= bool(mapping)
            mapping.update(source)

    def _anchored(self, alias: Any) -> Any:
        index = alias.start_mark.index
        if alias.anchor not in self._anchors:
            raise Unreadable("the alias names no earlier anchor of this document", index, _QUOTE_IT)
        if self._anchors[alias.anchor] is _OPEN:
            raise Unreadable("the alias lies inside the value that it names", index)
        return self._anchors[alias.anchor]

    def _copy(self, value: Any, depth: int, index: int) -> Any:
        # Long text counts for more, since every copy of it may be printed or searched.
        self.copied += 1 + len(value) // 100 if isinstance(value, str) else 1
        if self.copied > limits.ALIASED_VALUES:
            message = f"aliases expand past the limit of {limits.ALIASED_VALUES:,} values"
            raise PastLimit(message, index, "it holds for all of a file's documents together")
        if not isinstance(value, dict | list):
            return value
        if depth >= limits.DEPTH:
            raise limits.too_deep(index)
        if isinstance(value, list):
            return [self._copy(item, depth + 1, index) for item in value]
        return {key: self._copy(item, depth + 1, index) for key, item in value.items()}
