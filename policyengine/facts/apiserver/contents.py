"""What lies inside a field's text: a Secret's data, a range of addresses, CEL, a volume's paths."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Annotated, Any

from policyengine.base.errors import MissingContext
from policyengine.base.json_paths import Path, dig, indexed_at, text_at
from policyengine.facts.apiserver.schema import is_encrypted
from policyengine.facts.origins import Origin, WrittenAt
from policyengine.facts.subject import Pod, Subject
from policyengine.language.declare import fact, fact_of, function
from policyengine.manifests.unknowns import placeholder_at
from policyengine.model import addresses
from policyengine.schema.syntax import decoded

_ENCODED = {"Secret": "data", "ConfigMap": "binaryData"}
_PLAIN = {"Secret": "stringData", "ConfigMap": "data"}
_WITH_ITEMS = ("configMap", "secret", "downwardAPI")


class Entry(WrittenAt):
    """A key of a Secret or a ConfigMap. Of its value, only these few things are told."""

    size: Annotated[int, "The length of its value in bytes, once decoded."]
    _path: Path

    def __init__(self, value: bytes, path: Path) -> None:
        self.size = len(value)
        self._value = value
        self._path = path

    @fact
    def is_json(self) -> bool:
        """Whether its value is a JSON object, or null."""
        try:
            return isinstance(json.loads(self._value.decode(errors="replace")), dict | None)
        except (ValueError, RecursionError):
            return False

    @fact
    def is_placeholder(self) -> bool:
        """Whether its value is one such as `${CERT}`, for some tool to fill in."""
        return placeholder_at(self._path, self._value.decode(errors="replace")) is not None

    @fact
    def is_pem(self) -> bool:
        """Whether its value holds a PEM block."""
        return b"-----BEGIN " in self._value and b"-----END " in self._value


@fact_of(Subject)
def data_entries(subject: Subject) -> dict[str, Entry]:
    """The keys of a Secret or a ConfigMap, from both of its fields. `stringData` wins."""
    if is_encrypted(subject):
        raise MissingContext("values are encrypted with SOPS", help="pipe `sops -d` to `check -`")
    found = {}
    for field, is_encoded in (_ENCODED.get(subject.kind), True), (_PLAIN.get(subject.kind), False):
        values = subject.object.get(field) if field else None
        for key, value in values.items() if isinstance(values, dict) else ():
            text = value if isinstance(value, str) else ""
            raw = decoded(text) if is_encoded else text.encode(errors="replace")
            found[key] = Entry(raw or b"", (str(field), key))
    return found


@fact_of(Subject)
def json_size(subject: Subject) -> int:
    """The bytes of the object as JSON, which `kubectl apply` copies into an annotation."""
    text = json.dumps(subject.object, ensure_ascii=False, separators=(",", ":"), default=str)
    # Go writes each of these as an escape of six characters.
    return len(text.encode(errors="replace")) + 5 * sum(map(text.count, "<>&"))


@function
def is_subnet(inner: str, outer: str) -> bool:
    """Whether a range of addresses, such as `10.1.0.0/16`, lies within a larger one."""
    small, large = addresses.network(inner), addresses.network(outer)
    if small is None or large is None:
        return False
    return small.network_address in large and small.prefixlen > large.prefixlen


@function
def cel_condition_fault(expression: str, variables: list[str]) -> str | None:
    """Why the server would not compile this CEL as a condition on these variables."""
    from policyengine.schema.cel.expression import Invalid, compiled

    try:
        compiled(expression, tuple(variables)).giving("bool")
    except Invalid as error:
        return error.message
    return None


class Clash:
    """A file of a volume that has the path of another, or lies under it."""

    path: Annotated[str, "Its path in the volume."]
    other: Annotated[str, "The other file's."]
    is_refused: Annotated[bool, "Whether the API server refuses it, and does not only warn."]

    def __init__(self, path: str, other: str, is_refused: bool, at: Path) -> None:
        self.path, self.other, self.is_refused, self._at = path, other, is_refused, at

    def origin(self, field: str | None) -> Origin | None:
        return Origin(self._at)


@fact_of(Pod)
def path_clashes(pod: Pod) -> list[Clash]:
    """The files that get in each other's way within one of its volumes."""
    clashes = []
    for index, volume in indexed_at(pod.model.spec, "volumes"):
        files = list(_files(volume, (*pod.model.path, "spec", "volumes", index)))
        if len(files) < 2:
            continue
        first = dict(reversed(files))
        for path, at in files:
            steps = path.split("/", 32)
            above = ("/".join(steps[:end]) for end in range(1, len(steps)))
            if first[path] != at:
                is_refused = "projected" in at and "items" in at and "items" in first[path]
                clashes.append(Clash(path, path, is_refused, at))
            elif other := next((each for each in above if each in first), None):
                clashes.append(Clash(path, other, False, at))
    return clashes


def _files(source: Any, at: Path) -> Iterator[tuple[str, Path]]:
    """Those of a volume, or of one source of a projected volume."""
    for field, settings in source.items() if isinstance(source, dict) else ():
        if field == "projected":
            for index, each in indexed_at(settings, "sources"):
                yield from _files(each, (*at, field, "sources", index))
        elif field in _WITH_ITEMS:
            for index, item in indexed_at(settings, "items"):
                if path := text_at(item, "path"):
                    yield path, (*at, field, "items", index, "path")
        elif field == "serviceAccountToken" and isinstance(path := dig(settings, ("path",)), str):
            yield path, (*at, field, "path")
