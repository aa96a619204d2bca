"""Everything that sets an engine up, from `.policyengine.yaml` or from arguments."""

import os
from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

from policyengine.base import packages
from policyengine.base.errors import Error, Errors, did_you_mean
from policyengine.base.files import is_within
from policyengine.base.json_paths import Json, Path, ShapeError, dig, mapping_at
from policyengine.base.quantity import Quantity
from policyengine.evaluator.settings.confinement import why_refused
from policyengine.evaluator.settings.extends import PATHS, Extended
from policyengine.manifests.inputs.walk import ancestors, boundary
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.reader import read_documents
from policyengine.model import selectors, versions
from policyengine.model.context import Injection, Settings
from policyengine.model.pod import amounts_at
from policyengine.model.versions import Version

FILE = ".policyengine.yaml"
_TRUST = "if you trust this configuration, name it with --config"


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

    def error(self, path: Path, message: str, help: str | None = None) -> Error:
        """An error at this setting, if it was written in the file."""
        if self.source is None or dig(self.source.data, path) is None:
            return Error(message, help=help)
        return self.source.error(path, message, help)


def find_config(start: str = ".") -> str | None:
    """The nearest one, looking no higher than the root of the repository."""
    return next(filter(None, map(config_in, ancestors(start))), None)


def config_in(folder: str) -> str | None:
    paths = (os.path.join(folder, name) for name in (FILE, FILE.replace(".yaml", ".yml")))
    found = [os.path.relpath(path) for path in paths if os.path.lexists(path)]
    if len(found) > 1:
        raise Error(f"lies beside `{FILE}`, and only one can be used", found[1])
    return found[0] if found else None


def read_config(path: str, found: bool = False) -> Config:
    """One that was `found`, and not named by the user, reads nothing outside its repository."""
    limit = boundary(os.path.dirname(path) or os.curdir) if found else None
    if limit and (reason := why_refused(path, "", limit)):
        raise Error(reason, path, help=_TRUST)
    config = _read(path, limit, ())
    holders: list[Config | ClusterEntry] = [config, *config.clusters] if found else []
    return config._replace(unnamed=frozenset(k for each in holders for k in each.kustomizations))


def _read(path: str, limit: str | None, extending: tuple[str, ...]) -> Config:
    root = os.path.dirname(path)
    documents = read_documents(path)
    if len(documents) > 1:
        raise documents[1].error((), "the configuration must be a single document")
    return config_from(documents[0], root, limit, extending) if documents else Config()


def config_from(
    source: Manifest, root: str, limit: str | None = None, extending: tuple[str, ...] = ()
) -> Config:
    from policyengine.manifests.own_formats import schema_errors

    if errors := schema_errors(source, "config"):
        raise Errors(errors)

    def confined(path: str, joined: str) -> str | None:
        """What the user has installed is trusted, wherever it lies."""
        installed = limit and path.startswith(packages.PREFIX)
        return None if installed and not is_within(os.path.abspath(joined), str(limit)) else limit

    def located(key: str, path: str) -> str:
        try:
            joined = packages.locate(path, root)
        except Error as error:
            raise source.error((key,), error.message, error.help) from None
        if (within := confined(path, joined)) and (reason := why_refused(joined, key, within)):
            raise Error(f"`{key}`: `{path}` {reason}", source.file, help=_TRUST)
        return joined

    def base(path: str) -> Config:
        file = located("extends", path)
        if not os.path.isfile(file):
            raise source.error(("extends",), f"there is no file `{file}`")
        if os.path.realpath(file) in extending:
            raise source.error(("extends",), f"`{path}` extends this file in turn")
        return _read(file, confined(path, file), (*extending, os.path.realpath(file)))

    named = source.data.get("extends", ())
    bases = [
        each for each in map(base, [named] if isinstance(named, str) else named) if each.source
    ]
    if bases:
        source = Extended(source, [each.source for each in bases if each.source])
    data = source.data

    def paths(key: str, holder: Json = data) -> tuple[str, ...]:
        inherited = [getattr(each, key) for each in bases if holder is data and key in PATHS]
        return (*chain(*inherited), *(located(key, path) for path in holder.get(key, ())))

    def charts(holder: Json) -> tuple[Chart, ...]:
        return tuple(
            Chart(
                located("chart", c["chart"]),
                paths("values", c),
                c.get("namespace"),
                c.get("release"),
            )
            for c in holder.get("helm", ())
        )

    def cluster(index: int, own: Json) -> ClusterEntry:
        if any(other["name"] == own["name"] for other in data["clusters"][:index]):
            raise source.error(("clusters", index, "name"), "two clusters have this name")
        if not any(own.get(key) for key in ("paths", "helm", "kustomize")):
            raise source.error(
                ("clusters", index), "a cluster needs `paths`, `helm` or `kustomize`"
            )
        return ClusterEntry(
            own["name"],
            tuple(own.get("paths", ())),
            paths("nodes", own),
            paths("context", own),
            paths("usage", own),
            _version(source, ("clusters", index)) if "kubeVersion" in own else None,
            tuple(own.get("select", ())),
            own.get("parameters", {}),
            charts(own),
            paths("kustomize", own),
        )

    waivable = data.get("annotationExceptions", ())
    injections = data.get("injectedContainers", ())
    return Config(
        rules=paths("rules"),
        nodes=paths("nodes"),
        context=paths("context"),
        usage=paths("usage"),
        select=tuple(data.get("select", ())),
        ignore=tuple(data.get("ignore", ())),
        settings=Settings(
            _version(source),
            data.get("completeContext", False),
            tuple(_injection(source, index, each) for index, each in enumerate(injections)),
            data.get("startupResize"),
            boost_removes_limits=dig(data, ("startupBoost", "removeLimits")),
            most_cpu_boost=_most_cpu_boost(source),
        ),
        outcomes=data.get("outcomes", {}),
        parameters=data.get("parameters", {}),
        exclude=tuple(data.get("exclude", ())),
        templates=data.get("podTemplates", {}),
        exceptions=tuple(
            _exception(source, *each) for each in enumerate(data.get("exceptions", ()))
        ),
        baseline=located("baseline", data["baseline"]) if "baseline" in data else None,
        annotation_exceptions=waivable if isinstance(waivable, bool) else tuple(waivable),
        charts=charts(data),
        clusters=tuple(cluster(*each) for each in enumerate(data.get("clusters", ()))),
        kustomizations=paths("kustomize"),
        root=root or ".",
        source=source,
        extended=tuple(f for b in bases if b.source for f in (str(b.source.file), *b.extended)),
    )


