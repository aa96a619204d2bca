"""`init`: a first configuration, from what a repository holds."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from policyengine.base import workers
from policyengine.base.english import shortened
from policyengine.base.errors import Error
from policyengine.base.files import is_within, unwritable
from policyengine.base.json_paths import dig
from policyengine.evaluator import packs
from policyengine.evaluator.evaluator import Evaluator
from policyengine.evaluator.scoping.scopes import CRD
from policyengine.evaluator.settings.config import FILE, Config, config_in
from policyengine.evaluator.settings.confinement import why_refused
from policyengine.manifests.edit.emit import inline
from policyengine.manifests.from_python import PathLike
from policyengine.manifests.inputs.kustomize import KUSTOMIZATION_NAMES, Overlays, require_local
from policyengine.manifests.inputs.paths import Inputs
from policyengine.manifests.inputs.piece import Piece
from policyengine.manifests.inputs.walk import ancestors, boundary, repository_root
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.reader import kinds_in, read_documents, read_piece
from policyengine.manifests.render import render_chart, render_kustomization
from policyengine.model.context import NODE_KINDS
from policyengine.model.versions import Version
from policyengine.nodes.load import load_fleet
from policyengine.nodes.sources import describes_nodes, read_nodes

_SAMPLES = re.compile(r"(^|/)(tests?|testdata|e2e|fixtures?|vendor|third_party|node_modules)/")
_SAMPLE = "it lies among tests or others' code"
_COMMENTS = {
    "rules": "Your own rules.",
    "context": "CRDs, against which custom resources are checked.",
    "nodes": "The nodes that pods must fit on.",
    "helm": "Charts to render, once for each set of values.",
    "kustomize": "Overlays to render. The files that they take in are judged as rendered.",
}
_LONGEST_REASON = 160


class Setting(NamedTuple):
    """One entry of a list in the configuration."""

    key: str
    value: Any
    problem: str | None = None
    """Why it is written as a comment."""


class FirstConfig(NamedTuple):
    """What `init` found, and the file that it makes of that."""

    path: str
    text: str
    settings: list[Setting]


def init(
    directory: PathLike | None = None, *, write: bool = True, force: bool = False
) -> FirstConfig:
    """What `policyengine init` does, by default at the top of the current repository.

    Each chart and overlay is rendered once, so that what is written works.
    """
    top = os.path.relpath(repository_root()) if directory is None else os.fspath(directory)
    if not os.path.isdir(top):
        raise Error("is not a directory", top)
    existing = config_in(top)
    if write and existing and (not force or os.path.islink(existing)):
        raise Error(
            "exists already", existing, help="`--print` shows a new one; `--force` replaces it"
        )
    settings = _Search(top).settings()
    found = FirstConfig(
        existing or os.path.normpath(os.path.join(top, FILE)), _text(settings), settings
    )
    if write:
        try:
            with open(found.path, "w", encoding="utf-8") as file:
                file.write(found.text)
        except OSError as error:
            raise unwritable(found.path, error) from None
    return found


def _text(settings: Sequence[Setting]) -> str:
    lines = ["version: 1", "", "# Your clusters' release.", f'# kubeVersion: "{Version()}"']
    for key, comment in _COMMENTS.items():
        own = [each for each in settings if each.key == key]
        used = any(each.problem is None for each in own)
        lines += ["", f"# {comment}", f"{key}:" if used else f"# {key}:"] if own else []
        for _, value, problem in own:
            lines.append(f"# - {inline(value)}  # {problem}" if problem else f"- {inline(value)}")
    return "\n".join(lines) + "\n"


class _Search:
    def __init__(self, top: str) -> None:
        self._top = top
        self._limit = boundary(top)
        with Inputs([top]) as inputs:
            self._files: dict[str, list[Piece]] = {}
            for piece in (each for each in inputs.pieces if not each.skip):
                self._files.setdefault(piece.file, []).append(piece)
            self._crds = self._only(lambda each: each.kind == CRD, {CRD})
            self._nodes = self._only(describes_nodes, set(NODE_KINDS))

    def settings(self) -> list[Setting]:
        context = list(self._context())
        trials = [*self._charts(), *self._overlays()]
        with ThreadPoolExecutor(workers.allowed_cores()) as threads:
            rendered = list(threads.map(lambda trial: trial(), trials))
        return [*self._rules(context), *context, *self._node_files(), *rendered]

    def _name(self, path: str) -> str:
        return os.path.relpath(path, self._top).replace(os.sep, "/")

    def _tried(self, key: str, value: Any, path: str, trial: Callable[[], object]) -> Setting:
        if _SAMPLES.search(self._name(path) + "/"):
            return Setting(key, value, _SAMPLE)
        if reason := why_refused(path, "chart" if key == "helm" else key, self._limit):
            return Setting(key, value, _one_line(f"it {reason}"))
        try:
            trial()
        except Error as error:
            return Setting(key, value, _one_line(error.message))
        return Setting(key, value)

    def _only(
        self, wanted: Callable[[Manifest], bool], kinds: set[str]
    ) -> dict[str, list[Manifest]]:
        """The files that hold such objects, whole, and nothing else."""
        found = {}
        for file, pieces in self._files.items():
            if any(not kinds.isdisjoint(kinds_in(piece)) for piece in pieces):
                items = [item for piece in pieces for item in read_piece(piece)]
                whole = [
                    i for i in items if isinstance(i, Manifest) and wanted(i) and not i.partial
                ]
                if whole and len(whole) == len(items):
                    found[file] = whole
        return found

    def _context(self) -> Iterator[Setting]:
        """Each CRD once. A folder of nothing else is named whole."""
        taken, names = set[str](), set[str | None]()
        charts = set(map(os.path.abspath, self._folders_with("Chart.yaml")))
        overlays = Overlays(self._top)

        def rank(file: str) -> tuple[bool, bool, str]:
            """A copy in a chart or a bundle lags behind the one that a kustomization lists."""
            return not charts.isdisjoint(_folders_above(file)), not overlays.lists(file), file

        for file in sorted(self._crds, key=rank):
            crds = self._crds[file]
            current = all(each.api_version == "apiextensions.k8s.io/v1" for each in crds)
            new = names.isdisjoint(each.name for each in crds)
            if current and new and not _SAMPLES.search(self._name(file)):
                taken.add(file)
                names.update(each.name for each in crds)
        others = [f for f in self._files if f not in taken and not f.endswith(KUSTOMIZATION_NAMES)]
        mixed = {os.path.abspath(self._top)}.union(*map(_folders_above, others))
        paths = {
            file if os.path.abspath(folder := os.path.dirname(file)) in mixed else folder
            for file in taken
        }
        for path in _outermost(paths):
            yield Setting("context", self._name(path))

    def _node_files(self) -> Iterator[Setting]:
        """Settings alone, such as a KubeletConfiguration, make no node."""
        accepted: list[str] = []

        def load(files: list[str]) -> None:
            load_fleet(read_nodes([*accepted, *files]), Version())
            accepted.extend(files)

        folders: dict[str, list[str]] = {}
        for file in self._nodes:
            folders.setdefault(os.path.dirname(file), []).append(file)
        for files in folders.values():
            if any(_is_node(each) for file in files for each in self._nodes[file]):
                problem = self._tried("nodes", None, files[0], partial(load, files)).problem
                yield from (Setting("nodes", self._name(file), problem) for file in files)

    def _rules(self, context: Sequence[Setting]) -> Iterator[Setting]:
        try:
            files = packs.rule_files([self._top])
        except Error:
            return
        crds = tuple(os.path.join(self._top, each.value) for each in context)
        folders = {os.path.dirname(file) for file in files}
        paths = {f for f in files if is_within(self._top, os.path.dirname(f))}
        paths |= {folder for folder in folders if not is_within(self._top, folder)}
        for path in _outermost(paths):
            trial = partial(Evaluator, Config(rules=(path,), context=crds))
            yield self._tried("rules", self._name(path), path, trial)

    def _folders_with(self, *names: str) -> list[str]:
        found = (os.path.split(file) for file in self._files)
        return sorted({folder or os.curdir for folder, name in found if name in names})

    def _charts(self) -> Iterator[Callable[[], Setting]]:
        charts = self._folders_with("Chart.yaml")
        dependencies = {os.path.abspath(os.path.join(chart, "charts")) for chart in charts}
        variants: dict[str, list[list[str]]] = {}
        for file in self._files:
            folder, name = os.path.split(file)
            if re.fullmatch(r"values[-._].+\.ya?ml|.+[-._]values\.ya?ml", name):
                variants.setdefault(folder or os.curdir, []).append([file])
        for chart in charts:
            above = _folders_above(os.path.join(chart, "Chart.yaml"))
            if _is_library(chart) or not dependencies.isdisjoint(above):
                continue
            # Where there are values for each environment, the defaults alone are never installed.
            for values in variants.get(chart, [[]]):
                entry: dict[str, Any] = {"chart": self._name(chart)}
                entry |= {"values": list(map(self._name, values))} if values else {}
                trial = _if_installed(
                    "helm", partial(render_chart, chart, values, version=Version())
                )
                yield partial(self._tried, "helm", entry, chart, trial)

    def _overlays(self) -> Iterator[Callable[[], Setting]]:
        """Those that no other kustomization takes in, tests apart."""
        overlays = Overlays(self._top)
        folders = map(os.path.abspath, self._folders_with(*KUSTOMIZATION_NAMES))
        found = {folder: each for folder in folders if (each := overlays.at(folder))}
        real = [each for at, each in found.items() if not _SAMPLES.search(self._name(at) + "/")]
        taken = {path for each in real for path in each.inputs}

        def build(folder: str) -> None:
            require_local(folder)
            _if_installed("kustomize", partial(render_kustomization, folder))()

        for each in real:
            folder = os.path.dirname(each.path)
            if folder not in taken and not each.is_component:
                trial = partial(build, folder)
                yield partial(self._tried, "kustomize", self._name(folder), folder, trial)


def _folders_above(path: str) -> list[str]:
    return ancestors(path, lambda _: False)[1:]


def _outermost(paths: set[str]) -> list[str]:
    """Without those that lie below another."""
    absolute = set(map(os.path.abspath, paths))
    return sorted(path for path in paths if absolute.isdisjoint(_folders_above(path)))


def _if_installed(program: str, render: Callable[[], object]) -> Callable[[], object]:
    """Without the program the entry is taken on trust: `check` says what to install."""
    return render if shutil.which(program) else lambda: None


def _is_node(manifest: Manifest) -> bool:
    whole = manifest.kind in ("NodeProfile", "NodeResourceTopology")
    return whole or bool(manifest.kind == "Node" and dig(manifest.data, ("status", "capacity")))


def _is_library(chart: str) -> bool:
    try:
        found = read_documents(os.path.join(chart, "Chart.yaml"))
    except Error:
        return False
    return any(each.data.get("type") == "library" for each in found)


def _one_line(text: str) -> str:
    return shortened("".join(each if each.isprintable() else " " for each in text), _LONGEST_REASON)
