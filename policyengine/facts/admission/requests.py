"""The requests that applying an object leads to: its own, and those of controllers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from policyengine.base.errors import MissingContext
from policyengine.base.json_paths import Json, Path
from policyengine.facts.apiserver.custom_resources import definition_of, is_custom_kind, version_of
from policyengine.facts.scope import Scope
from policyengine.facts.subject import Subject
from policyengine.model.apiserver import creation
from policyengine.model.apiserver.dependents import dependents
from policyengine.model.workloads import api_group, template_path
from policyengine.schema import api_versions, registry, validate
from policyengine.schema.admission.request import NAME_LABEL, Request
from policyengine.schema.defaults import with_defaults

_TARGETS = {"Pod": "its pods", "PersistentVolumeClaim": "its claims", "Job": "its Jobs"}


class Made(NamedTuple):
    request: Request
    target: str
    """How a sentence refers to the object."""
    path: Path
    """Where it is written in the subject."""


def requests(subject: Subject, draw: creation.Draw) -> Iterator[Made]:
    previous, manifest = subject.previous, subject.manifest
    old = previous.data if previous and previous.api_version == manifest.api_version else None
    own = _request(subject.scope, subject.object, old, draw)
    yield Made(own, f"this {subject.kind}", ())
    if subject.template:
        yield from _of_controllers(subject.scope, own.object, subject.template, (), draw)


def _of_controllers(
    scope: Scope, owner: Json, template: Path, base: Path, draw: creation.Draw
) -> Iterator[Made]:
    for data, path in dependents(owner, template):
        request, kind = _request(scope, data, None, draw), data["kind"]
        yield Made(request, _TARGETS.get(kind, f"its {kind}"), (*base, *path))
        if inner := template_path(data["apiVersion"], kind):
            yield from _of_controllers(scope, request.object, inner, (*base, *path), draw)


def is_namespaced(scope: Scope, api_version: str, kind: str) -> bool | None:
    """None for a custom kind whose CRD was not given."""
    if not is_custom_kind(api_version, kind):
        return registry.is_namespaced(kind)
    found = definition_of(scope, api_version, kind)
    return found and found[1].is_namespaced


def decoded(scope: Scope, data: Json) -> Json:
    """A copy with the server's defaults. Raises MissingContext for a custom kind with no CRD."""
    if not is_custom_kind(data["apiVersion"], data["kind"]):
        return with_defaults(data)
    return version_of(scope, data["apiVersion"], data["kind"]).decoded(data)


def _request(scope: Scope, data: Json, old: Json | None, draw: creation.Draw) -> Request:
    api_version, kind = data["apiVersion"], data["kind"]
    group, _, version = api_version.rpartition("/")
    namespace = None
    if is_namespaced(scope, api_version, kind) is not False:
        namespace = data["metadata"].get("namespace") or scope.context.settings.namespace
    doubt, resource = None, registry.plural(kind)
    others: dict[str, Callable[[Json], Json] | None] = {}
    if not is_custom_kind(api_version, kind):
        stored = _stored(scope, data, namespace, draw)
        # An old version that the server would refuse was never stored, so this is a creation.
        is_held = old and not validate.violations(old, registry.schema_for(api_version, kind))
        before = _stored(scope, old, namespace, draw) if old and is_held else None
        if before and old and isinstance(old.get("status"), dict):
            stored["status"] = before["status"] = old["status"]
        others = dict.fromkeys(_other_versions(api_version, kind, scope.context.version.minor))
    else:
        stored, before = dict(data), old and dict(old)
        try:
            described = version_of(scope, api_version, kind)
            before = old and described.decoded(old)
            stored = described.prepared(described.decoded(data), before)
        except MissingContext as error:
            doubt = error
        for each in filter(None, (stored, before)):
            creation.add_identity(each, namespace, draw)
        if found := definition_of(scope, api_version, kind):
            resource, is_plain = found[1].plural, not found[1].has_webhook
            for name in (name for name in found[1].served if name != version):
                others[name] = partial(_relabelled, scope, f"{group}/{name}") if is_plain else None
    find_namespace = partial(scope.derived, _namespace, namespace)
    return Request(
        group, version, resource, namespace, stored, before, find_namespace, others, doubt
    )


def _stored(scope: Scope, data: Json, namespace: str | None, draw: creation.Draw) -> Json:
    data = {key: value for key, value in data.items() if key != "status"}
    if data["kind"] == "Pod":
        name = creation.account_name(data["spec"])
        account = scope.derived(_by_name, "ServiceAccount").get((namespace, name), {})
        data = creation.admitted_pod(data, scope.context, account, draw)
    stored = with_defaults(data)
    creation.add_identity(stored, namespace, draw)
    creation.add_generated(stored, draw)
    if row := creation.DEFAULT_CLASSES.get(stored["kind"]):
        creation.add_default_class(stored, (each.data for each in scope.objects(row[0])))
    return stored


def _other_versions(api_version: str, kind: str, minor: int) -> Iterator[str]:
    for name, served in api_versions.versions_of(kind).items():
        is_served = served.by(minor) and api_versions.is_on_by_default(name, served)
        if is_served and name != api_version and api_group(name) == api_group(api_version):
            yield name.rpartition("/")[2]


def _relabelled(scope: Scope, api_version: str, data: Json) -> Json:
    """With no webhook, converting a custom resource only changes its `apiVersion`."""
    return decoded(scope, data | {"apiVersion": api_version})


def _by_name(scope: Scope, kind: str) -> dict[tuple[str | None, str | None], Json]:
    default = scope.context.settings.namespace if registry.is_namespaced(kind) else None
    return {
        (default and (each.namespace or default), each.name): each.data
        for each in reversed(scope.objects(kind))
        if each.api_version == "v1" and not each.faults
    }


def _namespace(scope: Scope, name: str) -> Json:
    data = scope.derived(_by_name, "Namespace").get((None, name))
    if data is None and not scope.context.settings.has_all("Namespace"):
        message = f"an admission policy looks at Namespace `{name}`, which was not given"
        raise MissingContext(message, help="add it with --context")
    data = data or {"metadata": {"name": name, "labels": {NAME_LABEL: name}}}
    stored = _stored(
        scope, data | {"apiVersion": "v1", "kind": "Namespace"}, None, creation.DRAWS[0]
    )
    return {key: stored[key] for key in ("metadata", "spec", "status")}
