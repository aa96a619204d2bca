"""Ranks one node's pods for a signal, and finds where two eviction orders disagree."""

from collections.abc import Callable
from typing import NamedTuple

from policyengine.model.eviction.ranking import RankKey, RankRange, disagreements, places
from policyengine.model.eviction.running_pods import NodeGroup, RunningPod, Workload
from policyengine.model.eviction.signals import DEFAULT_SIGNAL, Signal
from policyengine.model.eviction.storage_limits import Overrun, overrun
from policyengine.model.eviction.usage import Use, extremes, use_of, used
from policyengine.model.kubelet.cgroups import oom_score_adj
from policyengine.model.versions import Version

Order = Callable[[Workload, Use, Signal], RankKey]


class Place(NamedTuple):
    """One pod's row in a ranking."""

    member: RunningPod
    rank_range: RankRange
    oom_scores: dict[str, int | None]
    """By running container; None where it depends on a capacity that is not known."""
    overrun: Overrun | None = None
    possible: tuple[int, int] | None = None
    """The first and last place that it can take, from 1, where use is only bounded."""


class Disagreement(NamedTuple):
    """The kubelet can evict `first` before `second`, though the other order has them reversed."""

    first: Place
    second: Place
    rank_keys: tuple[RankKey, RankKey]
    """The keys of `first` and `second` in the kubelet's order."""


class Forecast(NamedTuple):
    """The order in which one node's kubelet evicts its pods."""

    group: NodeGroup
    measured: bool
    """Whether any pod has usage. If none has, the ranking covers any use within the limits."""
    ranking: list[Place]
    exempt: list[Place]
    disagreements: list[Disagreement]


class _Ranked(NamedTuple):
    place: Place
    by_kubelet: RankRange
    by_other: RankRange


def forecast(
    group: NodeGroup,
    signal: Signal,
    version: Version,
    kubelet: Order,
    other: Order,
    by_kubelet: bool,
) -> Forecast:
    """Rank the pods by `kubelet` or by `other`, and list where the two orders disagree."""
    version = group.node.version if group.node else version
    measured = any(member.stats for member in group.members)
    capacity, layout = _memory_capacity(group), group.stats.layout
    # Replicas with equal usage rank equally, so each amount is ranked once.
    ranges: dict[tuple[int, int | None], list[RankRange]] = {}

    def rank_pod(member: RunningPod) -> _Ranked:
        workload, pod, stats = member.workload, member.workload.pod, member.stats
        amount = stats and used(pod, stats, signal, layout)
        if (id(pod), amount) not in ranges:
            uses = (
                [use_of(pod, signal, version, amount)]
                if measured
                else extremes(pod, signal, version)
            )
            ranges[id(pod), amount] = [
                RankRange.of([order(workload, use, signal) for use in uses])
                for order in (kubelet, other)
            ]
        real, expected = ranges[id(pod), amount]
        scores = {c.name: oom_score_adj(pod, c, capacity, version) for c in pod.running_containers}
        exceeded = stats and overrun(pod, stats, layout, version)
        return _Ranked(
            Place(member, real if by_kubelet else expected, scores, exceeded), real, expected
        )

    members = sorted(group.members, key=lambda member: (member.name, member.namespace or ""))
    ranked = list(map(rank_pod, members))
    over_limit = [each.place for each in ranked if each.place.overrun]
    left = [each for each in ranked if not each.place.overrun]
    ranking = _in_order([each.place for each in left if not each.place.rank_range.exempt], measured)
    exempt = [each.place for each in left if each.place.rank_range.exempt]
    return Forecast(group, measured, over_limit + ranking, exempt, _disagreements(left, measured))


def _in_order(pods: list[Place], measured: bool) -> list[Place]:
    ranking = sorted(
        pods, key=lambda place: (place.rank_range.earliest.rank, place.rank_range.latest.rank)
    )
    if measured:
        return ranking
    possible = places([place.rank_range for place in ranking])
    return [place._replace(possible=each) for place, each in zip(ranking, possible, strict=True)]


def _disagreements(pods: list[_Ranked], measured: bool) -> list[Disagreement]:
    """Without usage a workload's replicas rank alike, so only the first of each is compared."""
    if not measured:
        firsts: dict[int, _Ranked] = {}
        for each in pods:
            firsts.setdefault(id(each.place.member.workload), each)
        pods = list(firsts.values())
    real = [each.by_kubelet for each in pods]
    found = (
        Disagreement(pods[a].place, pods[b].place, (real[a].earliest, real[b].latest))
        for a, b in disagreements(real, [each.by_other for each in pods])
    )
    return sorted(found, key=lambda disagreement: disagreement.rank_keys[0].rank)


def _memory_capacity(group: NodeGroup) -> int | None:
    if group.node and "memory" in group.node.capacity:
        return group.node.capacity["memory"].value
    level = group.stats.levels.get(DEFAULT_SIGNAL)
    return level.capacity if level else None
