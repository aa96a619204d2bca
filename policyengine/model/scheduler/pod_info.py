"""What the scheduler reads of a pod. Replicas share one, so it is read once for them all."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from copy import copy
from typing import TYPE_CHECKING, NamedTuple

from policyengine.base.json_paths import Json, Path, ShapeError, mapping_at, mappings_at
from policyengine.base.quantity import Quantity
from policyengine.model.node_fit import host_ports
from policyengine.model.node_selection import Term, constraints_of, selector_at, term_at, texts_at
from policyengine.model.pod import Pod, Resources
from policyengine.model.selectors import Requirement, Selector, selects

if TYPE_CHECKING:
    from policyengine.model.dra.claims import Claims

Labels = Mapping[str, str]

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_NON_ZERO = {"cpu": Quantity.of_milli(100), "memory": Quantity.of(200 << 20)}
"""What scoring counts for a container that requests none."""


class PodSelector(NamedTuple):
    labels: Selector
    namespaces: tuple[str, ...]
    namespace_labels: Selector | None = None
    """Selects namespaces besides those that are named."""


class AffinityTerm(NamedTuple):
    pods: PodSelector | None
    """None selects no pod."""
    key: str
    anti: bool
    weight: int | None
    """None if the term is required."""


class SpreadConstraint(NamedTuple):
    selector: Selector | None
    key: str
    max_skew: int
    hard: bool = False
    min_domains: int = 1
    honors_affinity: bool = True
    honors_taints: bool = False


class Volumes(NamedTuple):
    """What a pod's volumes demand."""

    nodes: tuple[tuple[tuple[Term, ...] | None, str], ...] = ()
    """The nodes that can reach each, None for no node, and what is wrong with the others."""
    single_pod: frozenset[str] = frozenset()
    """Its claims that are ReadWriteOncePod."""
    disks: frozenset[tuple[str, bool]] = frozenset()
    """Disks that a node mounts for one pod only, unless all users can share: (id, can share)."""
    attached: frozenset[tuple[str, str]] = frozenset()
    """(CSI driver, volume)."""


class PodInfo:
    """Raises ShapeError. `added` holds the labels that a controller gives its pods."""

    def __init__(self, pod: Pod, namespace: str, added: Labels, daemon: bool = False) -> None:
        self.pod = pod
        self.namespace = namespace
        self.labels = {key: str(value) for key, value in pod.labels.items()} | dict(added)
        self.daemon = daemon
        self.constraints = constraints_of(pod, daemon)._replace(node_name="")
        self.requests = {"pods": 1} | {
            name: amount for name, amount in units(pod.scheduled_requests()).items() if amount > 0
        }
        self.non_zero = _non_zero(pod)
        self.ports = host_ports(pod)
        self.priority = pod.priority or 0
        self.preempts = pod.spec.get("preemptionPolicy") != "Never"
        path = (*pod.path, "spec")
        affinity = mapping_at(pod.spec, "affinity", path)
        self.preferred_nodes = tuple(_preferred_nodes(affinity, (*path, "affinity")))
        self.terms = tuple(self._terms(affinity, (*path, "affinity")))
        self.spread = tuple(self._spread(path))
        self.siblings: Selector = ()
        """The pods that it is spread among by default: its controller's and its Services'."""
        self.volumes = Volumes()
        self.claims: Claims | None = None

    def counts_itself(self, constraint: SpreadConstraint) -> bool:
        return constraint.selector is not None and selects(constraint.selector, self.labels)

    def _terms(self, affinity: Json, path: Path) -> Iterator[AffinityTerm]:
        for side, anti in ("podAffinity", False), ("podAntiAffinity", True):
            terms, at = mapping_at(affinity, side, path), (*path, side)
            for index, term in enumerate(mappings_at(terms, _REQUIRED, at)):
                yield self._term(term, (*at, _REQUIRED, index), anti, None)
            for index, item in enumerate(mappings_at(terms, _PREFERRED, at)):
                where = (*at, _PREFERRED, index)
                term, weight = mapping_at(item, "podAffinityTerm", where), _weight(item, where)
                yield self._term(term, (*where, "podAffinityTerm"), anti, weight)

    def _term(self, term: Json, path: Path, anti: bool, weight: int | None) -> AffinityTerm:
        labels, pods = self._selector(term, path), None
        if labels is not None:
            named = texts_at(term, "namespaces", path)
            selected = selector_at(term, "namespaceSelector", path)
            own = not named and selected is None
            pods = PodSelector(labels, (self.namespace,) if own else named, selected)
        return AffinityTerm(pods, str(term.get("topologyKey")), anti, weight)

    def _spread(self, path: Path) -> Iterator[SpreadConstraint]:
        key = "topologySpreadConstraints"
        for index, item in enumerate(mappings_at(self.pod.spec, key, path)):
            at = (*path, key, index)
            yield SpreadConstraint(
                self._selector(item, at),
                str(item.get("topologyKey")),
                _number(item, "maxSkew", at, 1),
                item.get("whenUnsatisfiable") == "DoNotSchedule",
                _number(item, "minDomains", at, 1),
                item.get("nodeAffinityPolicy") != "Ignore",
                item.get("nodeTaintsPolicy") == "Honor",
            )

    def _selector(self, holder: Json, path: Path) -> Selector | None:
        selector = selector_at(holder, "labelSelector", path)
        if selector is None:
            return None
        return selector + tuple(
            Requirement(key, operator, (self.labels[key],))
            for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
            for key in texts_at(holder, field, path)
            if key in self.labels
        )


class Replica(NamedTuple):
    """One pod."""

    name: str
    info: PodInfo
    only: str = ""
    """The node that a DaemonSet made it for."""
    started: str = "~"
    """Its `startTime`. One that has none sorts last."""


def units(amounts: Mapping[str, Quantity]) -> dict[str, int]:
    """As the scheduler counts: thousandths of a CPU, and whole units of the rest."""
    return {name: size.milli if name == "cpu" else size.value for name, size in amounts.items()}


def quantity(resource: str, amount: int) -> Quantity:
    if resource == "cpu":
        return Quantity.of_milli(amount)
    return Quantity.of(
        amount, "binary" if "/" not in resource and resource != "pods" else "decimal"
    )


def _non_zero(pod: Pod) -> tuple[int, int]:
    if any(_NON_ZERO.keys() - each.resources.requests.keys() for each in pod.all_containers):
        pod = copy(pod)
        pod.containers = list(map(copy, pod.containers))
        pod.init_containers = list(map(copy, pod.init_containers))
        for container in pod.all_containers:
            container.resources = Resources(_NON_ZERO | container.resources.requests, {})
    amounts = units(pod.scheduled_requests())
    return amounts.get("cpu", 0), amounts.get("memory", 0)


def _preferred_nodes(affinity: Json, path: Path) -> Iterator[tuple[int, Term]]:
    holder, path = mapping_at(affinity, "nodeAffinity", path), (*path, "nodeAffinity")
    for index, item in enumerate(mappings_at(holder, _PREFERRED, path)):
        at = (*path, _PREFERRED, index)
        yield _weight(item, at), term_at(mapping_at(item, "preference", at), (*at, "preference"))


def _weight(item: Json, path: Path) -> int:
    return _number(item, "weight", path, 0)


def _number(holder: Json, key: str, path: Path, default: int) -> int:
    value = holder.get(key)
    if value is None:
        return default
    if type(value) not in (int, float) or not 0 <= value < 1 << 31 or value % 1:
        raise ShapeError((*path, key), "a whole number from 0 to 2147483647")
    return int(value)
