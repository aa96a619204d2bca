"""How a custom resource measures up to its CustomResourceDefinition."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Annotated

from policyengine.base.errors import MissingContext, NotEvaluated, Problem, nearest
from policyengine.base.json_paths import dig
from policyengine.facts.apiserver.releases import unserved_kind
from policyengine.facts.apiserver.schema import MOST_LISTED, Fault, faults
from policyengine.facts.origins import Origin
from policyengine.facts.scope import Scope
from policyengine.facts.subject import Subject
from policyengine.language.declare import fact, fact_of, reads
from policyengine.manifests.manifest import Manifest
from policyengine.model.context import NODE_KINDS
from policyengine.model.workloads import api_group
from policyengine.schema import registry
from policyengine.schema.validate import Flaw

if TYPE_CHECKING:
    from policyengine.schema.custom.definition import Definition
    from policyengine.schema.custom.version import Verdict, Version

CRD = "CustomResourceDefinition"
_CRD_VERSION = "apiextensions.k8s.io/v1"
# Projects that are installed separately add kinds to these, so one's CRDs rule out no other's.
_SHARED_GROUPS = (
    ".argoproj.io",
    ".cluster.x-k8s.io",
    ".coreos.com",
    ".kubeflow.org",
    ".openshift.io",
)
# The groups of the files that configure the kubelet, kubeadm, kustomize and the like.
_FILE_GROUPS = (".config.k8s.io", ".kubeadm.k8s.io", ".kind.x-k8s.io", ".audit.k8s.io")


class UnservedResource:
    """A custom kind, or a version of one, that the cluster is known not to serve."""

    api_version: Annotated[str, "The version as written."]
    served_in: Annotated[list[str], "The versions in which its CRD serves it, if it has one."]
    meant: Annotated[str | None, "The kind of a supplied CRD that it is a misspelling of."]

    def __init__(self, api_version: str, served_in: list[str], meant: str | None) -> None:
        self.api_version = api_version
        self.served_in = served_in
        self.meant = meant

    def origin(self, field: str | None) -> Origin | None:
        return Origin(("apiVersion",) if self.served_in else ("kind",))


class CrdRule:
    """One of a CRD's `x-kubernetes-validations` that a value is not known to meet."""

    message: Annotated[str, "What is wrong, in the CRD's words if it has any."]
    advice: Annotated[str, "What to look at."]

    def __init__(self, outcome: Problem | NotEvaluated) -> None:
        self._outcome = outcome
        self.message, self.advice = outcome.message, outcome.help or ""

    @fact
    def is_broken(self) -> bool:
        """True. If that cannot be told, the rule that asks is not evaluated."""
        if isinstance(self._outcome, NotEvaluated):
            raise self._outcome.with_traceback(None)
        return True

    def origin(self, field: str | None) -> Origin | None:
        return Origin(self._outcome.path if isinstance(self._outcome, Problem) else None)


@fact_of(Subject)
def is_custom(subject: Subject) -> bool:
    """Whether it is of a kind that only a CRD or an aggregated API can add."""
    return is_custom_kind(subject.manifest.api_version or "", subject.kind)


@lru_cache(maxsize=256)
def is_custom_kind(api_version: str, kind: str) -> bool:
    # Part of a Rollout's schema is bundled, and its CRD has the rest.
    is_built_in = registry.is_validated(api_version, kind) and kind != "Rollout"
    return "." in api_group(api_version) and not is_built_in


def definition_of(scope: Scope, api_version: str, kind: str) -> tuple[Manifest, Definition] | None:
    """Of several CRDs for the kind, one that serves the version."""
    group, _, version = api_version.rpartition("/")
    found = [each for each in scope.derived(_definitions, group) if each[1].kind == kind]
    return max(found, key=lambda each: version in each[1].served, default=None)


def _definitions(scope: Scope, group: str) -> list[tuple[Manifest, Definition]]:
    found = (
        (crd, _definition(scope, crd))
        for crd in scope.objects(CRD)
        # A CRD's name ends in its group, so the others need not be read.
        if crd.api_version == _CRD_VERSION and (crd.name or "").partition(".")[2] == group
    )
    return [each for each in found if each[1].group == group and each[1].versions]


def _definition(scope: Scope, crd: Manifest) -> Definition:
    """One that was given as context serves every scope. Another goes when its scope does."""
    holder = scope.base if crd in scope.base.derived(_given) else scope
    return holder.derived(_read_definition, crd)


def _given(base: Scope) -> set[Manifest]:
    return set(base.objects(CRD))


def _read_definition(_scope: Scope, crd: Manifest) -> Definition:
    from policyengine.schema.custom.definition import Definition

    return Definition(crd.data)


def version_of(scope: Scope, api_version: str, kind: str) -> Version:
    """Raises MissingContext unless a sound CRD serves it."""
    found = definition_of(scope, api_version, kind)
    version = found and found[1].versions.get(api_version.rpartition("/")[2])
    if not (found and version and version.is_served):
        help = "add its CRD with --context; `init` finds the repository's, `snapshot` a cluster's"
        raise MissingContext(f"no schema for {kind} ({api_version})", help=help)
    if version.faults:
        raise broken(f"the CRD of {kind}", found[0], version.faults[0])
    return version


