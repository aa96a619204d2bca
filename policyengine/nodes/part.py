"""What one document says about a node, in the terms of a NodeProfile."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import NamedTuple

from policyengine.base import fields
from policyengine.base.errors import Error
from policyengine.base.json_paths import Json, Path, ShapeError, mapping_at
from policyengine.manifests.manifest import Manifest
from policyengine.model.selectors import Selector


class Role(IntEnum):
    """Where two parts give the same field, the later role wins."""

    topology = 1
    numactl = 2
    lscpu = 3
    gpus = 4
    sriov_state = 5
    sriov_policy = 6
    use = 7
    node = 8
    openshift_config = 9
    performance_profile = 10
    kubelet = 11
    flags = 12
    pool_profile = 13
    profile = 14


SETTINGS = (Role.openshift_config, Role.performance_profile, Role.kubelet)
PROFILES = (Role.pool_profile, Role.profile)
COMMANDS = (Role.numactl, Role.lscpu)


class Output(Manifest):
    """What was read from a command's output, which has no YAML positions."""

    def __init__(self, role: Role, file: str | None, line: int | None, data: Json) -> None:
        super().__init__({"kind": role.name, **data})
        self.role, self.file, self.line = role, file, line
        self.lines: Mapping[str, int] = {}
        """Where a field is written, by its name, if that is not on the first line."""

    def line_of(self, path: Path) -> int:
        return (self.lines.get(str(path[0])) if path else None) or self.line or 1

    def error(self, path: Path, message: str, help: str | None = None) -> Error:
        return Error(message, self.file, self.line_of(path), help=help)


class Part(NamedTuple):
    role: Role
    manifest: Manifest
    name: str | None
    spec: Json
    labels: Mapping[str, str] = {}
    selector: Selector | None = None
    places: Mapping[str, Path] = {}
    """Where the fields of `spec` lie in the manifest."""
    tune: Callable[[Json], Json] | None = None
    """Makes the changes that depend on the hardware, to the joined `spec`."""
    discovered: bool = False
    """Found among the manifests, not given with `--nodes`, so it may be incomplete."""

    def locate(self, path: Path) -> Path:
        """Where the value at `path` of `spec` lies in the manifest, as nearly as is known."""
        if self.role in PROFILES:
            return ("spec", *path)
        for length in (2, 1):
            if (place := self.places.get(".".join(map(str, path[:length])))) is not None:
                return (*place, *path[length:])
        return ()

    def error(self, path: Path, message: str, help: str | None = None) -> Error:
        return self.manifest.error(self.locate(path), message, help)


Parts = dict[Role, Part]
"""Those that describe one node."""


def settings_unknown(spec: Json) -> list[str]:
    """What a `spec` says is not known of the kubelet."""
    return [aspect for aspect in spec.get("unknown", ()) if aspect != "devices"]


def name_and_labels(manifest: Manifest) -> tuple[str, dict[str, str]]:
    metadata = mapping_at(manifest.data, "metadata", ())
    if not manifest.name:
        raise ShapeError(("metadata", "name"), "a name")
    return manifest.name, fields.table(metadata, "labels", fields.text, ("metadata",))
