"""What the files around an input make of it: a patch, a base to be completed, or an assertion."""

import os
import re
import time
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from policyengine.base.json_paths import Json, Path, dig
from policyengine.manifests.inputs.walk import ancestors, is_repository, repository_of, walk
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.unknowns import Unknown
from policyengine.model.workloads import template_path

if TYPE_CHECKING:
    from policyengine.manifests.inputs.kustomization import Kustomization

KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_TESTS = ("chainsaw-test.yaml", "chainsaw-test.yml")
_SELECTING = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")
_MATCH_LABELS = ("spec", "selector", "matchLabels")
_POD_LABELS = ("spec", "template", "metadata", "labels")
_NAMED_PATCH = r"(?i:(?<![a-z])patch(?:es)?(?![a-z]))|[a-z]Patch"


class _Gap(NamedTuple):
    """A field that a workload lacks."""

    field: str
    path: Path | None
    """None for an image, if it has no containers at all."""
    container: str | None = None


def kustomization_in(directory: str) -> str | None:
    for name in KUSTOMIZATION_NAMES:
        if os.path.isfile(path := os.path.join(directory, name)):
            return path
    return None


class Overlays:
    """The kustomizations around some inputs, each read when it is first needed."""

    def __init__(self, top: str) -> None:
        self._top = top
        self._read: dict[str, Kustomization | None] = {}
        self._patches: dict[str, dict[str, str]] = {}
        self._owners: dict[str, list[Kustomization]] = {}
        self._tests: dict[str, list[str]] = {}
        self._chains: dict[str, list[str]] = {}
        self._patterns_of = cache(_test_patterns)
        self._run = time.monotonic_ns()

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._top, self._run)

    def at(self, directory: str) -> "Kustomization | None":
        """The kustomization of an absolute directory."""
        if directory not in self._read:
            self._read[directory] = None
            if path := kustomization_in(directory):
                from policyengine.manifests.inputs.kustomization import Kustomization

                self._read[directory] = Kustomization(path)
        return self._read[directory]

    def patches_in(self, directory: str) -> dict[str, str]:
        """File name -> the kustomization that lists it. kustomize loads only from below itself."""
        if directory not in self._patches:
            absolute = os.path.abspath(directory)
            self._patches[directory] = {
                os.path.basename(file): owner.name
                for owner in reversed(self._above(directory))
                for file in owner.patch_files
                if os.path.dirname(file) == absolute
            }
        return self._patches[directory]

    def is_assertion(self, file: str) -> bool:
        """Whether a KUTTL or Chainsaw test matches or patches objects with the file."""
        directory = _directory(file)
        if directory not in self._tests:
            near = self._chain(os.path.abspath(directory))[:2]
            self._tests[directory] = [each for at in near for each in self._patterns_of(at)]
        if not (self._tests[directory] or "-assert" in file or "-errors" in file):
            return False
        from policyengine.manifests.inputs.assertions import is_assertion

        return is_assertion(os.path.abspath(file), self._tests[directory])

    def lists(self, file: str) -> bool:
        """Whether a kustomization above the file takes it in as a resource."""
        owners = self._above(_directory(file))
        absolute = os.path.abspath(file) if owners else ""
        return bool(owners) and any(absolute in owner.resources for owner in owners)

    def overwrites(self, file: str, data: Json, path: Path) -> bool:
        """Whether every overlay that takes the file in replaces the object's value at `path`."""
        file = os.path.abspath(file)
        families = [family for _, family, resources in self._families if file in resources]
        bases = {member for family in families for member in family[1:]}
        tops = [family for family in families if family[0] not in bases]
        return bool(tops) and all(any(k.overwrites(data, path) for k in top) for top in tops)

    def unfinished(self, manifest: Manifest, unused: bool) -> str | list[Unknown]:
        """Why it is only part of an object; or else the fields that a kustomization supplies.

        With `unused`, a patch that nothing lists counts too.
        """
        gaps = _gaps(manifest)
        if not (gaps or self._above(_directory(manifest.file or ""))):
            return []
        return self._why_patch(manifest, gaps, unused) or self._supplied(manifest, gaps)

    def _why_patch(self, manifest: Manifest, gaps: list[_Gap], unused: bool) -> str | None:
        if unused and (reason := self._why_unused(manifest, gaps)):
            return reason
        file = os.path.abspath(manifest.file or "") if gaps else ""
        for owner, _, _ in self._families if gaps else ():
            if file in owner.patch_files:
                return patch_reason(owner.name)
        # Without containers there is no pod to judge.
        if any(gap.path is None for gap in gaps) and (found := self._completing(manifest, gaps)):
            return f"an incomplete workload that {found[0].name} completes"
        return None

    def _supplied(self, manifest: Manifest, gaps: list[_Gap]) -> list[Unknown]:
        """The fields that a workload lacks, if one kustomization supplies them all."""
        family = self._completing(manifest, gaps) if gaps else None
        if family is None:
            return []
        unknowns = []
        for gap in gaps:
            reason = f"kustomize supplies the {gap.field}"
            added = {k: v for each in reversed(family) for k, v in each.selector_labels.items()}
            if gap.field != "selector":
                unknowns.append(Unknown(gap.path or (), reason))
                continue
            for labels in _MATCH_LABELS, _POD_LABELS:
                patched = Unknown((*labels, "supplied"), reason, reach=labels)
                named = [Unknown((*labels, k), reason, likely=v) for k, v in added.items()]
                unknowns += named or [patched]
        return unknowns

    def _completing(self, manifest: Manifest, gaps: list[_Gap]) -> "list[Kustomization] | None":
        file = os.path.abspath(manifest.file or "")
        for _, family, resources in self._families:
            if file in resources and all(_fills(family, manifest, gap) for gap in gaps):
                return family
        return None

    def _why_unused(self, manifest: Manifest, gaps: list[_Gap]) -> str | None:
        directory, name = os.path.split(manifest.file or "")
        owners = self._above(directory)
        file = os.path.abspath(os.path.join(directory, name)) if owners else ""
        if not owners or any(file in owner.resources for owner in owners):
            return None
        for owner in owners:
            if file in owner.commented_out:
                return f"a patch that {owner.name} has commented out"
        below = os.path.relpath(file, os.path.dirname(owners[0].path))
        if template_path(manifest.api_version, manifest.kind) is None:
            likely = bool(re.search(_NAMED_PATCH, below))
        else:
            # Whoever forgets a selector still writes the labels that it was to select.
            bare = any(gap.field == "selector" for gap in gaps) and not dig(
                manifest.data, _POD_LABELS
            )
            likely = bool(gaps and re.search(_NAMED_PATCH, below)) or (bare and below == name)
        if not likely or any(file in resources for _, _, resources in self._families):
            return None
        return f"a patch that {owners[0].name} does not use"

    def _above(self, directory: str) -> "list[Kustomization]":
        """Nearest first."""
        if directory not in self._owners:
            chain = self._chain(os.path.abspath(directory))
            self._owners[directory] = list(filter(None, map(self.at, chain)))
        return self._owners[directory]

    def _chain(self, absolute: str) -> list[str]:
        """Its `ancestors`, of which it shares most with some directory that was seen before."""
        if absolute not in self._chains:
            *new, last = ancestors(absolute, lambda at: at in self._chains or is_repository(at))
            chain = self._chains.setdefault(last, [last])
            for each in reversed(new):
                chain = self._chains[each] = [each, *chain]
        return self._chains[absolute]

    @cached_property
    def everywhere(self) -> "list[Kustomization]":
        """An overlay usually lies beside its base, so the whole repository is searched."""
        chain = ancestors(self._top)
        below = {
            os.path.dirname(entry.path)
            for top in {chain[0], repository_of(self._top) or chain[0]}
            for entry in walk(top)
            if isinstance(entry, os.DirEntry) and entry.name in KUSTOMIZATION_NAMES
        }
        return list(filter(None, map(self.at, sorted({*below, *chain}))))

    @cached_property
    def _families(self) -> "list[tuple[Kustomization, list[Kustomization], set[str]]]":
        families = map(self._family, self.everywhere)
        return [(f[0], f, {file for member in f for file in member.resources}) for f in families]

    def _family(self, owner: "Kustomization") -> "list[Kustomization]":
        """A kustomization, with the bases and components that it takes in."""
        family = [owner]
        for member in family:
            family += [k for k in map(self.at, member.resources) if k and k not in family]
        return family


