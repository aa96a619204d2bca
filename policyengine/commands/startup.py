"""`startup`: each workload's CPU through start, readiness and restart."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from policyengine.base.json_paths import ShapeError
from policyengine.evaluator.evaluator import Evaluator
from policyengine.evaluator.judge import Judge
from policyengine.evaluator.results import Result
from policyengine.evaluator.workloads import read_workloads, written_in
from policyengine.facts.kubelet.startup import timeline
from policyengine.facts.nodes import known_nodes
from policyengine.facts.properties import SHOWN_BY_STARTUP
from policyengine.facts.subject import Subject
from policyengine.manifests.inputs.paths import Source
from policyengine.model.startup.boost import Plan
from policyengine.model.startup.timeline import Phase


class StartupTimeline(NamedTuple):
    """How a pod starts, on all the nodes that treat it alike."""

    phases: list[Phase]
    boosts: list[Plan]
    """The mechanisms that change something."""
    missed: dict[str, str]
    """By container, why it starts no faster."""
    stuck: str | None
    """Why an operator's boost is never taken back."""
    assumptions: list[str]
    nodes: tuple[str, ...] = ()
    """Empty if no node is known."""


class Startup(NamedTuple):
    """What `startup` finds for one workload."""

    result: Result
    """The verdict of the rules about boosts."""
    timelines: list[StartupTimeline]


def startup(evaluator: Evaluator, sources: Sequence[Source]) -> list[Startup]:
    rules = [each for each in evaluator.judge.rules if SHOWN_BY_STARTUP in each.rule.properties]
    judge = Judge(rules, evaluator.judge.exceptions)
    subjects = written_in(sources, read_workloads(evaluator, sources, as_written=True))
    return [Startup(judge.judge_role(subject), timelines(subject)) for subject in subjects]


def timelines(subject: Subject) -> list[StartupTimeline]:
    """One for each way in which the eligible nodes treat the workload's pod. Raises Error."""
    try:
        nodes = known_nodes(subject.pod)
    except ShapeError as error:
        raise subject.written.error(error.path, str(error)) from None
    found: list[StartupTimeline] = []
    names: list[list[str]] = []
    for node in nodes or (None,):
        line = timeline(subject.pod, node)
        boosts = [plan for plan in line.plans if any(boost.starting for boost in plan.boosts)]
        each = StartupTimeline(line.phases(), boosts, line.missed, line.stuck, line.assumptions)
        if each not in found:
            found.append(each)
            names.append([])
        if node is not None:
            names[found.index(each)].append(node.name)
    return [each._replace(nodes=tuple(own)) for each, own in zip(found, names, strict=True)]
