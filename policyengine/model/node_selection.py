"""What a pod demands of a node, as the default scheduler sees it."""

from collections.abc import Mapping
from typing import NamedTuple

from policyengine.base.json_paths import Json, Path, ShapeError, mapping_at, mappings_at
from policyengine.base.quantity import ZERO, Quantity
from policyengine.model.node import Node, Taint
from policyengine.model.pod import Pod
from policyengine.model.selectors import Requirement, Selector

_REQUIRED = ("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
_ONE = Quantity.of(1)


class Toleration(NamedTuple):
    key: str
    operator: str = "Exists"
    value: str = ""
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        return (
            self.effect in ("", taint.effect)
            and self.key in ("", taint.key)
            and (self.operator == "Exists" or self.value == taint.value)
        )


EVERY_TAINT = (Toleration(""),)
"""Tolerations that leave a choice of nodes to their labels."""


def _condition(name: str, effect: str = "NoSchedule") -> Toleration:
    return Toleration(f"node.kubernetes.io/{name}", effect=effect)


_ADDED_TO_EVERY_POD = (_condition("not-ready", "NoExecute"), _condition("unreachable", "NoExecute"))
_ADDED_TO_DAEMONS = tuple(
    map(_condition, ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"))
)


class Term(NamedTuple):
    """One alternative of a required node affinity."""

    labels: Selector
    fields: Selector


class Constraints(NamedTuple):
    node_name: str = ""
    selector: Selector = ()
    affinity: tuple[Term, ...] | None = None
    tolerations: tuple[Toleration, ...] = ()

    def kept_off_by(self, taint: Taint) -> bool:
        # `nodeName` bypasses the scheduler, and the kubelet minds NoExecute alone.
        effects = ("NoExecute",) if self.node_name else ("NoExecute", "NoSchedule")
        return taint.effect in effects and not any(t.tolerates(taint) for t in self.tolerations)


def daemon_tolerations(spec: Json) -> tuple[Toleration, ...]:
    """Those that the DaemonSet controller adds to a pod with this spec."""
    network = (_condition("network-unavailable"),) if spec.get("hostNetwork") else ()
    return _ADDED_TO_EVERY_POD + _ADDED_TO_DAEMONS + network


def constraints_of(pod: Pod, daemon: bool = False) -> Constraints:
    """Raises ShapeError for a malformed affinity."""
    selector = [Requirement(key, "In", (_text(value),)) for key, value in pod.node_selector.items()]
    tolerations = [
        Toleration(*(_text(item.get(field)) for field in Toleration._fields))
        for item in pod.tolerations
    ]
    tolerations += daemon_tolerations(pod.spec) if daemon else _ADDED_TO_EVERY_POD
    affinity = _affinity(pod.spec, (*pod.path, "spec"))
    return Constraints(
        _text(pod.spec.get("nodeName")), tuple(selector), affinity, tuple(tolerations)
    )


def _affinity(holder: Json, path: Path) -> tuple[Term, ...] | None:
    for key in _REQUIRED:
        if holder.get(key) is None:
            return None
        holder, path = mapping_at(holder, key, path), (*path, key)
    return terms_at(holder, path)


def terms_at(selector: Json, path: Path) -> tuple[Term, ...]:
    """Read a NodeSelector."""
    terms = enumerate(mappings_at(selector, "nodeSelectorTerms", path))
    return tuple(term_at(term, (*path, "nodeSelectorTerms", index)) for index, term in terms)


def term_at(term: Json, path: Path) -> Term:
    return Term(*(requirements_at(term, key, path) for key in ("matchExpressions", "matchFields")))


def selector_at(holder: Json, key: str, path: Path) -> Selector | None:
    """Read a LabelSelector. None if it is left out, and then it selects nothing."""
    if holder.get(key) is None:
        return None
    selector, path = mapping_at(holder, key, path), (*path, key)
    labels = mapping_at(selector, "matchLabels", path)
    equal = tuple(Requirement(name, "In", (_text(value),)) for name, value in labels.items())
    return equal + requirements_at(selector, "matchExpressions", path)


def requirements_at(term: Json, key: str, path: Path) -> Selector:
    requirements = []
    for index, item in enumerate(mappings_at(term, key, path)):
        label, operator = _text(item.get("key")), _text(item.get("operator"))
        values = texts_at(item, "values", (*path, key, index))
        requirements.append(Requirement(label, operator, values))
    return tuple(requirements)


def texts_at(holder: Json, key: str, path: Path) -> tuple[str, ...]:
    """Read a list of strings. A null item is empty, as it is to the server."""
    values = holder.get(key) or []
    if not isinstance(values, list):
        raise ShapeError((*path, key), "a list")
    return tuple(map(_text, values))


def _text(value: object) -> str:
    return "" if value is None else str(value)


class Shortage(NamedTuple):
    resource: str
    wanted: Quantity
    free: Quantity


def shortages(
    requests: Mapping[str, Quantity], node: Node, used: Mapping[str, Quantity] | None = None
) -> list[Shortage]:
    """What keeps one more pod off the node, beside the `used` amounts, `pods` among them."""
    found = []
    for resource, wanted in {"pods": _ONE, **requests}.items():
        if not wanted or not node.states(resource):
            continue
        free = node.allocatable.get(resource, ZERO)
        if used and resource in used:
            free -= used[resource]
        if wanted > free:
            found.append(Shortage(resource, wanted, max(free, ZERO)))
    return found