_directory = lru_cache(maxsize=1)(os.path.dirname)
"""Several questions are asked about each file in turn."""


def _test_patterns(directory: str) -> list[str]:
    """Those of a Chainsaw test in the directory."""
    patterns = []
    for path in filter(os.path.isfile, (os.path.join(directory, test) for test in _TESTS)):
        from policyengine.manifests.inputs.assertions import chainsaw_patterns

        patterns += chainsaw_patterns(path)
    return patterns


@lru_cache(maxsize=64)
def _restore(top: str, run: int) -> Overlays:
    """A worker searches once in a run, however many batches of pieces it is sent."""
    return Overlays(top)


def rendered_from(directory: str) -> set[str]:
    """The absolute paths of the files that building an overlay reads, kustomizations included.

    `directory` may also be the kustomization file. Remote bases are not followed.
    """
    top = os.path.abspath(directory)
    top = os.path.dirname(top) if os.path.basename(top) in KUSTOMIZATION_NAMES else top
    overlays, files, pending = Overlays(top), set(), [top]
    # Links can give one directory endless names.
    seen = set()
    for path in pending:
        if not os.path.isdir(path):
            files.add(path)
        elif (real := os.path.realpath(path)) not in seen and (found := overlays.at(path)):
            seen.add(real)
            pending += [found.path, *found.inputs]
    return files


