"""`check` on the kubelet settings that were given as nodes."""

import json
import os
from collections.abc import Iterable, Iterator
from copy import copy

from policyengine.base.json_paths import Json, Path
from policyengine.evaluator.evaluator import Evaluator
from policyengine.evaluator.results import Result
from policyengine.facts.subject import Subject
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.reader import KUBELET_HEADER
from policyengine.manifests.yaml.document import Position
from policyengine.nodes.assignment import NodeAssignment
from policyengine.nodes.merge import kubelet_settings
from policyengine.nodes.part import PROFILES, Output, Part, Role
from policyengine.nodes.sources import parts_of


class _InForce(Manifest):
    """A node's settings as one KubeletConfiguration, placed where one part of them is written."""

    def __init__(self, settings: Json, part: Part) -> None:
        super().__init__(settings | KUBELET_HEADER | {"metadata": {"name": part.name}})
        self._part = part
        self.file, self.line = part.manifest.file, part.manifest.line

    def position(self, path: Path, key: bool = False) -> Position | None:
        source, located = self._part.manifest, self._part.locate(("kubelet", *path))
        if isinstance(source, Output):
            return Position(source.line_of(located), 1, 1, None)
        return source.position(located, key)


def judge_kubelets(evaluator: Evaluator, reported: Iterable[Result]) -> Iterator[Result]:
    """Only settings with a finding give a result, as they are not among the objects to apply."""
    judge = copy(evaluator.judge)
    judge.rules = [
        each
        for each in judge.rules
        if KUBELET_HEADER["kind"] in each.rule.kinds and "mutate" not in each.outcomes
    ]
    # Flags and profiles leave out most fields, which a user's rule could take for unset.
    built_in = copy(judge)
    built_in.rules = [each for each in judge.rules if each.optional]
    files = {each.file for each in reported if each.kind == KUBELET_HEADER["kind"]}
    checked = {os.path.abspath(file) for file in files if file}
    for settings, sources in _distinct_settings(evaluator.given_nodes):
        whole = sources[0].role is Role.kubelet
        for part in sources:
            if part.manifest.file and os.path.abspath(part.manifest.file) in checked:
                continue
            subject = Subject(_InForce(settings, part), evaluator.scopes.base)
            result = (judge if whole else built_in).judge(subject)
            if own := [each for each in result.findings if _source(sources, each.path) is part]:
                yield result._replace(findings=own)


def _distinct_settings(nodes: Iterable[Manifest]) -> Iterator[tuple[Json, list[Part]]]:
    """Each with the parts that write it, the weakest first."""
    seen = set()
    for _, parts in sorted(NodeAssignment(parts_of(nodes, ())).nodes.items()):
        roles = [role for role in (Role.kubelet, Role.flags, *PROFILES) if role in parts]
        sources = [parts[role] for role in roles if "kubelet" in parts[role].spec]
        spec = kubelet_settings([parts[role] for role in sorted(parts)])
        if not sources or "unknown" in spec:
            continue
        first = sources[0]
        settings = (first.manifest.data if first.role is Role.kubelet else {}) | spec["kubelet"]
        key = json.dumps(settings | {"metadata": None}, sort_keys=True)
        if key not in seen:
            seen.add(key)
            yield settings, sources


def _source(sources: list[Part], pointer: str) -> Part:
    field = pointer.removeprefix("/").partition("/")[0]
    return next((part for part in reversed(sources) if field in part.spec["kubelet"]), sources[0])
