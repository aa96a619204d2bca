"""Everything that sets an engine up, from `.policyengine.yaml` or from arguments."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from policyengine.base.errors import Error, did_you_mean
from policyengine.base.json_paths import Json, Path, dig
from policyengine.manifests.inputs.walk import ancestors
from policyengine.manifests.manifest import Manifest
from policyengine.model.context import Settings
from policyengine.model.versions import Version

FILE = ".policyengine.yaml"


class ExceptionEntry(NamedTuple):
    """An entry of `exceptions`."""

    rules: tuple[str, ...]
    reason: str
    path: str | None = None
    namespace: str | None = None
    kind: str | None = None
    name: str | None = None
    container: str | None = None
    selector: str | None = None
    expires: str | None = None
    """The last day on which it holds, as 2027-03-31."""


class Chart(NamedTuple):
    path: str
    values: tuple[str, ...] = ()
    namespace: str | None = None
    release: str | None = None


class ClusterEntry(NamedTuple):
    """An entry of `clusters`: files that are applied together, and settings of their own."""

    name: str
    paths: tuple[str, ...] = ()
    nodes: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    usage: tuple[str, ...] = ()
    version: Version | None = None
    select: tuple[str, ...] = ()
    parameters: Mapping[str, Json] = {}
    charts: tuple[Chart, ...] = ()
    kustomizations: tuple[str, ...] = ()


class Config(NamedTuple):
    rules: tuple[str, ...] = ()
    rule_texts: Mapping[str, str] = {}
    """The rule files that have been read already."""
    nodes: tuple[str | Manifest, ...] = ()
    context: tuple[str | Manifest, ...] = ()
    usage: tuple[Any, ...] = ()
    """Sources for `nodes.usage.read_usage`."""
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    settings: Settings = Settings()
    outcomes: Mapping[str, str] = {}
    parameters: Mapping[str, Json] = {}
    """By pack."""
    exclude: tuple[str, ...] = ()
    templates: Mapping[str, Any] = {}
    exceptions: tuple[ExceptionEntry, ...] = ()
    annotation_exceptions: bool | tuple[str, ...] = ()
    """Whether annotations may waive any rule, or none; or which besides the built-in advice."""
    baseline: str | None = None
    sets_aside: bool = False
    """Known findings will be recorded or set aside, so a refusal must not hide others."""
    charts: tuple[Chart, ...] = ()
    kustomizations: tuple[str, ...] = ()
    unnamed: frozenset[str] = frozenset()
    """The kustomizations that only a found configuration asks for. They may fetch nothing."""
    clusters: tuple[ClusterEntry, ...] = ()
    cluster: str | None = None
    """The one of them whose settings have been taken in."""
    root: str = "."
    """The directory that path patterns are relative to."""
    source: Manifest | None = None
    listed: frozenset[str] = frozenset()
    """The paths that the file names."""
    extended: tuple[str, ...] = ()
    """The files that it extends, at any depth."""

    def with_parameters(self, more: Mapping[str, Json]) -> "Config":
        packs = {**self.parameters, **more}
        merged = {pack: {**self.parameters.get(pack, {}), **more.get(pack, {})} for pack in packs}
        return self._replace(parameters=merged)

    def for_cluster(self, name: str) -> "Config":
        """With a cluster's settings in place of the general ones. Its nodes and context add."""
        own = next((each for each in self.clusters if each.name == name), None)
        if own is None:
            hint = did_you_mean(name, (each.name for each in self.clusters))
            raise Error(f"the configuration has no cluster `{name}`", help=hint)
        return self.with_parameters(own.parameters)._replace(
            cluster=name,
            nodes=(*self.nodes, *own.nodes),
            context=(*self.context, *own.context),
            usage=own.usage or self.usage,
            select=own.select or self.select,
            settings=self.settings._replace(version=own.version or self.settings.version),
        )

    def missing(self, path: str) -> Error:
        """For a path that does not exist, which is most likely a setting that has gone stale."""
        file = self.source.file if self.source and path in self.listed else None
        help = file and f"{file} lists it: if it is gone for good, remove it there"
        return Error("cannot be read: no such file or directory", path, help=help)

    def error(self, path: Path, message: str, help: str | None = None) -> Error:
        """An error at this setting, if it was written in the file."""
        if self.source is None or dig(self.source.data, path) is None:
            return Error(message, help=help)
        return self.source.error(path, message, help)


def find_config() -> str | None:
    """The nearest one, looking no higher than the root of the repository."""
    return next(filter(None, map(config_in, ancestors(os.curdir))), None)


def config_in(folder: str) -> str | None:
    paths = (os.path.join(folder, name) for name in (FILE, FILE.replace(".yaml", ".yml")))
    found = [os.path.relpath(path) for path in paths if os.path.lexists(path)]
    if len(found) > 1:
        raise Error(f"lies beside `{FILE}`, and only one can be used", found[1])
    return found[0] if found else None
