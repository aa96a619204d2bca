"""Decides which parts describe which node."""

import os
import re
from collections.abc import Iterable, Iterator

from policyengine.base.errors import Error, location
from policyengine.model.selectors import Requirement, selects
from policyengine.nodes.part import (
    COMMANDS,
    PROFILES,
    SETTINGS,
    Part,
    Parts,
    Role,
    settings_unknown,
)

_NAMING = (Role.profile, Role.node, Role.use, Role.topology, Role.sriov_state)
_WORKER = Requirement("node-role.kubernetes.io/worker", "In", ("",))
_EXPORT_WORDS = (
    r"[._-]?(lscpu(-[pe]\b)?|numactl(-H\b)?|configz|kubelet|config"
    r"|nvidia-smi|\btopo(-m)?\b|\bflags\b)"
)
_RENAME = "put the node's name in the file's name, or keep each node's files in a directory"


class NodeAssignment:
    """Assigns each part to the nodes that it describes, by name, selector or directory."""

    def __init__(self, parts: Iterable[Part], name: str | None = None) -> None:
        """`name` is for a node that no part names."""
        self.nodes: dict[str, Parts] = {}
        self.errors: list[Error] = []
        self._labels: dict[str, dict[str, str]] = {}
        ordered = sorted(parts, key=_order)
        loose = [part for part in ordered if part.role not in _NAMING]
        for part in ordered:
            if part.role in _NAMING:
                self._add(part.name or "", part)
        for part in loose:
            if part.role is Role.pool_profile:
                for node in self._selected(part) or [part.name or ""]:
                    self._add(node, part)
        policies = [part for part in loose if part.role is Role.sriov_policy]
        loose = [part for part in loose if part.role not in (Role.pool_profile, Role.sriov_policy)]
        if not self.nodes:
            defining = self._create_nodes([part for part in loose if not part.discovered], name)
            used = set(map(id, defining))
            loose = [part for part in loose if id(part) not in used]
        unassigned = [part for part in loose if not self._assign(part)]
        self._assign_by_directory([part for part in unassigned if not part.discovered])
        if len(leftover := [part for part in unassigned if part.discovered]) == 1:
            self._assign_by_directory(leftover)
        self._assign_policies(policies, name)

    def labels(self, node: str) -> dict[str, str]:
        """Its own, and those that it must have to be selected by its parts."""
        return self._labels.get(node, {})

    def _add(self, node: str, part: Part) -> None:
        parts = self.nodes.setdefault(node, {})
        if part.role is Role.flags and Role.node in parts:
            # These count only when the node registers, and the Node says what has become of them.
            part = part._replace(labels={}, spec=part.spec | {"taints": []})
        existing = parts.get(part.role, part)
        # OpenShift applies only the last KubeletConfig of a pool, and an object that is about to
        # be applied replaces the one that was given.
        replaces = part.role is Role.openshift_config or part.discovered > existing.discovered
        if not replaces and (existing.spec, existing.labels) != (part.spec, part.labels):
            self.errors.append(_described_twice(node, part, existing))
            return
        parts[part.role] = part
        self._labels[node] = {**_implied_labels(part), **self.labels(node), **part.labels}

    def _assign_policies(self, policies: list[Part], name: str | None) -> None:
        """A node has any number of SR-IOV policies, which are joined into one part."""
        given = [part for part in policies if not part.discovered]
        if given and not self.nodes:
            self.nodes[name or "node"] = {}
        bare = [node for node in self.nodes if not self.labels(node)]
        for part in sorted(policies, key=lambda each: each.discovered):
            selected = self._selected(part) if part.selector else list(self.nodes)
            for node in selected or ([] if part.discovered else bare):
                joined = self.nodes[node].setdefault(
                    part.role, part._replace(spec={"policies": []})
                )
                joined.spec["policies"] += part.spec["policies"]
                if not selected:
                    self._labels[node] = _implied_labels(part) | self.labels(node)

    def _selected(self, part: Part) -> list[str]:
        if not part.selector:
            return []
        return [
            node
            for node, parts in self.nodes.items()
            if selects(part.selector, self.labels(node))
            and (part.role is not Role.pool_profile or Role.node in parts)
        ]

    def _owner(self, part: Part) -> str | None:
        if part.selector is not None:
            return None
        folder, file = os.path.split(part.manifest.file or "")
        names = [
            part.name,
            *sorted(_phrases(file), key=len, reverse=True),
            os.path.basename(folder),
        ]
        return next((name for name in names if name in self.nodes), None)

    def _assign(self, part: Part) -> bool:
        owner = self._owner(part)
        nodes = [owner] if owner else self._selected(part)
        for node in nodes:
            self._add(node, part)
        return bool(nodes)

    def _assign_by_directory(self, unassigned: list[Part]) -> None:
        """Gives parts that name no node to the nodes that lack such a part.

        Deeper files go first. Those of one depth are matched together, so order does not matter.
        """
        for depth in sorted({_depth(part) for part in unassigned}, reverse=True):
            peers = [
                (part, self._nodes_lacking(part)) for part in unassigned if _depth(part) == depth
            ]
            for part, nodes in peers:
                for node in nodes:
                    self._add(node, part)
                if not nodes and not part.discovered:
                    self.errors.append(_unassigned_error(part))

    def _nodes_lacking(self, part: Part) -> list[str]:
        """The nodes that lack such a part: those under its directory, or else all of them."""
        nodes = [node for node, parts in self.nodes.items() if _lacks(parts, part.role)]
        if part.discovered:
            nodes = [n for n in nodes if all(own.discovered for own in self.nodes[n].values())]
        if part.selector is not None:
            return [node for node in nodes if not self.labels(node)]
        if not nodes and len(self.nodes) == 1 and not part.discovered:
            return list(self.nodes)
        here = os.path.join(_folder(part), "")
        below = [
            node
            for node in nodes
            if any((_folder(own) + os.sep).startswith(here) for own in self.nodes[node].values())
        ]
        return below or nodes

    def _create_nodes(self, loose: list[Part], name: str | None) -> list[Part]:
        """Makes nodes of the parts that say most about a machine, and returns those parts."""
        defining = (
            [part for part in loose if part.role in (*COMMANDS, Role.gpus)]
            or [part for part in loose if part.selector is not None]
            or loose
        )
        alone = len({part.role for part in defining}) == len(defining)
        names = [part.name or _label(part, alone) for part in defining]
        for part, own in zip(defining, names, strict=True):
            self._add((name or max(names) or "node") if alone else own, part)
        return defining


