"""PodTopologySpread, and the soft constraints that a pod gets when it has none of its own."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial

from policyengine.base.english import plural
from policyengine.model.fleet import positions
from policyengine.model.node_selection import EVERY_TAINT, Constraints
from policyengine.model.scheduler.cache import Tally
from policyengine.model.scheduler.framework import (
    MAX_SCORE,
    Filter,
    Plugin,
    Scorer,
    Scores,
    rescaled,
)
from policyengine.model.scheduler.pod_index import Pods
from policyengine.model.scheduler.pod_info import PodInfo, PodSelector, SpreadConstraint

HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
_DEFAULTS = ((HOSTNAME, 3), (ZONE, 5))
_WEIGHT = 2
_FEW_DOMAINS = 64


class TopologySpread(Plugin):
    def pre_filter(self, pod: PodInfo) -> Iterator[Filter]:
        for constraint, tally in self.hard(pod):
            key, domains = constraint.key, self.domains(constraint.key, tally.counted)
            yield Filter.fixed(f"no label {key}, which the pod is spread over", tally.labelled)
            if pod.daemon and constraint.honors_affinity:
                continue  # Its affinity names one node, whose domain is then the only one.
            too_few = domains < constraint.min_domains
            reason = f"the spread over {key} would pass its maxSkew of {constraint.max_skew}"
            if too_few:
                found = plural(domains, "domain")
                reason += f", since minDomains is {constraint.min_domains} and it has {found}"
            slack = constraint.max_skew - pod.counts_itself(constraint)
            yield Filter(reason, partial(_within_skew, tally, slack, too_few), relents=True)

    def pre_score(self, pod: PodInfo) -> Iterator[Scorer]:
        soft = [constraint for constraint in pod.spread if not constraint.hard]
        scored = self._with_keys(soft)
        if not pod.spread and pod.siblings:
            soft = [SpreadConstraint(pod.siblings, key, skew) for key, skew in _DEFAULTS]
        if soft:
            yield partial(self._score, self._tallies(pod, soft, scored), scored)

    def hard(self, pod: PodInfo) -> list[tuple[SpreadConstraint, Tally]]:
        hard = [constraint for constraint in pod.spread if constraint.hard]
        return self._tallies(pod, hard, self._with_keys(hard))

    def counted(self, pod: PodInfo, constraint: SpreadConstraint) -> Pods:
        """The scheduler counts no pod for an empty selector."""
        selector = constraint.selector
        return self.cache.index.selected(
            PodSelector(selector, (pod.namespace,)) if selector else None
        )

    def domains(self, key: str, nodes: int) -> int:
        """How many the nodes are in. Those without the label make one more."""
        domains = self.fleet.domains(key)
        if len(domains) == len(self.fleet):
            return nodes.bit_count()
        if len(domains) <= _FEW_DOMAINS:
            return len([1 for members in domains.values() if members & nodes])
        values = self.fleet.values(key)
        return len({values[node] for node in positions(nodes)})

    def _with_keys(self, constraints: Sequence[SpreadConstraint]) -> int:
        nodes = self.cache.present
        for constraint in constraints:
            nodes &= self.fleet.labelled(constraint.key)
        return nodes

    def _tallies(
        self, pod: PodInfo, constraints: Sequence[SpreadConstraint], nodes: int
    ) -> list[tuple[SpreadConstraint, Tally]]:
        found = []
        for constraint in constraints:
            honored = pod.constraints if constraint.honors_affinity else Constraints()
            tolerated = pod.constraints.tolerations if constraint.honors_taints else EVERY_TAINT
            included = nodes & self.fleet.allowed(honored._replace(tolerations=tolerated))
            included &= ~self.cache.cordoned if constraint.honors_taints else -1
            pods = self.counted(pod, constraint)
            found.append((constraint, self.cache.tally(pods, constraint.key, included)))
        return found

    def _score(
        self, tallies: list[tuple[SpreadConstraint, Tally]], scored: int, feasible: int
    ) -> Scores:
        """Fewer matching pods score higher. A node without every key gets nothing."""
        if not (nodes := feasible & scored):
            return {0: feasible}
        parts = [(0.0, nodes)]
        for constraint, tally in tallies:
            key, base = constraint.key, constraint.max_skew - 1
            weight = math.log(
                (nodes.bit_count() if key == HOSTNAME else self.domains(key, nodes)) + 2
            )
            levels = [(count * weight + base, having) for count, having in tally.levels.items()]
            if nodes & tally.labelled != nodes:
                levels.append((0.0, ~tally.labelled))
            parts = [
                (score + extra, both)
                for score, some in parts
                for extra, having in levels
                if (both := some & having)
            ]
        scores: Scores = {}
        for score, some in parts:
            rounded = int(score + 0.5)
            scores[rounded] = scores.get(rounded, 0) | some
        low, high = min(scores), max(scores)
        scores = rescaled(
            scores, lambda s: MAX_SCORE * (high + low - s) // high if high else MAX_SCORE, _WEIGHT
        )
        if nodes != feasible:
            scores[0] = scores.get(0, 0) | feasible ^ nodes
        return scores


def _within_skew(tally: Tally, slack: int, too_few_domains: bool) -> int:
    counts = (count for count, nodes in tally.levels.items() if nodes & tally.counted)
    most = slack + (0 if too_few_domains else min(counts, default=0))
    return sum(nodes for count, nodes in tally.levels.items() if count <= most)
