"""The scheduling cycle: filter the nodes, score those that are left, and find the best."""

from __future__ import annotations

from random import Random
from typing import TYPE_CHECKING, NamedTuple

from policyengine.model.fleet import Fleet, positions
from policyengine.model.scheduler.cache import Cache
from policyengine.model.scheduler.framework import Filter, Plugin, Scorer, Scores, plus
from policyengine.model.scheduler.plugins.node_affinity import NodeAffinity
from policyengine.model.scheduler.plugins.node_ports import NodePorts
from policyengine.model.scheduler.plugins.node_resources import NodeResources
from policyengine.model.scheduler.plugins.pod_affinity import PodAffinity
from policyengine.model.scheduler.plugins.topology_spread import TopologySpread
from policyengine.model.scheduler.plugins.volumes import AttachLimits, VolumePlugins
from policyengine.model.scheduler.pod_index import PodIndex
from policyengine.model.scheduler.pod_info import PodInfo

if TYPE_CHECKING:
    from policyengine.model.scheduler.plugins.dynamic_resources import DynamicResources

SAMPLE = 100
"""kube-scheduler scores only a sample of the feasible nodes, but at least this many."""
_PODS_PER_SAMPLE = 25


class Filters(NamedTuple):
    """Those of one pod, in the scheduler's order."""

    each: list[Filter]
    present: int

    def passing(self) -> int:
        nodes = self.present
        for each in self.each:
            if not (nodes := nodes & each.passing()):
                break
        return nodes


class Scheduler:
    def __init__(self, fleet: Fleet, index: PodIndex, limits: AttachLimits, present: int) -> None:
        self.cache = cache = Cache(fleet, index, present)
        self.resources = NodeResources(cache)
        self.spread = TopologySpread(cache)
        self._plugins: list[Plugin] = [
            NodeAffinity(cache),
            NodePorts(cache),
            self.resources,
            VolumePlugins(cache, limits),
            self.spread,
            PodAffinity(cache),
        ]
        self.devices: DynamicResources | None = None
        self._filters: dict[tuple[PodInfo, int], Filters] = {}
        self._scorers: dict[PodInfo, list[Scorer]] = {}
        self._reserving: dict[PodInfo, list[Plugin]] = {}
        self._slices = fleet.derived(_slices)
        self._next_slice = 0
        self._ranking: _Ranking | None = None

    def add_devices(self, plugin: DynamicResources) -> None:
        self.devices = plugin
        self._plugins.append(plugin)

    def filters(self, pod: PodInfo) -> Filters:
        # A cordon is a taint, so it changes the domains of a constraint that honors taints.
        key = pod, self.cache.cordoned and self.cache.cordoned * _honors_taints(pod)
        if key not in self._filters:
            each = [found for plugin in self._plugins for found in plugin.pre_filter(pod)]
            if self.devices:
                each = [*each, *self.devices.after(pod, Filters(each, self.cache.present).passing)]
            self._filters[key] = Filters(each, self.cache.present)
        return self._filters[key]

    def best(self, pod: PodInfo, feasible: int) -> int:
        """The nodes with the highest score, of which the real scheduler takes any."""
        if feasible.bit_count() == 1:
            return feasible
        ranking = self._ranking
        if not (ranking and ranking.pod is pod and ranking.uses and feasible & ranking.sample):
            ranking = self._ranking = _Ranking(pod, self._sample(feasible))
        ranking.uses -= 1
        feasible &= ranking.sample
        if unscored := feasible & ~ranking.scored:
            ranking.add(self.resources, unscored)
        if pod not in self._scorers:
            self._scorers[pod] = [s for plugin in self._plugins for s in plugin.pre_score(pod)]
        scores = None
        for scorer in self._scorers[pod]:
            scores = scorer(feasible) if scores is None else plus(scores, scorer(feasible))
        return ranking.highest(scores or {0: feasible})

    def reserve(self, pod: PodInfo, node: int, change: int = 1) -> None:
        """The pod comes to the node, or with -1 leaves it."""
        self.cache.add(pod, node, change)
        if pod not in self._reserving:
            self._reserving[pod] = [plugin for plugin in self._plugins if plugin.reserves(pod)]
        for plugin in self._reserving[pod]:
            plugin.reserve(pod, node, change)
        if self._ranking:
            self._ranking.forget(node)

    def change_nodes(self, present: int) -> None:
        self.cache.change_nodes(present)
        self._filters, self._scorers = {}, {}

    def _sample(self, feasible: int) -> int:
        sample = 0
        for _ in self._slices:
            self._next_slice = (self._next_slice + 1) % len(self._slices)
            sample |= self._slices[self._next_slice]
            if (sample & feasible).bit_count() >= SAMPLE:
                break
        return sample


class _Ranking:
    """A sample of nodes by their resource score for one pod. A replica changes only its node's."""

    def __init__(self, pod: PodInfo, sample: int) -> None:
        self.pod = pod
        self.sample = sample
        self.uses = _PODS_PER_SAMPLE
        self.scored = 0
        self._nodes: Scores = {}
        self._scores: dict[int, int] = {}

    def add(self, resources: NodeResources, nodes: int) -> None:
        self.scored |= nodes
        members = positions(nodes) if nodes.bit_count() > 1 else [nodes.bit_length() - 1]
        for node, score in resources.scores(self.pod, members):
            self._scores[node] = score
            self._nodes[score] = self._nodes.get(score, 0) | 1 << node

    def forget(self, node: int) -> None:
        if (score := self._scores.pop(node, None)) is not None:
            self.scored ^= 1 << node
            if rest := self._nodes.pop(score) ^ 1 << node:
                self._nodes[score] = rest

    def highest(self, others: Scores) -> int:
        """The nodes with the highest sum of this score and the others."""
        ranks = sorted(self._nodes, reverse=True)
        top, best = None, 0
        for other in sorted(others, reverse=True):
            for own in ranks:
                if top is not None and own + other < top:
                    break
                if nodes := others[other] & self._nodes[own]:
                    best = best | nodes if own + other == top else nodes
                    top = own + other
                    break
        return best


def _honors_taints(pod: PodInfo) -> bool:
    return any(constraint.honors_taints for constraint in pod.spread)


def _slices(fleet: Fleet) -> list[int]:
    """The nodes in parts that each have some of every pool and zone."""
    order = list(range(len(fleet)))
    Random(0).shuffle(order)
    size = SAMPLE // 4
    return [sum(1 << node for node in order[at : at + size]) for at in range(0, len(order), size)]
