"""Judges an object that has unknown fields: twice, with different stand-ins for them.

What both runs find, away from those fields, does not depend on them. The rest is not evaluated.
"""

from __future__ import annotations

import copy
import re
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from policyengine.base.json_paths import Json, Path, dig, dotted, from_pointer, pointer
from policyengine.evaluator.patches import Patched
from policyengine.evaluator.results import Finding, IfSetAside, Result, Unevaluated
from policyengine.facts.scope import Scope
from policyengine.facts.subject import Subject
from policyengine.manifests import stand_ins
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.unknowns import Unknown, is_placeholder_key, placeholder_at

if TYPE_CHECKING:
    from policyengine.evaluator.judge import Judge

UNKNOWN_FIELD = "unknown-field"
"""In `notEvaluated`, in place of a rule: the field itself."""
_ANY = "${...}"
_HELP = "pipe the finished manifests to `check -`, or list the overlay under `kustomize`"


def judge_known(
    judge: Judge, manifest: Manifest, scope: Scope, literal: Result
) -> tuple[Result, Manifest | None]:
    """The verdict, and the object to compare with others if that can be done.

    `literal` is the verdict on it as written, which stands if nothing turns out to be unknown.
    """
    trial = _Trial(judge, manifest, scope)
    if not manifest.unknowns and not trial.refused_unknowns(literal):
        return literal, None if manifest.partial else manifest
    return trial.verdict(), trial.comparable()


def judge_around(judge: Judge, subject: Subject, refusals: Sequence[Finding]) -> Result:
    """The verdict as far as it does not depend on the values that were refused."""
    trial, data = _Trial(judge, subject.written, subject.scope), subject.written.data
    for path in (from_pointer(each.path, data) for each in refusals):
        if isinstance(dig(data, path), str | int | float):
            trial._add(Unknown(path, f"`{dotted(path)}` is refused", "${refused}"))
    result = trial.verdict()
    for each in result.not_evaluated:
        each.help = "mend that value" if each.help == _HELP else each.help
    return result