def _family_of(directory: str) -> "Iterator[Kustomization]":
    """The kustomizations that building an overlay reads."""
    overlays = Overlays(directory)
    for folder, name in map(os.path.split, sorted(rendered_from(directory))):
        if name in KUSTOMIZATION_NAMES and (found := overlays.at(folder)):
            yield found


def require_local(directory: str, help: str | None = None) -> None:
    """Raises Error if building an overlay would fetch anything."""
    for each in _family_of(directory):
        if path := each.remote(rendered_from):
            raise each.error(path, "it fetches a remote base or file", help)


def secret_lines(directory: str) -> Iterator[str]:
    """What the `secretGenerator`s of an overlay and of its bases are made from."""
    for each in _family_of(directory):
        yield from each.secret_lines


def patch_reason(kustomization: str) -> str:
    return f"a patch that {kustomization} lists"


def _fills(family: "list[Kustomization]", manifest: Manifest, gap: _Gap) -> bool:
    if gap.field == "selector":
        keys = {key for member in family for key in member.selector_labels}
        if unmatched := _unmatched(manifest):
            return unmatched <= keys
        if keys:
            return True
    return any(member.supplies(manifest, gap.field, gap.container) for member in family)


def _unmatched(manifest: Manifest) -> set[str]:
    """The keys of the selector that the pod's labels do not match."""
    wanted, labels = dig(manifest.data, _MATCH_LABELS), dig(manifest.data, _POD_LABELS)
    if not isinstance(wanted, dict):
        return set()
    return {key for key, value in wanted.items() if dig(labels, (key,)) != value}


def _gaps(manifest: Manifest) -> list[_Gap]:
    path = template_path(manifest.api_version, manifest.kind)
    if path is None:
        return []
    data = manifest.data
    if dig(data, ("spec", "workloadRef")):
        return []
    gaps = []
    if manifest.kind in _SELECTING:
        selects = dig(data, _MATCH_LABELS) or dig(data, ("spec", "selector", "matchExpressions"))
        if not selects or _unmatched(manifest):
            gaps.append(_Gap("selector", _MATCH_LABELS))
    spec = dig(data, (*path, "spec"))
    if not isinstance(spec, dict) or not spec.get("containers"):
        return [*gaps, _Gap("image", None)]
    for field in "containers", "initContainers":
        containers = spec.get(field)
        for index, container in enumerate(containers) if isinstance(containers, list) else ():
            if isinstance(container, dict) and not container.get("image"):
                at = (*path, "spec", field, index, "image")
                gaps.append(_Gap("image", at, str(container.get("name"))))
    return gaps
