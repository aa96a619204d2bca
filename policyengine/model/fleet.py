"""Many nodes, grouped so that identical ones are evaluated once.

A set of nodes is an integer with one bit for each, so the cost of finding where a pod may run
follows the number of pools and not the number of nodes.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import islice
from operator import and_, or_

from policyengine.base.english import listed, plural
from policyengine.base.memo import Memo
from policyengine.base.quantity import ZERO, Quantity
from policyengine.model.node import Node, Taint
from policyengine.model.node_selection import Constraints, Term
from policyengine.model.selectors import Requirement, Selector

LIKE = "policyengine/like"
"""The label of a node that is only supposed, with the name of the node that it is a copy of."""
_NAME = "metadata.name"
_SET_BY_EVERY_KUBELET = ("kubernetes.io/arch", "beta.kubernetes.io/arch")
_NAMES_SHOWN = 3
_LINES_SHOWN = 5
_DIGITS = bytes.maketrans(b"\0\1", b"01")
_UNEVEN = ("memory", "ephemeral-storage")
"""Machines of one type report amounts of these that differ by some KiB."""


def positions(nodes: int) -> Iterator[int]:
    """The members of a set of nodes, ascending."""
    digits = bin(nodes)[:1:-1]
    position = digits.find("1")
    while position >= 0:
        yield position
        position = digits.find("1", position + 1)


def first(nodes: int) -> int:
    return (nodes & -nodes).bit_length() - 1


def set_of(members: Iterable[bool]) -> int:
    """The set of nodes from a yes or no for each."""
    return int(bytes(members)[::-1].translate(_DIGITS) or b"0", 2)


class Pool:
    """Nodes that differ only in name, labels, and up to a hundredth of their memory and disk."""

    def __init__(self, fleet: Fleet, members: int, smallest: int) -> None:
        self._fleet = fleet
        self.members = members
        self.size = members.bit_count()
        self.node = fleet.nodes[smallest]
        """The one with the least memory, which stands for all."""
        self.shape = fleet.shapes[smallest]
        """Equal for the pools of a fleet whose `node` has the same hardware, settings and use."""

    def singly(self) -> Iterator[Pool]:
        """A pool for each of its nodes."""
        return (Pool(self._fleet, 1 << at, at) for at in positions(self.members))

    @cached_property
    def nodes(self) -> list[Node]:
        return [self._fleet.nodes[at] for at in positions(self.members)]

    @cached_property
    def name(self) -> str:
        """Such as `edge`, `edge-1, edge-2` or `edge-1 and 40 like it`."""
        if self.size > _NAMES_SHOWN:
            return f"{self._fleet.nodes[first(self.members)].name} and {self.size - 1} like it"
        return ", ".join(node.name for node in self.nodes)


def names_of(pools: Sequence[Pool], last: str = "and") -> str:
    if len(pools) == 1:
        return pools[0].name
    return listed((node.name for pool in pools for node in pool.nodes), last)


def summary(remarks: Iterable[tuple[Pool, str]]) -> list[str]:
    """A few lines for any fleet."""
    alike: dict[str, list[Pool]] = {}
    for pool, remark in remarks:
        alike.setdefault(remark, []).append(pool)
    groups = list(alike.items())
    lines = [f"{names_of(pools)}: {remark}" for remark, pools in groups[:_LINES_SHOWN]]
    if rest := {pool for _, pools in groups[_LINES_SHOWN:] for pool in pools}:
        lines.append(f"and so on, for {plural(sum(pool.size for pool in rest), 'node')}")
    return lines


class Fleet(Memo):
    """All the nodes that were described, in pools."""

    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        super().__init__()
        self.nodes = sorted(nodes, key=lambda node: node.name)
        self.all = (1 << len(self.nodes)) - 1
        self.position = {node.name: at for at, node in enumerate(self.nodes)}
        self.shapes = list(_shapes(self.nodes))
        """A number for each node, equal where all but name, labels and taints are."""
        by_shape = dict(zip(self.shapes, self.nodes, strict=True))
        types = dict(zip(by_shape, _shapes(evened(list(by_shape.values()))), strict=True))
        self.types = [types[shape] for shape in self.shapes]
        """Like `shapes`, but equal too where memory and disk differ by a hundredth or less."""
        groups: dict[tuple[int, frozenset[Taint]], list[int]] = {}
        for at, node in enumerate(self.nodes):
            groups.setdefault((self.types[at], frozenset(node.taints)), []).append(at)
        self._by_size: dict[Pool, list[int]] = {}
        self.tainted: dict[Taint, int] = {}
        for group in groups.values():
            group.sort(key=lambda at: self.nodes[at].allocatable.get("memory", ZERO).nano)
            pool = Pool(self, sum(1 << at for at in group), group[0])
            self._by_size[pool] = group
            for taint in pool.node.taints:
                self.tainted[taint] = self.tainted.get(taint, 0) | pool.members
        self.pools = tuple(self._by_size)

    def __len__(self) -> int:
        return len(self.nodes)

    def names(self, nodes: int) -> str:
        """Of the first few of a set of nodes, and how many more there are."""
        count = nodes.bit_count()
        shown = [self.nodes[at].name for at in islice(positions(nodes), _NAMES_SHOWN + 1)]
        if count > len(shown):
            shown[-1] = f"{count - _NAMES_SHOWN:,} more"
        return listed(shown)

    def eligible(
        self, constraints: Constraints, requests: Mapping[str, Quantity] | None = None
    ) -> tuple[Pool, ...]:
        """The part of each pool on which a pod may run, whatever its size.

        A pool is split where only some of its nodes are large enough for the `requests`.
        """
        parts = [self.allowed(constraints)]
        for resource in _UNEVEN:
            wanted = (requests or {}).get(resource, ZERO)
            if any(low < wanted <= high for low, high in self.derived(Fleet._ranges, resource)):
                large = set_of(n.allocatable.get(resource, ZERO) >= wanted for n in self.nodes)
                parts = [part & side for part in parts for side in (large, ~large)]
        return self.derived(Fleet._pools_of, *parts)

    def allowed(self, constraints: Constraints) -> int:
        """The set of the eligible nodes."""
        return self.derived(Fleet._allowed, constraints)

    def exclusions(self, constraints: Constraints) -> list[str]:
        """Why nodes are not eligible. Each is counted under its first reason."""
        left, reasons = self.all, []
        for allowed, reason in self.filters(constraints):
            if lost := left & ~allowed:
                name = self.nodes[lost.bit_length() - 1].name
                count = lost.bit_count()
                reasons.append(f"{name if count == 1 else f'{count} nodes'}: {reason}")
                left &= allowed
        return reasons

    def filters(self, constraints: Constraints) -> Iterator[tuple[int, str]]:
        """The nodes that pass each test, and what is wrong with the others."""
        if name := constraints.node_name:
            yield self.derived(Fleet._index, _NAME, True).get(name, 0), f"nodeName is {name}"
        for wanted in constraints.selector:
            yield self._matching(wanted), f"no label {wanted.key}={wanted.values[0]}"
        if constraints.affinity is not None:
            terms = map(self.meeting, constraints.affinity)
            yield reduce(or_, terms, 0), "required node affinity not met"
        for taint, nodes in self.tainted.items():
            if constraints.kept_off_by(taint):
                yield ~nodes, f"taint {taint} not tolerated"

    def domains(self, key: str | None) -> dict[str | None, int]:
        """The nodes by their value of a label, with those that lack it under None.

        With no key, each node is a domain of its own.
        """
        return self.derived(Fleet._index, key or _NAME, key is None)

    def values(self, key: str | None) -> list[str | None]:
        """Each node's domain."""
        return self.derived(Fleet._values, key or _NAME, key is None)

    def labelled(self, key: str | None) -> int:
        return self.all & ~self.domains(key).get(None, 0)

    def _allowed(self, constraints: Constraints) -> int:
        return reduce(and_, (nodes for nodes, _ in self.filters(constraints)), self.all)

    def _pools_of(self, *parts: int) -> tuple[Pool, ...]:
        return tuple(
            pool if members == pool.members else self.derived(Fleet._subpool, pool, members)
            for pool in self.pools
            for part in parts
            if (members := pool.members & part)
        )

    def _subpool(self, pool: Pool, members: int) -> Pool:
        by_size = self._by_size[pool] if members.bit_count() > 1 else [first(members)]
        return Pool(self, members, next(at for at in by_size if members >> at & 1))

    def _ranges(self, resource: str) -> list[tuple[Quantity, Quantity]]:
        """The least and the most in each pool whose nodes differ."""
        sizes = ({n.allocatable.get(resource, ZERO) for n in pool.nodes} for pool in self.pools)
        return list({(min(each), max(each)) for each in sizes if len(each) > 1})

    def meeting(self, term: Term) -> int:
        if not (term.labels or term.fields):
            return 0
        return self._selected(term.labels, False) & self._selected(term.fields, True)

    def _selected(self, selector: Selector, field: bool) -> int:
        return reduce(and_, (self._matching(wanted, field) for wanted in selector), self.all)

    def _matching(self, wanted: Requirement, field: bool = False) -> int:
        index = self.derived(Fleet._index, wanted.key, field)
        absent = index.get(None, 0)
        if wanted.operator in ("Gt", "Lt"):
            holding = (v for v in index if v is not None and wanted.holds({wanted.key: v}))
            return reduce(or_, (index[value] for value in holding), 0)
        named = reduce(or_, (index.get(value, 0) for value in wanted.values), 0)
        by_operator = {"In": named, "NotIn": ~named, "Exists": ~absent, "DoesNotExist": absent}
        # A profile that leaves such a label out has it all the same, with a value we cannot know.
        unstated = absent if wanted.key in _SET_BY_EVERY_KUBELET else 0
        return by_operator.get(wanted.operator, 0) | unstated

    def _values(self, key: str, field: bool) -> list[str | None]:
        return [({_NAME: node.name} if field else node.labels).get(key) for node in self.nodes]

    def _index(self, key: str, field: bool) -> dict[str | None, int]:
        index: dict[str | None, int] = {}
        for at, value in enumerate(self._values(key, field)):
            index[value] = index.get(value, 0) | 1 << at
        return index


