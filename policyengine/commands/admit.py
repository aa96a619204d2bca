"""Judges one object, with its old version, as an admission webhook does."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial

from policyengine.base.errors import Error
from policyengine.base.json_paths import Json, ShapeError, dig, items_at
from policyengine.base.memo import Memo
from policyengine.evaluator.baseline import Baseline, Identity, identity, set_aside
from policyengine.evaluator.evaluator import Evaluator
from policyengine.evaluator.exceptions import Exceptions
from policyengine.evaluator.judge import Judge
from policyengine.evaluator.known_findings import ThoroughJudge
from policyengine.evaluator.results import Excepted, Finding, IfSetAside, Result
from policyengine.evaluator.scoping import scopes
from policyengine.evaluator.selection import Selected, compares, lacking, nothing_selected
from policyengine.facts.scope import CLUSTER, NODES, Scope
from policyengine.facts.subject import Peers, Pod, Subject
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.outlines import Outline
from policyengine.model.context import CONTEXT_KINDS
from policyengine.model.versions import Version
from policyengine.model.workloads import ANY, WORKLOAD, WORKLOADS, api_group

KNOWN = "the old object had it too"
UNMADE = "this mutation was not made: "
_BOOKKEEPING = frozenset(
    ["finalizers", "ownerReferences", "managedFields", "generation", "resourceVersion"]
)
_Name = tuple[str, str, str, str]


class Admission:
    """The selected rules, less those that the API server applies itself. Threads may share it."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.config = config = evaluator.config
        self.rules = [each for each in evaluator.judge.rules if not each.refuses]
        self.files = list(evaluator._as_read.rule_texts)
        """The rule files that it was made from, imported ones included."""
        self._evaluator = evaluator
        # Whoever sends an object would otherwise choose which rules hold for it.
        exceptions = Exceptions(
            config._replace(annotation_exceptions=False), lambda: evaluator.packs
        )
        mutating = [each for each in self.rules if "mutate" in each.outcomes]
        self._mutating = ThoroughJudge(mutating, exceptions, config.cluster, None)
        self._only_mutating = {
            (each.rule.pack.name, each.rule.name)
            for each in mutating
            if "reject" not in each.outcomes
        }
        self._validating = Judge(
            list(map(Selected.without_mutating, self.rules)), exceptions, config.cluster
        )
        self._base = evaluator.scopes.base
        self._scope = _scope_like(self._base)

    def admit(self, new: Json, old: Json | None = None, subresource: str = "") -> Result:
        """Both steps. Nothing changes the object between them."""
        if not self.rules:
            raise nothing_selected()
        mutated = self.mutate(new, old)
        if mutated.decision == "reject":
            return mutated
        result = self.validate(mutated.object or new, old, subresource)
        return result._replace(
            findings=[*mutated.findings, *result.findings],
            excepted=[
                *(e for e in mutated.excepted if e.finding.outcome == "mutate"),
                *result.excepted,
            ],
            patch=mutated.patch,
            object=mutated.object or new,
        )

    def mutate(self, new: Json, old: Json | None = None) -> Result:
        """The mutations that `old` did not need too. It rejects only what cannot be evaluated."""
        judge, subject = self._mutating, self._subject(self._mutating, new, old)
        result = judge.judge(subject)
        # Later webhooks may still mend the object, so other findings wait for `validate`.
        findings = [each for each in result.findings if each.failed or each.outcome == "mutate"]
        result = result._replace(findings=findings)
        if old is not None and findings:
            known = _Known(judge.judge(self._subject(judge, old)))
            only_new = judge.new_mutations(subject, result, known)
            result = known.set_aside(
                result._replace(if_set_aside=IfSetAside(mutated=only_new)), new, old
            )
        subject.release()
        return result

    def validate(self, new: Json, old: Json | None = None, subresource: str = "") -> Result:
        """The object as it stands: one that still needs a mutation is rejected."""
        subject = self._subject(self._validating, new, old)
        if subresource == "resize" and old is not None and subject.template is not None:
            from policyengine.facts.kubelet.resize import resized

            with suppress(ShapeError):  # The verdict reports it.
                resized(Subject(Manifest.of(old), subject.scope), subject)
        result = self._verdict(subject)
        if old is None or not result.findings:
            return result
        known = _Known(self._verdict(self._subject(self._validating, old)))
        return known.set_aside(result, new, old)

    @cached_property
    def kinds(self) -> frozenset[str]:
        """Those that its rules read from a cluster, with `Workload`, and `Node` for the nodes."""
        kinds: set[str] = set()
        for each in self.rules:
            rule = each.rule
            # Built-in advice is not worth the right to read every Secret.
            kinds.update(set(rule.reads) - ({ANY, "Secret"} if each.optional else set()))
            kinds.update(need for need in rule.needs if need not in (NODES, CLUSTER))
            if NODES in rule.needs and not self.config.nodes:
                kinds.add("Node")
            if compares(rule):
                kinds.add(WORKLOAD)
            if "pod" in rule.globals or WORKLOAD in kinds:
                kinds.update(set(CONTEXT_KINDS) - {"ResourceQuota"})
        return frozenset(kinds)

    @cached_property
    def defined(self) -> set[str | None]:
        """The names of the CRDs that it was given."""
        return {each.name for each in self._evaluator.scopes.base.objects(scopes.CRD)}

    def check_readable(self, watching: bool) -> None:
        """Raises Error if there is no rule, or for one that would find no other objects."""
        if not self.rules:
            raise nothing_selected()
        described = self.config.context or self.config.settings.complete
        for rule in (each.rule for each in self.rules if not each.optional):
            if watching and ANY in rule.reads:
                fault, hint = f"objects of `{ANY}` kind, which no watch gives", "name the kinds"
            elif not (watching or described) and (rule.reads or compares(rule)):
                fault, hint = "other objects, and there are none", "add --cluster or --context"
            else:
                continue
            message, hint = f"rule `{rule.name}` reads {fault}", f"{hint}, or --ignore the rule"
            raise Error(message, rule.pack.file, rule.line, help=hint)

    @property
    def compares(self) -> bool:
        """Whether some rule sets the object beside all the cluster's workloads."""
        return any(compares(each.rule) for each in self.rules)

    @property
    def scheduling(self) -> list[str]:
        """The rules that have all the cluster's workloads placed on its nodes."""
        return [each.rule.name for each in self.rules if {NODES, CLUSTER} <= set(each.rule.needs)]

    def idle(self) -> dict[str, list[str]]:
        """The built-in rules that never run, by what they lack."""
        idle: dict[str, list[str]] = {}
        for each in self.rules:
            if each.optional and (lack := lacking(each.rule, self._base)):
                idle.setdefault(lack.reason, []).append(lack.rule)
        return idle

    def surrounded(
        self, context: Sequence[Manifest], nodes: Sequence[Manifest], version: Version
    ) -> Admission:
        """With a cluster's nodes, and its objects that shape a pod. Raises Error."""
        evaluator, settings = self._evaluator, self.config.settings
        whole = self.kinds | (WORKLOADS.keys() if WORKLOAD in self.kinds else set())
        whole -= {"Node"} if self.config.nodes else set()
        settings = settings._replace(version=version, whole_kinds=settings.whole_kinds | whole)
        # The cluster's word replaces a snapshot's.
        given = [each for each in evaluator.scopes.base.objects(ANY) if each.kind not in whole]
        other = copy.copy(self)
        other._base = scopes.Scopes(
            self.config._replace(settings=settings),
            [*given, *context],
            nodes or evaluator.given_nodes,
            evaluator.evictions,
            self._base.usage,
        ).base
        other._scope = _scope_like(other._base)
        return other

    def among(self, objects: Mapping[str, list[Manifest]]) -> Admission:
        """With a cluster's other objects, by kind. It is cheap: they are indexed when read."""
        other = copy.copy(self)
        other._scope = scope = _scope_like(self._base)

        def find(kind: str) -> list[Manifest]:
            if kind == ANY:
                return [each for found in objects.values() for each in found]
            if kind != WORKLOAD:
                return objects[kind] if kind in objects else self._base.objects(kind)
            # Each workload once: a Deployment stands for its ReplicaSets and their pods.
            workloads = scope.derived(_workloads)
            return [each for each in workloads.values() if _owner(each) not in workloads]

        scope.find = find
        return other

    def _subject(self, judge: Judge, data: Json, old: Json | None = None) -> Subject:
        manifest = _Sent(data, old)
        if not manifest.kind:
            raise Error("`kind` is not set")
        subject = Subject(manifest, self._scope)
        if self._base.derived(_reads_its_like, judge, subject.kind, bool(subject.roles)):
            return Subject(manifest, _with_subject(self._scope, manifest, bool(subject.roles)))
        return subject

    def _verdict(self, subject: Subject) -> Result:
        judge = self._validating
        result = judge.judge(subject)
        if judge.plan(subject).comparing:
            roles = subject.each_role()
            result = judge.compare_roles(roles, _AllWorkloads(roles), result)
        subject.release()
        if result.findings and self._only_mutating:
            return result._replace(findings=list(map(self._explained, result.findings)))
        return result

    def _explained(self, finding: Finding) -> Finding:
        unmade = finding.outcome == "reject" and not finding.failed
        if unmade and (finding.pack, finding.rule) in self._only_mutating:
            return finding._replace(message=UNMADE + finding.message)
        return finding