def broken(title: str, manifest: Manifest, fault: Problem) -> MissingContext:
    """For what cannot be judged, because another object that it depends on has a fault."""
    error = manifest.error(fault.path, fault.message)
    return MissingContext(f"{title} is broken: {error}", help="mend it, and check again")


def _is_stored(subject: Subject) -> bool:
    """False for what is only ever read from a file, or may be."""
    local = ("metadata", "annotations", "config.kubernetes.io/local-config")
    group = f".{api_group(subject.manifest.api_version)}"
    is_file = subject.kind in NODE_KINDS or group.endswith(_FILE_GROUPS)
    return not (is_file or subject.kind.endswith("List") or dig(subject.object, local) == "true")


def _is_aggregated(scope: Scope, group: str) -> bool:
    services = (each.data.get("spec") for each in scope.objects("APIService"))
    return any(dig(spec, ("group",)) == group and dig(spec, ("service",)) for spec in services)


@reads(CRD, "APIService")
@fact_of(Subject)
def unserved_resource(subject: Subject) -> UnservedResource | None:
    """Its custom kind and version, if the CRDs that were supplied rule them out."""
    api_version, scope = subject.manifest.api_version or "", subject.scope
    group, _, version = api_version.rpartition("/")
    if found := definition_of(scope, api_version, subject.kind):
        served = [f"{group}/{name}" for name in found[1].served]
        return None if version in found[1].served else UnservedResource(api_version, served, None)
    if not _is_stored(subject) or unserved_kind(subject) or scope.derived(_is_aggregated, group):
        return None
    siblings = [definition.kind for _, definition in scope.derived(_definitions, group)]
    has_whole_group = siblings and not f".{group}".endswith(_SHARED_GROUPS)
    if has_whole_group or subject.context.settings.has_all(CRD):
        return UnservedResource(api_version, [], nearest(subject.kind, siblings))
    return None


def _verdict(subject: Subject) -> Verdict | None:
    """None if there is nothing to judge it by, and no need to say so."""
    if "_verdict" not in vars(subject):
        vars(subject)["_verdict"] = _judged(subject)
    verdict: Verdict | None = vars(subject)["_verdict"]
    return verdict


def _judged(subject: Subject) -> Verdict | None:
    described = subject.scope, subject.manifest.api_version or "", subject.kind
    if not is_custom(subject) or subject.written.partial or unserved_resource(subject):
        return None
    is_excused = subject.kind == "Rollout" or unserved_kind(subject) or not _is_stored(subject)
    if is_excused and not definition_of(*described):
        return None
    previous = subject.previous
    # The server would convert one of another version, perhaps with a webhook.
    old = previous.data if previous and previous.api_version == described[1] else None
    return version_of(*described).verdict(subject.object, old, subject.written.secret, MOST_LISTED)


def may_be_stored(subject: Subject) -> bool:
    """Whether nothing that is known stops a custom resource short of admission."""
    try:
        verdict = _verdict(subject)
    except MissingContext:
        return True
    return not (verdict.faults or verdict.failures) if verdict else subject.kind == "Rollout"


@reads(CRD)
@fact_of(Subject)
def custom_faults(subject: Subject) -> list[Fault]:
    """Where a custom resource breaks its CRD's schema. With no CRD, the rule is not evaluated."""
    verdict = _verdict(subject)
    if not (verdict and verdict.faults):
        return []
    reported = {fault.path for fault in faults(subject)}
    return [Fault(*each) for each in verdict.faults if each[1].path not in reported]


@reads(CRD)
@fact_of(Subject)
def crd_rules(subject: Subject) -> list[CrdRule]:
    """The CEL rules of its CRD that it is not known to meet. On an update, transition rules too."""
    try:
        verdict = _verdict(subject)
    except MissingContext:
        return []  # `custom_faults` says so.
    if verdict is None:
        return []
    return [*map(CrdRule, verdict.failures), *map(CrdRule, filter(None, [verdict.unknown]))]


@reads(CRD)
@fact_of(Subject)
def crd_deprecation(subject: Subject) -> str | None:
    """If its CRD has deprecated this version: the CRD's warning, which may be empty."""
    api_version = subject.manifest.api_version or ""
    found = definition_of(subject.scope, api_version, subject.kind)
    version = found[1].versions.get(api_version.rpartition("/")[2]) if found else None
    return version.warning if version and version.is_served and version.is_deprecated else None


@fact_of(Subject)
def crd_faults(subject: Subject) -> list[Fault]:
    """What the server refuses in a CRD's names, versions, schemas and CEL rules."""
    manifest = subject.manifest
    if (manifest.api_version, manifest.kind) != (_CRD_VERSION, CRD) or subject.written.partial:
        return []
    reported = {fault.path for fault in faults(subject)}
    found = _read_definition(subject.scope, manifest).faults()
    return [Fault(Flaw.BadValue, each) for each in found[:MOST_LISTED] if each.path not in reported]