def _version(source: Manifest, holder: Path = ()) -> Version:
    version = Version(gates=source.data.get("featureGates", {}))
    known = {each.gate for each in vars(versions).values() if isinstance(each, versions.Feature)}
    for gate in version.gates:
        if not gate or gate not in known:
            hint = did_you_mean(gate, known) or "remove it"
            raise source.error(("featureGates", gate), f"the gate `{gate}` is not modelled", hint)
    if (written := dig(source.data, (*holder, "kubeVersion"))) is None:
        return version
    # Unquoted, 1.30 is the number 1.3. No release before 1.10 is modelled, so that is safe to undo.
    text = f"{written:.2f}" if isinstance(written, float) else str(written)
    try:
        return version.stating(text)
    except Error as error:
        raise source.error((*holder, "kubeVersion"), error.message, error.help) from None


def _most_cpu_boost(source: Manifest) -> Quantity | None:
    if "startupBoost" not in source.data:
        return None
    from policyengine.base.fields import amount, field

    try:
        return field(source.data["startupBoost"], "maxAllowedCpu", amount, ("startupBoost",))
    except ShapeError as error:
        raise source.error(error.path, str(error)) from None


def _exception(source: Manifest, index: int, written: Json) -> ExceptionEntry:
    if not written["reason"].strip():
        raise source.error(("exceptions", index, "reason"), "an exception needs a reason")
    try:
        selectors.from_text(written.get("selector", ""))
    except Error as error:
        raise source.error(("exceptions", index, "selector"), error.message, error.help) from None
    if "expires" in written and not is_date(written["expires"]):
        hint = "write it like 2027-03-31"
        raise source.error(("exceptions", index, "expires"), "this is not a date", hint)
    return ExceptionEntry(**written)._replace(rules=tuple(written["rules"]))


def is_date(text: str) -> bool:
    from datetime import date

    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def _injection(source: Manifest, index: int, written: Json) -> Injection:
    path = ("injectedContainers", index)
    container, selector = written["container"], written.get("selector", "")
    try:
        selectors.from_text(selector)
        resources = mapping_at(container, "resources", (*path, "container"))
        for side in ("requests", "limits"):
            amounts_at(resources, side, (*path, "container", "resources"))
    except Error as error:
        raise source.error((*path, "selector"), error.message, error.help) from None
    except ShapeError as error:
        raise source.error(error.path, str(error)) from None
    return Injection(
        container, written.get("init", False), selector, tuple(written.get("namespaces", ()))
    )