class _Sent(Manifest):
    def __init__(self, data: Json, old: Json | None) -> None:
        super().__init__(data)
        self.old = old
        if self.name is None and isinstance(prefix := dig(data, ("metadata", "generateName")), str):
            self.name = prefix


class _Known(Baseline):
    """The findings of the old object."""

    def __init__(self, result: Result) -> None:
        self.root = "."
        self.known = Counter(identity(result, finding, self.root) for finding in result.findings)

    def set_aside(self, result: Result, new: Json, old: Json) -> Result:
        is_known = partial(self.take, result, Counter[Identity]())
        result = set_aside(result, is_known, KNOWN)
        # Otherwise an object that a rule cannot read could never lose its finalizers or its pods.
        if any(each.failed for each in result.findings) and _winds_down(new, old):
            failed: list[Finding] = [
                each for each in result.findings if each.failed and is_known(each)
            ]
            result = result._replace(
                findings=[each for each in result.findings if each not in failed],
                excepted=[*result.excepted, *(Excepted(each, KNOWN) for each in failed)],
            )
        return result


class _AllWorkloads(Peers):
    """Their pods are worked out only if a rule gets as far as reading them."""

    def __init__(self, roles: Sequence[Subject]) -> None:
        Memo.__init__(self)
        self._roles = roles

    @cached_property
    def pods(self) -> list[Pod]:  # type: ignore[override]
        own = self._roles[0]
        others = (
            Subject(m, own.scope) for m in own.scope.objects(WORKLOAD) if m is not own.written
        )
        roles = [*self._roles, *(role for each in others for role in each.each_role())]
        return Peers(_readable_pods(roles)).pods


