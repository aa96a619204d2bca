"""The file in which an object that kustomize rendered is written."""

import os
from collections.abc import Iterator

from policyengine.manifests.inputs.kustomize import KUSTOMIZATION_NAMES, Overlays
from policyengine.manifests.inputs.piece import Piece
from policyengine.manifests.reader import find_kinds
from policyengine.manifests.rendered_names import rendered_source

_NEVER_RENAMED = ("CustomResourceDefinition", "Namespace", "APIService")

Place = tuple[str, int | None]
"""An absolute path, and the line on which an object starts."""


class Origins:
    """kustomize's output does not say, so the resources are searched, once for each kind."""

    def __init__(self) -> None:
        self._places: dict[tuple[str, str], dict[str, set[Place]]] = {}

    def of(self, rendering: str | None, kind: str, name: str | None) -> str | None:
        """None unless `rendering` is a kustomization's, and just one of its files has the name."""
        files = {file for file, _ in self._find(rendering, kind, name)}
        return os.path.relpath(*files) if len(files) == 1 else None

    def place(self, rendering: str | None, kind: str, name: str | None) -> Place | None:
        """The same, if just one object has the name."""
        places = self._find(rendering, kind, name)
        return next(iter(places)) if len(places) == 1 else None

    def _find(self, rendering: str | None, kind: str, name: str | None) -> set[Place]:
        source = rendered_source(rendering or "")
        if source is None or os.path.basename(source) not in KUSTOMIZATION_NAMES:
            return set()
        if (source, kind) not in self._places:
            self._places[source, kind] = _places_by_name(source, kind)
        return self._places[source, kind].get(name or "", set())


def _places_by_name(kustomization: str, kind: str) -> dict[str, set[Place]]:
    top = os.path.dirname(os.path.abspath(kustomization))
    places: dict[str, set[Place]] = {}
    for file, prefix, suffix in _resources(Overlays(top), top, ()):
        for each in find_kinds(Piece(file, "", os.path.getsize(file), file, True), [kind]):
            name = each.name if kind in _NEVER_RENAMED else f"{prefix}{each.name}{suffix}"
            places.setdefault(name or "", set()).add((file, each.line))
    return places


def _resources(
    overlays: Overlays, path: str, above: tuple[str, ...]
) -> Iterator[tuple[str, str, str]]:
    """Each file, with all that the kustomizations put before and after its objects' names."""
    if os.path.isfile(path):
        yield path, "", ""
    elif (real := os.path.realpath(path)) not in above and (found := overlays.at(path)):
        before, after = found.affixes
        for resource in found.resources:
            for file, prefix, suffix in _resources(overlays, resource, (*above, real)):
                yield file, before + prefix, suffix + after
