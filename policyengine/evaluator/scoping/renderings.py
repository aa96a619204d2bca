"""Renders the charts and kustomizations that a run touches."""

import os
import shutil
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence

from policyengine.base.errors import Error, flatten
from policyengine.base.files import is_within
from policyengine.evaluator.scoping.clusters import in_cluster, join_clusters
from policyengine.evaluator.settings.config import Chart, ClusterEntry, Config
from policyengine.manifests.inputs.kustomize import rendered_from, require_local
from policyengine.manifests.inputs.non_manifests import TEMPLATE
from policyengine.manifests.inputs.paths import Inputs
from policyengine.manifests.inputs.piece import Piece
from policyengine.manifests.inputs.walk import ancestors, repository_root
from policyengine.manifests.reader import Skipped
from policyengine.manifests.render import render_chart, render_kustomization

_JUDGED = "judged as {} renders it"
_TRUST = "to allow that, name the configuration with --config, or pass `--kustomize {}`"


def with_renderings(
    config: Config,
    inputs: Inputs,
    paths: Sequence[str],
    named: Sequence[str],
    hook: bool,
    kept: dict[object, list[Piece]] | None = None,
) -> list[Piece]:
    """The inputs in their clusters, with each file that an overlay reads replaced by its output.

    A rendering is reported if it is `named`, or if it reads one of the paths or a file below one.
    """
    wanted, kept = set(map(os.path.abspath, named)), {} if kept is None else kept
    read_by = files_read(config)
    touched = touched_by(config, paths, read_by, wanted)
    pieces = list(join_clusters(config, inputs, (name for name, _ in touched if name)))
    reached = {piece.cluster for piece in pieces if piece.reported and piece.cluster}
    reached.update(name for name, _ in touched if name)
    for cluster, source in configured(config):
        reported = (cluster, source) in touched
        if reported or cluster in reached:
            try:
                rendering = kept.get((cluster, source)) or render(config, cluster, source, hook)
                kept[cluster, source] = rendering
            except Error as error:
                inputs.errors += flatten(error)
                # Judged as written, its files show the line that kustomize's error leaves out.
                read_by[source] = set()
            else:
                # Flux and clusterctl fill in an overlay's placeholders after it is built.
                lenient = isinstance(source, str) and os.path.abspath(source) not in wanted
                pieces += [p._replace(reported=reported, lenient=lenient) for p in rendering]
    overlay_of = {file: source for source, read in read_by.items() for file in read}
    return [
        piece._replace(skip=_JUDGED.format(overlay))
        if piece.overlays and (overlay := overlay_of.get(os.path.abspath(piece.file)))
        else piece
        for piece in pieces
    ]


def as_rendered(skipped: Iterable[Skipped], rendered: Iterable[str]) -> Iterator[Skipped]:
    """A template of one of the `rendered` charts is no gap."""
    charts = {os.path.abspath(path): path for path in rendered}
    for each in skipped:
        above = ancestors(each.file, charts.__contains__) if each.reason == TEMPLATE else [""]
        chart = charts.get(above[-1])
        yield each._replace(reason=_JUDGED.format(chart)) if chart else each


def files_read(config: Config) -> dict[Chart | str, set[str]]:
    """By overlay, the absolute paths of its files."""
    return {each: rendered_from(each) for _, each in configured(config) if isinstance(each, str)}


def touched_by(
    config: Config,
    paths: Sequence[str],
    read_by: Mapping[Chart | str, set[str]],
    wanted: Container[str] = (),
) -> list[tuple[str | None, Chart | str]]:
    """Those of `configured` that are `wanted` by absolute path, or that read one of the paths."""
    given, touched = [path for path in paths if path != "-"], []
    for cluster, source in configured(config):
        top, files = (source.path, source.values) if isinstance(source, Chart) else (source, ())
        near = any(is_within(a, b) or is_within(b, a) for a in (top, *files) for b in given)
        if near or os.path.abspath(top) in wanted or _any_within(read_by.get(source, set()), given):
            touched.append((cluster, source))
    return touched


def configured(config: Config) -> Iterator[tuple[str | None, Chart | str]]:
    """Each chart and kustomization, with its cluster if it has one."""
    clusters = [each for each in config.clusters if config.cluster in (None, each.name)]
    own = [(each.name, source) for each in clusters for source in _sources(each)]
    taken = {source for _, source in own}
    yield from ((None, source) for source in _sources(config) if source not in taken)
    yield from own


def render(
    config: Config, cluster: str | None, source: Chart | str, hook: bool, base: str | None = None
) -> list[Piece]:
    """`base` is a copy of the current directory to render from. Names stay the real ones."""

    def at(path: str) -> str:
        return os.path.normpath(os.path.join(base, os.path.relpath(path))) if base else path

    _require_present(config, source, at)
    if not isinstance(source, Chart):
        if source in config.unnamed:
            require_local(at(source), _TRUST.format(source))
        pieces = render_kustomization(at(source))
    elif hook and shutil.which("helm") is None:
        reason = "a chart that is not judged here, as `helm` is not on PATH"
        pieces = [Piece.of(b"", source.path, source.path)._replace(skip=reason)]
    else:
        version = (config.for_cluster(cluster) if cluster else config).settings.version
        pieces = render_chart(
            at(source.path), map(at, source.values), source.namespace, source.release, version
        )
    if base:
        top, *values = (source.path, *source.values) if isinstance(source, Chart) else (source,)
        root = repository_root()
        names = [(os.path.relpath(at(v), root), os.path.relpath(v, root)) for v in values]

        def renamed(name: str) -> str:
            for copied, real in names:
                name = name.replace(copied.replace(os.sep, "/"), real.replace(os.sep, "/"))
            return (top + name.removeprefix(at(top))).removeprefix(os.curdir + os.sep)

        pieces = [p._replace(file=renamed(p.file), scope=renamed(p.scope)) for p in pieces]
    return [in_cluster(piece, cluster) for piece in pieces] if cluster else pieces


def _require_present(config: Config, source: Chart | str, at: Callable[[str], str]) -> None:
    for path in (source.path, *source.values) if isinstance(source, Chart) else (source,):
        if not os.path.exists(at(path)):
            raise config.missing(path)


def _sources(holder: Config | ClusterEntry) -> tuple[Chart | str, ...]:
    return (*holder.charts, *holder.kustomizations)


def _any_within(files: set[str], paths: Sequence[str]) -> bool:
    directories = [path for path in paths if os.path.isdir(path)]
    return not files.isdisjoint(map(os.path.abspath, paths)) or any(
        is_within(file, directory) for directory in directories for file in files
    )