def _readable_pods(roles: Iterable[Subject]) -> Iterator[Pod]:
    for role in roles:
        with suppress(ShapeError):
            if role.template is not None:
                yield role.pod


def _scope_like(other: Scope) -> Scope:
    scope = other.copy()
    scope.surroundings, scope.is_cluster, scope.existing = other.surroundings, True, _old_version
    scope.outline_workloads = lambda: list(map(Outline.of, scope.objects(WORKLOAD)))
    return scope


def _old_version(manifest: Manifest) -> Manifest | None:
    return Manifest.of(manifest.old) if isinstance(manifest, _Sent) and manifest.old else None


def _reads_its_like(_: Scope, judge: Judge, kind: str, is_workload: bool) -> bool:
    """If no rule does, all requests share one scope, and so its indexes."""
    names = {kind, WORKLOAD} if is_workload else {kind}
    return any(
        not names.isdisjoint(each.rule.reads) or (is_workload and compares(each.rule))
        for each in judge.rules
    )


def _with_subject(shared: Scope, manifest: Manifest, is_workload: bool) -> Scope:
    """The object takes the place of its stored version, and of the workload that has made it."""

    def find(kind: str) -> list[Manifest]:
        stored = shared.objects(kind)
        if kind == WORKLOAD and is_workload:
            hidden, workloads = {manifest.identity}, shared.derived(_workloads)
            owner = _owner(manifest)
            while owner and owner not in hidden:
                hidden.add(owner)
                owner = _owner(workloads[owner]) if owner in workloads else None
        elif kind == manifest.kind:
            hidden = {manifest.identity}
        else:
            return stored
        return [manifest, *(each for each in stored if each.identity not in hidden)]

    scope = _scope_like(shared)
    scope.find = find
    return scope


def _workloads(scope: Scope) -> dict[_Name, Manifest]:
    return {each.identity: each for each in scope.objects(ANY) if Subject(each, scope).roles}


def _owner(manifest: Manifest) -> _Name | None:
    for each in items_at(manifest.data, "metadata", "ownerReferences"):
        if each.get("controller"):
            group = api_group(str(each.get("apiVersion")))
            return group, str(each.get("kind")), manifest.identity[2], str(each.get("name"))
    return None


def _winds_down(new: Json, old: Json) -> bool:
    """Whether nothing changes but the cluster's bookkeeping, and replicas that go down."""
    before, after = (dig(each, ("spec", "replicas")) for each in (old, new))
    if type(before) is int and type(after) is int and after < before:
        new = new | {"spec": new["spec"] | {"replicas": before}}
    return _intent(new) == _intent(old)


def _intent(data: Json) -> Json:
    metadata = data.get("metadata")
    if isinstance(metadata, dict):
        metadata = {key: value for key, value in metadata.items() if key not in _BOOKKEEPING}
    return data | {"metadata": metadata, "status": None}