def evened(nodes: Sequence[Node]) -> list[Node]:
    """The nodes with amounts of memory and disk that are within a hundredth made equal."""
    sizes = {
        amounts[name].value
        for node in nodes
        for amounts in (node.capacity, node.allocatable)
        for name in _UNEVEN
        if name in amounts
    }
    sizes.update(numa.memory for node in nodes for numa in node.numa_nodes)
    least, lowered = -1, {}
    for size in sorted(sizes):
        least = lowered[size] = size if size * 100 > least * 101 else least

    def even(amounts: Mapping[str, Quantity]) -> dict[str, Quantity]:
        uneven = (name for name in _UNEVEN if name in amounts)
        return {**amounts, **{name: Quantity.of(lowered[amounts[name].value]) for name in uneven}}

    return [
        node  # The Memory Manager counts every byte.
        if node.kubelet.memory_policy == "Static"
        else node._replace(
            capacity=even(node.capacity),
            allocatable=even(node.allocatable),
            numa_nodes=tuple(n._replace(memory=lowered[n.memory]) for n in node.numa_nodes),
        )
        for node in nodes
    ]


def _shapes(nodes: Sequence[Node]) -> Iterator[int]:
    # Nodes read from equal descriptions share their parts, so each part is spelt out once.
    spelt: dict[int, str] = {}
    numbers: dict[tuple[str, ...], int] = {}
    for _name, _labels, _taints, *parts, _running_pods in nodes:
        for part in parts:
            if id(part) not in spelt:
                spelt[id(part)] = repr(part)
        yield numbers.setdefault(tuple(spelt[id(part)] for part in parts), len(numbers))
