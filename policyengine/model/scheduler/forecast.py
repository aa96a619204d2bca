"""What becomes of a cluster's pods: the usual outcome, and how order and ties change it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from random import Random

from policyengine.model.fleet import Fleet
from policyengine.model.scheduler.bounds import Bounds, Proof
from policyengine.model.scheduler.cluster import Cluster
from policyengine.model.scheduler.scheduler import SAMPLE
from policyengine.model.scheduler.simulation import Simulation
from policyengine.model.scheduler.workload import Workload
from policyengine.model.topology.admission import could_be_aligned

MOST_TRIALS = 48
AGREEING = 16
"""If this many trials all leave the same pods Pending, no more are made."""
_STEPS_FOR_TRIALS = 6000
"""Pods placed in all the further trials together, so a large cluster gets few or none."""


class Forecast:
    """The nodes in `lost` go once all has settled. `direct` pods go to one kubelet, in order."""

    def __init__(self, cluster: Cluster, lost: int = 0, direct: Sequence[Workload] = ()) -> None:
        self.cluster = cluster
        self.lost = lost
        direct = () if cluster.inventory else direct  # Only the scheduler allocates claims.
        self.trials = [self._direct(direct) if direct else self._trial(0)]
        self.shown = self.trials[0]
        """The first trial with the commonest numbers of scheduled pods."""
        steps = sum(cluster.wanted.values()) * (1 + min(len(cluster.fleet), SAMPLE) // 25)
        steps += len(cluster.fleet) // 10 + len(cluster.workloads) + 1
        most = (
            1
            if direct or not _could_vary(cluster)
            else min(MOST_TRIALS, 1 + _STEPS_FOR_TRIALS // steps)
        )
        if most > 1:
            outcomes = [self._all_pending(self.shown)]
            while len(outcomes) < most and (len(outcomes) < AGREEING or len(set(outcomes)) > 1):
                self.trials.append(self._trial(len(outcomes)))
                outcomes.append(self._all_pending(self.trials[-1]))
            self.shown = self.trials[outcomes.index(Counter(outcomes).most_common(1)[0][0])]

    def pending(self, workload: Workload, trial: Simulation) -> int:
        """How many of its pods have no node, the victims of preemption among them."""
        if not (trial.waiting or trial.preempted):
            return 0
        return sum(
            replica not in trial.node_of and replica not in trial.refused
            for replica in self.cluster.replicas[workload]
            if trial.outlives_its_node(replica)
        )

    def refused(self, workload: Workload, trial: Simulation) -> int:
        if not trial.refused:
            return 0
        return sum(replica in trial.refused for replica in self.cluster.replicas[workload])

    def proof(self, workload: Workload) -> Proof | None:
        """Why pods must be left without a node, whatever the order and the ties."""
        if workload in self.cluster.unknown or not self.pending(workload, self.shown):
            return None
        if self.lost:
            return self._bounds.without(self.lost, workload)
        always = all(self.pending(workload, trial) for trial in self.trials)
        return (self._bounds.alone(workload) if always else None) or self._bounds.jointly(workload)

    def must_be_refused(self, workload: Workload) -> bool:
        always = not self.lost and all(self.refused(workload, trial) for trial in self.trials)
        return always and self._bounds.refused_everywhere(workload)

    def certainty(self, workload: Workload) -> str:
        """Whether its pods must wait or only may, in a sentence."""
        proof, wanted = self.proof(workload), self.cluster.wanted[workload]
        if proof and proof.reason:
            return f"some pods wait in any order: {proof.reason}"
        if proof and proof.most:
            return f"in any order, at most {proof.most:,} of its {wanted:,} pods run"
        if proof:
            return "that is so in any order of arrival"
        counts = [self.pending(workload, trial) for trial in self.trials]
        if min(counts) < max(counts):
            spread = f"{min(counts):,} to {max(counts):,} of its pods wait"
            return f"that depends on order and ties: in {len(counts)} trials, {spread}"
        if len(counts) > 1:
            return f"that is so in each of {len(counts)} trials of order and ties, but not proved"
        return "that may depend on the order of arrival, or on a tie"

    def at_worst(self, workload: Workload) -> str:
        """What befalls it in other trials, if anything does."""
        for count, fate in (self.refused, "a kubelet refuses a pod"), (self.pending, "a pod waits"):
            if times := sum(bool(count(workload, trial)) for trial in self.trials):
                return f"{fate} in {times} of {len(self.trials)} trials of order and ties"
        return ""

    @cached_property
    def _bounds(self) -> Bounds:
        return Bounds(self.cluster)

    def _trial(self, number: int) -> Simulation:
        """The first is in the cluster's order. Then workloads are shuffled, or single pods are."""
        dice = Random(number) if number else None
        simulation = Simulation(self.cluster, dice)
        workloads = simulation.start()
        for finishing in False, True:
            wave = [workload for workload in workloads if workload.finishes == finishing]
            if number == 1:
                wave.reverse()
            elif dice:
                dice.shuffle(wave)
            replicas = [replica for workload in wave for replica in self.cluster.replicas[workload]]
            if dice and number % 3 == 2:
                dice.shuffle(replicas)
            simulation.arrive(replicas)
        if self.lost:
            simulation.lose(self.lost)
        return simulation

    def _direct(self, given: Sequence[Workload]) -> Simulation:
        simulation = Simulation(self.cluster)
        for workload in sorted(given, key=lambda workload: not workload.running):
            for replica in (
                () if workload in self.cluster.unknown else self.cluster.replicas[workload]
            ):
                (simulation.keep if workload.running else simulation.send)(replica, 0)
        return simulation

    def _all_pending(self, trial: Simulation) -> tuple[int, ...]:
        return tuple(self.pending(workload, trial) for workload in self.cluster.workloads)


def _could_vary(cluster: Cluster) -> bool:
    """False for a lone workload whose pods only fill the nodes, in whatever order."""
    making = [workload for workload in cluster.workloads if cluster.wanted[workload]]
    if len(making) != 1 or cluster.wanted[making[0]] == 1:
        return len(making) > 1
    info = making[0].info
    varying = info.terms or info.spread or info.claims or cluster.after
    return bool(varying or could_be_aligned(info.pod))


def is_direct(fleet: Fleet, given: Sequence[Workload]) -> bool:
    """Whether this is a question about one kubelet: bare Pods, and one node with its topology."""
    return (
        len(fleet) == 1
        and bool(fleet.nodes[0].numa_nodes)
        and all(
            w.kind == "Pod" and (w.running or not (w.info.terms or w.info.spread)) for w in given
        )
    )
