"""`resize`: whether running pods can be changed in place."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from policyengine.base.errors import Error
from policyengine.base.json_paths import ShapeError
from policyengine.evaluator import packs, selection
from policyengine.evaluator.evaluator import Evaluator
from policyengine.evaluator.judge import Judge
from policyengine.evaluator.results import Report
from policyengine.evaluator.workloads import read_pieces, read_workloads
from policyengine.facts.kubelet.resize import resized
from policyengine.facts.properties import API_SERVER, SKIPPED_BY_RESIZE
from policyengine.facts.scope import Scope
from policyengine.facts.subject import Subject
from policyengine.language.runtime.program import Rule
from policyengine.manifests.inputs.paths import Source
from policyengine.manifests.manifest import Manifest
from policyengine.model.apiserver.kubectl_patch import resize_command
from policyengine.model.apiserver.resize import changes
from policyengine.model.context import CONTEXT_KINDS, Context
from policyengine.model.startup import operators


class Resizes(Report):
    """What `resize` finds."""

    commands: list[str | None]
    """For each result, the kubectl command that makes the resize, if there is one to make."""


def resize(evaluator: Evaluator, before: Sequence[Source], after: Sequence[Source]) -> Resizes:
    """A result for each workload in `after`."""
    if "-" in before and "-" in after:
        raise Error("only one of OLD and NEW can be standard input")
    olds, news = _read(evaluator, before), _read(evaluator, after)
    return _judged(evaluator, _pairs(olds, news))


def resize_by_patch(
    evaluator: Evaluator, before: Sequence[Source], patch: Any, patch_type: str | None
) -> Resizes:
    from policyengine.commands.resize_patch import patched, read_patch

    old, *others = _read(evaluator, before)
    if others:
        raise Error(f"a patch is for one pod, and OLD has {len(others) + 1} pod templates")
    data = patched(old, read_patch(patch) if isinstance(patch, str) else patch, patch_type)
    new = Subject(Manifest.of(data), old.scope)
    try:
        if new.template is None:
            raise ShapeError(("kind",), "left as it is")
        _ = new.pod
    except ShapeError as error:
        raise Error(f"after the patch, {error}") from None
    return _judged(evaluator, [(old, new)])


def _judged(evaluator: Evaluator, pairs: Iterable[tuple[Subject, Subject]]) -> Resizes:
    judge = Judge(_rules(evaluator), evaluator.judge.exceptions)
    report = Resizes([], [], [])
    report.commands = []
    for old, new in pairs:
        # A LimitRange beside either manifest is in the namespace of both.
        base = evaluator.scopes.base
        around_new = old.scope if new.scope.surroundings is base else new.scope
        around_old = around_new if old.scope.surroundings is base else old.scope
        scope = around_new.derived(_without_operators, new.pod.namespace)
        running = Subject(old.written, around_old, role=old.role)
        subject = resized(running, Subject(new.written, scope, role=new.role))
        report.results.append(result := judge.judge_role(subject))
        pods = running.pod.model, subject.pod.model
        is_made = result.decision != "reject" and changes(*pods)
        report.commands.append(resize_command(*pods, scope.context.version) if is_made else None)
    return report


def _rules(evaluator: Evaluator) -> list[selection.Selected]:
    """The API server's, the built-in ones that read `resize`, and the selected ones that do."""
    selected = {each.rule for each in evaluator.judge.rules}

    def wanted(rule: Rule) -> bool:
        reads = "resize" in rule.globals and (rule in selected or packs.is_builtin(rule.pack))
        return (reads or API_SERVER in rule.properties) and SKIPPED_BY_RESIZE not in rule.properties

    # What a rule would mend, the server refuses as it stands.
    return [
        each.without_mutating()
        for each in selection.select(evaluator.packs, evaluator.config._replace(select=()), wanted)
        if wanted(each.rule)
    ]


def _without_operators(scope: Scope, namespace: str | None) -> Scope:
    """They boost a pod only as it is created."""
    kinds = (kind for kind in CONTEXT_KINDS if kind not in operators.KINDS)
    objects = (each for kind in kinds for each in scope.context.objects(kind, namespace))
    running = scope.copy()
    running.context = Context(scope.context.settings, objects)
    return running


def _pairs(olds: Sequence[Subject], news: Sequence[Subject]) -> Iterator[tuple[Subject, Subject]]:
    if len(olds) == len(news) == 1:
        yield olds[0], news[0]
        return
    by_identity = {_identity(old): old for old in olds}
    for new in news:
        if _identity(new) not in by_identity:
            message = f"OLD has no {new.kind} `{new.pod.name}` to compare this with"
            raise new.written.error(("metadata", "name"), message)
        yield by_identity[_identity(new)], new


def _identity(subject: Subject) -> tuple[str, str, str]:
    namespace = subject.pod.namespace or subject.context.settings.namespace
    return subject.kind, namespace, subject.pod.name


def _read(evaluator: Evaluator, sources: Sequence[Source]) -> list[Subject]:
    """As written: the other side is a copy of the file, which no overlay reads."""
    return read_workloads(evaluator, read_pieces(evaluator, sources, render=False))
