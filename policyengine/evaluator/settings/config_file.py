"""Reads `.policyengine.yaml` into a Config."""

import os
from itertools import chain

from policyengine.base import packages
from policyengine.base.errors import Error, Errors, did_you_mean
from policyengine.base.files import is_within
from policyengine.base.json_paths import Json, Path, ShapeError, dig, mapping_at
from policyengine.base.quantity import Quantity
from policyengine.evaluator.settings.config import (
    Chart,
    ClusterEntry,
    Config,
    ExceptionEntry,
)
from policyengine.evaluator.settings.confinement import why_refused
from policyengine.evaluator.settings.extends import PATHS, Extended
from policyengine.manifests.inputs.walk import boundary
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.reader import read_documents
from policyengine.model import selectors, versions
from policyengine.model.context import Injection, Settings
from policyengine.model.pod import amounts_at
from policyengine.model.versions import Version
from policyengine.schema.syntax import is_date

_TRUST = "if you trust this configuration, name it with --config"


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

    listed: set[str] = set()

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
        listed.add(joined)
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
        listed=frozenset(listed),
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
