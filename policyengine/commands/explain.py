"""`explain`: a workload's effective resources, QoS class, OOM scores, placement and start-up."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from policyengine.commands import startup
from policyengine.evaluator import batches
from policyengine.evaluator.evaluator import Evaluator
from policyengine.evaluator.judge import Judge
from policyengine.evaluator.results import Result
from policyengine.evaluator.workloads import read_pieces, read_workloads, written_in
from policyengine.facts.kubelet.placement import Placement, verdicts
from policyengine.facts.nodes import known_nodes, node_exclusions
from policyengine.facts.rightsizing import Measured, total_usage, usage
from policyengine.facts.subject import Subject
from policyengine.manifests.inputs.paths import Source
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.stand_ins import with_words
from policyengine.model.eviction.usage import WHOLE_POD
from policyengine.model.kubelet.cgroups import oom_score_adj
from policyengine.model.kubelet.critical_pods import why_critical
from policyengine.model.pod import Pod


class Explanation(NamedTuple):
    """What `explain` finds for one workload."""

    result: Result
    pod: Pod | None = None
    """After any mutation. None if the object is too broken to model."""
    qos_reasons: tuple[str, ...] = ()
    critical: str | None = None
    """Why the kubelet never evicts it."""
    oom_scores: tuple[tuple[str, tuple[int, ...]], ...] = ()
    """Each container's score on the eligible nodes; none if it depends on an unknown node."""
    placements: list[Placement] | None = None
    """None if no node was given, or if the API server refuses the pod."""
    exclusions: tuple[str, ...] = ()
    """Why other nodes are not eligible."""
    timelines: tuple[startup.StartupTimeline, ...] = ()
    created: Pod | None = None
    """The pod as the scheduler sees it, if an operator changes it as it is created."""
    usage: tuple[tuple[str, str, Measured], ...] | None = None
    """By container and resource, then for the whole pod. None if no usage was given."""


def explain(evaluator: Evaluator, sources: Sequence[Source]) -> list[Explanation]:
    pieces = read_pieces(evaluator, sources)
    subjects = written_in(sources, read_workloads(evaluator, pieces, readable=False))
    judged: dict[tuple[object, ...], list[Result]] = {}
    for each in reversed(batches.check_pieces(evaluator, pieces).results):
        judged.setdefault(_key(each), []).append(each)
    results = {
        each: judged[_key(each)].pop()
        for each in dict.fromkeys(subject.written for subject in subjects)
    }
    return [
        _explanation(subject, results[subject.written], evaluator.judge) for subject in subjects
    ]


def _key(judged: Result | Manifest) -> tuple[object, ...]:
    """A result has a name as it is written, and a workload has stand-ins for its placeholders."""
    return judged.file, judged.line, judged.kind, with_words(judged.name or "", 0)


def _explanation(subject: Subject, result: Result, judge: Judge) -> Explanation:
    if result.qos_class is None:
        return Explanation(result)
    if result.object is not None:
        subject = subject.with_data(result.object)
    pod = subject.pod
    explanation = Explanation(result, pod.model, tuple(pod.qos_reasons), why_critical(pod.model))
    if any(map(judge.refuses, result.findings)):
        return explanation
    explanation = explanation._replace(
        oom_scores=_oom_scores(subject), timelines=tuple(startup.timelines(subject))
    )
    if pod.created is not pod.model:
        explanation = explanation._replace(created=pod.created)
    if subject.scope.usage is not None:
        explanation = explanation._replace(usage=tuple(_usage(subject)))
    if subject.scope.fleet is None:
        return explanation
    return explanation._replace(placements=verdicts(pod), exclusions=tuple(node_exclusions(pod)))


def _usage(subject: Subject) -> Iterator[tuple[str, str, Measured]]:
    for container in subject.pod.all_containers:
        yield from ((container.name, *each) for each in usage(container).items())
    yield from ((WHOLE_POD, *each) for each in total_usage(subject.pod).items())


def _oom_scores(subject: Subject) -> tuple[tuple[str, tuple[int, ...]], ...]:
    pod = subject.pod.model
    nodes = [(n.model.capacity.get("memory"), n.model.version) for n in known_nodes(subject.pod)]
    scores = []
    for container in pod.all_containers:
        found = {
            oom_score_adj(pod, container, memory.value if memory else None, version)
            for memory, version in nodes or [(None, subject.context.version)]
        }
        scores.append((container.name, tuple(sorted(s for s in found if s is not None))))
    return tuple(scores)
