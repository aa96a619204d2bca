"""InterPodAffinity: the pod's terms about other pods, and theirs about it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from policyengine.base.english import listed
from policyengine.model.scheduler.cache import Tally
from policyengine.model.scheduler.framework import (
    MAX_SCORE,
    Filter,
    Plugin,
    Scorer,
    Scores,
    plus,
    rescaled,
)
from policyengine.model.scheduler.pod_index import PodIndex, Pods
from policyengine.model.scheduler.pod_info import AffinityTerm, PodInfo

_WEIGHT = 2
_REQUIRED_COUNTS_AS = 1
"""`hardPodAffinityWeight`: a running pod's required affinity draws the pods that it matches."""


class PodAffinity(Plugin):
    def pre_filter(self, pod: PodInfo) -> Iterator[Filter]:
        index, tally = self.cache.index, self.cache.tally
        if terms := required(pod, anti=False):
            wanted, where = companions(pod, index), listed(_place(term) for term in terms)
            tallies = [tally(wanted, term.key) for term in terms]
            reason = f"the pod's affinity wants {_names(wanted)} {where}"
            if not wanted:
                reason = "the pod's affinity matches no pod that was given"
            may_start = all(index.matches(term.pods, pod) for term in terms)
            yield Filter(
                reason, partial(_beside, tallies, may_start), resolvable=False, relents=True
            )
        for term in required(pod, anti=True):
            shunned = index.selected(term.pods)
            reason = f"the pod's anti-affinity forbids {_names(shunned)} {_place(term)}"
            yield Filter(reason, tally(shunned, term.key).vacant)
        for term, owners in index.terms_matching(pod):
            if term.anti and term.weight is None:
                reason = f"the anti-affinity of {_names(owners)} forbids the pod {_place(term)}"
                yield Filter(reason, tally(owners, term.key).vacant)

    def pre_score(self, pod: PodInfo) -> Iterator[Scorer]:
        index = self.cache.index
        own = [(term, index.selected(term.pods)) for term in pod.terms if term.weight]
        points = [
            (-weight if term.anti else weight, self.cache.tally(pods, term.key))
            for term, pods in (*own, *index.terms_matching(pod))
            if (weight := term.weight or (0 if term.anti else _REQUIRED_COUNTS_AS))
        ]
        if points:
            yield partial(_score, points)


def required(pod: PodInfo, anti: bool) -> list[AffinityTerm]:
    return [term for term in pod.terms if term.anti == anti and term.weight is None]


def companions(pod: PodInfo, index: PodIndex) -> Pods:
    """The pods that satisfy its required affinity. One pod has to match all the terms."""
    return frozenset.intersection(*(index.selected(t.pods) for t in required(pod, anti=False)))


def _beside(tallies: list[Tally], may_start: bool) -> int:
    """The first of a group of pods that want each other may go to any node with the keys."""
    is_first = may_start and not any(tally.occupied for tally in tallies)
    nodes = -1
    for tally in tallies:
        nodes &= tally.labelled if is_first else tally.occupied
    return nodes


def _score(points: list[tuple[int, Tally]], feasible: int) -> Scores:
    scores = {0: feasible}
    for weight, tally in points:
        scores = plus(scores, tally.levels, weight)
    low = min(scores)
    span = max(scores) - low or 1
    return rescaled(scores, lambda score: int(MAX_SCORE * ((score - low) / span)), _WEIGHT)


def _place(term: AffinityTerm) -> str:
    hostname = term.key == "kubernetes.io/hostname"
    return "on the same node" if hostname else f"in the same {term.key}"


def _names(pods: Pods) -> str:
    return f"a pod of {listed(sorted({each.pod.name for each in pods}), 'or', most=3)}"