class _Trial:
    def __init__(self, judge: Judge, manifest: Manifest, scope: Scope) -> None:
        self._judge = judge
        self._manifest = manifest
        self._scope = scope if scope.server is None else scope.derived(_without_server)
        self._refusing = {each.rule.name for each in judge.rules if each.refuses}
        self._unknowns: dict[str, Unknown] = {}
        self._pairs: dict[str, list[stand_ins.Pair]] = {}
        """By JSON Pointer, those that are yet to be tried. The first is in use."""
        for unknown in manifest.unknowns:
            self._add(unknown)

    def _add(self, unknown: Unknown) -> None:
        self._unknowns[pointer(unknown.path)] = unknown
        self._pairs[pointer(unknown.path)] = stand_ins.pairs(unknown, self._manifest.data)

    def refused_unknowns(self, result: Result) -> dict[str, Unknown]:
        """Any field that the server refuses may be one, whichever kind or schema it is of."""
        refusals = (
            each
            for each in result.findings
            if each.failed or (each.outcome == "reject" and each.rule in self._refusing)
        )
        return {each.path: found for each in refusals if (found := self._unknown_at(each))}

    def _unknown_at(self, finding: Finding) -> Unknown | None:
        manifest = self._manifest
        path = from_pointer(finding.path, manifest.data)
        value = dig(manifest.data, path)
        if manifest.templated and is_placeholder_key(path):
            holder = f"`{dotted(path[:-1])}`" if path[:-1] else "the object"
            return Unknown(path, f"a key of {holder} holds a placeholder", _ANY)
        if not isinstance(value, str | None) or self._is_on_key(finding, path):
            return None
        if manifest.templated and (found := placeholder_at(path, value)):
            return found
        overlays = manifest.overlays
        if overlays and overlays.overwrites(manifest.file or "", manifest.data, path):
            return Unknown(path, f"kustomize overwrites `{dotted(path)}`", _ANY)
        return None

    def verdict(self) -> Result:
        first, second = self._settle()
        certain = list(self._common(first.findings, second.findings))
        doubted = {each.rule for each in self._doubted(first, second, certain)}
        patched = self._patched(first, second)
        if patched is None:
            unsteady, mutations, patched = self._steady_mutations(first, second)
            certain = [*mutations, *(each for each in certain if each.outcome != "mutate")]
            doubted |= unsteady
        if self.comparable() is None:
            plan = self._judge.plan(Subject(self._filled(0), self._scope))
            doubted.update(each.rule.name for each in plan.comparing)
        reasons = list(dict.fromkeys(each.reason for each in self._unknowns.values()))
        unevaluated = [
            *(Unevaluated(UNKNOWN_FIELD, reason).with_help(_HELP) for reason in reasons),
            *(Unevaluated(rule, reasons[0]).with_help(_HELP) for rule in sorted(doubted)),
            *(
                each._replace(reason=self._restored(each.reason, 0)).with_help(
                    each.help, each.topic
                )
                for each in first.not_evaluated
            ),
        ]
        return first._replace(
            api_version=self._manifest.api_version,
            name=self._manifest.name,
            namespace=self._manifest.namespace,
            findings=certain,
            not_evaluated=tuple(dict.fromkeys(unevaluated)),
            qos_class=first.qos_class if first.qos_class == second.qos_class else None,
            resources=first.resources if first.resources == second.resources else None,
            roles=[
                ours if ours == theirs else ours._replace(qos_class=None, resources=None)
                for ours, theirs in zip(first.roles, second.roles, strict=False)
            ],
            patch=patched.patch,
            object=patched.data if patched.patch else None,
            excepted=[e._replace(finding=self._worded(e.finding, 0)) for e in first.excepted],
            if_set_aside=self._if_set_aside(first, second, certain),
        )

    def _if_set_aside(
        self, first: Result, second: Result, certain: list[Finding]
    ) -> IfSetAside | None:
        one, other = first.if_set_aside, second.if_set_aside
        if not (one and other):
            return None
        hidden = list(self._common(one.findings, other.findings))
        return IfSetAside(list(filter(self._judge.refuses, certain)), hidden, one.not_evaluated)

    def comparable(self) -> Manifest | None:
        """Workloads can be compared if only names are unknown: a placeholder serves as one."""
        values = {}
        for at, unknown in self._unknowns.items():
            if not unknown.text:
                values[unknown.path] = self._pairs[at][0][0]
            elif not stand_ins.is_name(unknown, self._pairs[at][0]):
                return None
        return self._manifest.filled(stand_ins.with_values(self._manifest.data, values))

    def _settle(self) -> tuple[Result, Result]:
        """Moves on to other stand-ins wherever the server refuses both, until it takes them."""
        while True:
            first, second = self._run(self._judge)
            again, both = False, self.refused_unknowns(second)
            for at, unknown in self.refused_unknowns(first).items():
                if at not in self._unknowns:
                    self._add(unknown)
                    again = True
                elif at in both and len(self._pairs[at]) > 1:
                    del self._pairs[at][0]
                    again = True
            if not again:
                return first, second

    def _filled(self, side: int) -> Manifest:
        values = {each.path: self._pairs[at][0][side] for at, each in self._unknowns.items()}
        return self._manifest.filled(stand_ins.with_values(self._manifest.data, values))

    def _run(self, judge: Judge) -> tuple[Result, Result]:
        first, second = (judge.judge(Subject(self._filled(side), self._scope)) for side in (0, 1))
        return first, second

    def _common(self, first: Sequence[Finding], second: Sequence[Finding]) -> Iterator[Finding]:
        theirs = {_identity(each): each for each in (self._worded(f, 1) for f in second)}
        for finding in (self._worded(each, 0) for each in first):
            other = theirs.get(_identity(finding))
            if other is not None and not self._is_about_unknown(finding):
                yield finding._replace(
                    because=tuple(line for line in finding.because if line in other.because),
                    help=finding.help if finding.help == other.help else None,
                )

    def _doubted(self, first: Result, second: Result, certain: list[Finding]) -> list[Finding]:
        kept = set(map(_identity, certain))
        found = [
            self._worded(f, side) for side, r in enumerate((first, second)) for f in r.findings
        ]
        return [each for each in found if _identity(each) not in kept]

    def _is_about_unknown(self, finding: Finding) -> bool:
        path = from_pointer(finding.path, self._manifest.data)
        if self._is_on_key(finding, path):
            # A misspelt key is wrong whatever its value.
            return self._manifest.templated and is_placeholder_key(path)
        unknown = self._unknowns.get(finding.path)
        if unknown and path[-1] == "image" and re.match(r"[\w.-]+[/:@]", unknown.text):
            return False  # Where it comes from is written out, and only its tag is to come.
        return any(_within(path, each.reach or each.path) for each in self._unknowns.values())

    def _is_on_key(self, finding: Finding, path: Path) -> bool:
        if not path or not isinstance(dig(self._manifest.data, path), str):
            return False
        key, value = self._manifest.position(path, key=True), self._manifest.position(path)
        return key is not None and key != value and key[:2] == (finding.line, finding.column)

    def _restored(self, text: str, side: int) -> str:
        for word, placeholder in stand_ins.spellings(self._unknowns.values(), side).items():
            text = text.replace(word, placeholder)
        return text

    def _worded(self, finding: Finding, side: int) -> Finding:
        """With the placeholders back in place of their stand-ins."""
        return finding._replace(
            message=self._restored(finding.message, side),
            help=finding.help and self._restored(finding.help, side),
            because=tuple(self._restored(line, side) for line in finding.because),
            container=finding.container and self._restored(finding.container, side),
        )

    def _patched(self, first: Result, second: Result) -> Patched | None:
        """The object as written, mutated. None if the mutations depend on what is unknown."""
        if first.patch != second.patch:
            return None
        patched = Patched(self._manifest.data)
        for step in first.patch:
            path = from_pointer(step.get("from") or step["path"], patched.data)
            written = patched.as_written(path)
            if any(_within(written, each.path) for each in self._unknowns.values()):
                return None
            if "value" in step and any(_within(e.path, written) for e in self._unknowns.values()):
                return None
            _apply(patched, path, step)
        return patched

    def _steady_mutations(
        self, first: Result, second: Result
    ) -> tuple[set[str], list[Finding], Patched]:
        """The rules whose mutations are left out, and the findings and patch of the others."""
        fired = {f.rule for f in (*first.findings, *second.findings) if f.outcome == "mutate"}
        unsteady = {
            rule for rule in fired if not self._patched(*self._run(self._without(fired - {rule})))
        }
        first, second = self._run(self._without(unsteady))
        if patched := self._patched(first, second):
            made = [self._worded(f, 0) for f in first.findings if f.outcome == "mutate"]
            return unsteady, made, patched
        return fired, [], Patched(self._manifest.data)

    def _without(self, names: Collection[str]) -> Judge:
        judge = copy.copy(self._judge)
        judge.rules = [each for each in judge.rules if each.rule.name not in names]
        return judge


def _without_server(scope: Scope) -> Scope:
    """No stand-in is sent to a cluster."""
    offline = scope.copy()
    offline.server, offline.errors = None, scope.errors
    return offline


def _identity(finding: Finding) -> tuple[str, ...]:
    return finding.rule, finding.outcome, finding.path, finding.message


def _within(path: Path, region: Path) -> bool:
    return path[: len(region)] == region


def _apply(patched: Patched, path: Path, step: Json) -> None:
    if step["op"] == "remove":
        patched.remove(path)
    elif step["op"] == "move":
        patched.rename(path, str(from_pointer(step["path"], patched.data)[-1]))
    elif step["op"] == "add" and path[-1] == 0:
        patched.prepend(path[:-1], step["value"])
    else:
        patched.set(path, step["value"])
