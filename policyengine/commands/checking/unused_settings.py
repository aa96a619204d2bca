"""Warns of settings that matched nothing in a run of `check`: selectors, paths and usage."""

import os
from collections.abc import Iterator, Sequence

from policyengine.base.english import listed
from policyengine.base.errors import Error, did_you_mean
from policyengine.evaluator.results import Report, Result
from policyengine.evaluator.run import Run, by_cluster
from policyengine.evaluator.selection import configured_selectors
from policyengine.evaluator.settings.config import Config
from policyengine.manifests.inputs.piece import Piece
from policyengine.manifests.inputs.walk import Patterns
from policyengine.model.eviction.pod_owners import Owners, ambiguous
from policyengine.model.eviction.usage import Measurements, PodStats, Recommendation
from policyengine.model.workloads import api_group

_SHOWN = 4
_LABELS = "it is matched against the labels of pod templates"


def unused_settings(
    run: Run, pieces: Sequence[Piece], report: Report, wide: bool, whole: bool
) -> list[Error]:
    """A `wide` run is on more than named files, and a `whole` one on all that is configured."""
    warnings = list(_unmatched_paths(run.evaluator.config, pieces)) if whole else []
    warnings += _unmatched_kinds(run.evaluator.config, report.results) if whole else []
    clusters = by_cluster(pieces)
    for name in clusters:
        evaluator = run.evaluator.for_cluster(name)
        if (usage := evaluator.scopes.base.usage) is not None:
            own = [each for each in report.results if len(clusters) == 1 or each.cluster == name]
            warnings += _unmatched_usage(usage, own)
        selectors = configured_selectors(evaluator.config, evaluator.judge.rules) if wide else {}
        warnings += [
            evaluator.config.error(path, f"the selector `{text}` matched no pod", _LABELS)
            for text, path in selectors.items()
            if text not in run.matched
        ]
    return list({str(each): each for each in warnings}.values())


def _unmatched_kinds(config: Config, results: Sequence[Result]) -> Iterator[Error]:
    seen = {(each.kind, api_group(each.api_version)) for each in results}
    names = {name for kind, group in seen if "." in group for name in (kind, f"{kind}.{group}")}
    for key in sorted(config.templates.keys() - names):
        message = f"`{key}` of `podTemplates` matched no custom resource"
        yield config.error(("podTemplates", key), message, did_you_mean(key, names))


def _unmatched_paths(config: Config, pieces: Sequence[Piece]) -> Iterator[Error]:
    files = {os.path.abspath(piece.file) for piece in pieces}
    for index, cluster in enumerate(config.clusters):
        for at, pattern in enumerate(
            cluster.paths if config.cluster in (None, cluster.name) else ()
        ):
            patterns = Patterns([pattern], config.root)
            if all(patterns.verdict(file) is None for file in files):
                hint = "paths are written as in .gitignore, from the configuration's directory"
                yield config.error(
                    ("clusters", index, "paths", at), f"`{pattern}` matched no file", hint
                )


def _unmatched_usage(usage: Measurements, results: Sequence[Result]) -> Iterator[Error]:
    """Usage that fits no workload or several, and workloads that were not measured."""
    found = (
        (result.kind, name, result.namespace)
        for result in results
        if result.qos_class and result.name
        for name in [f"{result.name}-{role.name}" for role in result.roles] or [result.name]
    )
    workloads = list(dict.fromkeys(found))
    owners: Owners[int] = Owners()
    measured, advised = set[int](), set[int]()
    for index, (kind, name, namespace) in enumerate(workloads):
        owners.add(kind, name, namespace, index)
        for each in usage.recommendations.get((kind, name), ()):
            if each.applies_in(namespace):
                advised.add(id(each))
                measured.update([index] if each.targets else ())
    made = [(pod, owners.all_of(pod)) for pod in usage.pods]
    measured.update(index for _, own in made for index in own)
    yield from [ambiguous(pod, len(own)) for pod, own in made if len(own) > 1][:1]
    yield from _in_no_manifest("pods", [pod for pod, own in made if not own])
    recommendations = (each for listed in usage.recommendations.values() for each in listed)
    yield from _in_no_manifest("workloads", [r for r in recommendations if id(r) not in advised])
    if missing := [name for index, (_, name, _) in enumerate(workloads) if index not in measured]:
        yield Error(
            f"no usage was reported for {listed(missing)}",
            help="rules take each to use any amount within its limits",
        )


def _in_no_manifest(what: str, unknown: Sequence[PodStats | Recommendation]) -> Iterator[Error]:
    """The first few each with its line, and then the rest together."""
    for at, first in enumerate(unknown[: _SHOWN + 1]):
        names = listed(each.name for each in unknown[at:]) if at == _SHOWN else first.name
        yield first.error(f"usage was given for {what} that are in no manifest: {names}")