def _implied_labels(part: Part) -> dict[str, str]:
    return {key: values[0] for key, how, values in part.selector or () if how == "In" and values}


def _order(part: Part) -> tuple[Role, bool, bool, str, str]:
    """A custom MachineConfigPool overrides `worker`, which its nodes belong to as well."""
    special = part.selector != (_WORKER,)
    return part.role, special, part.discovered, part.name or "", part.manifest.file or ""


def _lacks(parts: Parts, role: Role) -> bool:
    profiles = [parts[each].spec for each in PROFILES if each in parts]
    if role is Role.gpus:
        return role not in parts
    if role in COMMANDS:
        return role not in parts and not any("numaNodes" in s or "hardware" in s for s in profiles)
    stated = any("kubelet" in spec and not settings_unknown(spec) for spec in profiles)
    return not stated and parts.keys().isdisjoint((role,) if role is Role.flags else SETTINGS)


def _phrases(file: str) -> Iterator[str]:
    """Each run of whole words: `a-b.json` holds `a`, `a-b`, `b` and so on."""
    words = list(re.finditer(r"[^._-]+", file))
    for index, first in enumerate(words):
        yield from (file[first.start() : last.end()] for last in words[index:])


def _folder(part: Part) -> str:
    return os.path.dirname(os.path.abspath(part.manifest.file or ""))


def _depth(part: Part) -> int:
    return _folder(part).count(os.sep)


def _label(part: Part, alone: bool) -> str:
    """The file's name without the export's, such as `edge` of `edge.lscpu.txt`."""
    stem = os.path.splitext(os.path.basename(part.manifest.file or ""))[0]
    label = re.sub(_EXPORT_WORDS, "", stem).strip("._-") if stem != "<stdin>" else ""
    return label or ("" if alone else os.path.basename(_folder(part)))


def _described_twice(node: str, part: Part, existing: Part) -> Error:
    other = location(existing.manifest.file, existing.manifest.line)
    message = f"node `{node}` is described twice, and differently" + (other and f": see {other}")
    unnamed = part.selector is None and part.role not in _NAMING
    return part.manifest.error((), message, _RENAME if unnamed else None)


def _unassigned_error(part: Part) -> Error:
    if part.selector is None:
        return part.manifest.error((), "it is not clear which node this describes", _RENAME)
    hint = "give a node the labels that it selects, supply its MachineConfigPool, or leave it out"
    return part.manifest.error((), f"`{part.name}` selects none of the nodes", hint)
