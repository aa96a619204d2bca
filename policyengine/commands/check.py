"""`check`: a verdict on every object in the inputs."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from policyengine.base import workers
from policyengine.base.errors import Error
from policyengine.base.files import is_within
from policyengine.evaluator.batches import Existing, Progress, check_pieces
from policyengine.evaluator.evaluator import Evaluator
from policyengine.evaluator.results import Report, Result
from policyengine.evaluator.run import Run, by_cluster
from policyengine.evaluator.selection import nothing_selected
from policyengine.facts.subject import Peers, Subject
from policyengine.manifests.inputs.kustomize import KUSTOMIZATION_NAMES
from policyengine.manifests.inputs.piece import Piece
from policyengine.manifests.inputs.walk import is_candidate
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.reader import read


class Options(NamedTuple):
    render: Sequence[str] = ()
    hook: bool = False
    """`--skip-non-manifests`: the files were named because they have changed."""
    was: Sequence[str | Manifest] = ()
    since: str | None = None
    jobs: int | None = None
    progress: Progress | None = None
    unsaved: Mapping[str, bytes] | None = None
    """An editor's content for some files, by absolute path."""
    rendered: dict[object, list[Piece]] | None = None
    """Keeps the output of charts and kustomizations from one run to the next."""
    deleted: Sequence[str] = ()
    """For the hook: files that are gone. Each is taken as one that was emptied."""


def check(evaluator: Evaluator, sources: Sequence[str | Manifest], options: Options) -> Report:
    config, jobs = evaluator.config, options.jobs
    evaluator = _for_run(evaluator, options.since)
    if evaluator.scopes.base.server is not None:
        jobs = 1  # Its connections cannot be handed to other processes.
    elif jobs is None:
        # Spawning would import the caller's program again, which it may not expect.
        jobs = workers.allowed_cores() if workers.can_fork() else 1
    paths = [source for source in sources if isinstance(source, str)]
    existing: Existing = {(None, each.identity): each for each in _read(options.was)}
    matched: set[str] = set()
    emptied = {os.path.abspath(path): b"" for path in options.deleted if is_candidate(path)}
    sources = [*sources, *map(os.path.relpath, emptied)]
    with evaluator.inputs(sources, options.hook, options.unsaved or emptied) as inputs:
        if config.charts or config.kustomizations or config.clusters:
            from policyengine.evaluator.scoping.renderings import with_renderings

            pieces = with_renderings(
                config,
                inputs,
                [*paths, *options.deleted],
                options.render,
                options.hook,
                options.rendered,
            )
        else:
            pieces = inputs.pieces
        run = Run(evaluator, jobs, existing, matched)
        if options.since is not None:
            from policyengine.commands.checking.changes import check_since

            report = check_since(run, pieces, options.since, options.progress)
        else:
            report = run.judge(pieces, options.progress)
        if options.hook and not all(piece.reported for piece in pieces):
            from policyengine.commands.checking.changes import broken_by

            report.results.extend(broken_by(run, pieces))
        if options.deleted or any(s.file.endswith(KUSTOMIZATION_NAMES) for s in report.skipped):
            from policyengine.commands.checking.missing_files import missing_files

            report.input_errors.extend(missing_files(pieces, options.deleted, config))
    report.input_errors[:0] = inputs.errors
    if config.charts or config.clusters:
        from policyengine.evaluator.scoping.renderings import as_rendered, configured

        charts = (each.path for _, each in configured(config) if not isinstance(each, str))
        report.skipped[:] = list(as_rendered(report.skipped, charts))
    if config.context:
        from policyengine.commands.checking.broken_context import broken_context

        report.input_errors.extend(broken_context(evaluator.scopes.base, report.results))
    if not (report.results or report.input_errors or options.hook or options.unsaved):
        report.input_errors.append(_nothing_found(report))
    if not (options.hook or options.since):
        for own in map(evaluator.for_cluster, by_cluster(pieces)):
            if own.given_nodes:
                from policyengine.commands.checking.given_kubelets import judge_kubelets

                report.results.extend(list(judge_kubelets(own, report.results)))
    # A run on a few named files says nothing about the settings that the others need.
    wide = bool(options.render) or any(path == "-" or os.path.isdir(path) for path in paths)
    if not options.hook and (
        config.clusters or config.usage or config.templates or evaluator.selectors
    ):
        from policyengine.commands.checking.unused_settings import unused_settings

        whole = any(os.path.isdir(p) and is_within(config.root, p) for p in paths)
        report = report._replace(warnings=unused_settings(run, pieces, report, wide, whole))
    report = _conclude(evaluator, report, wide and not options.hook)
    if (config.kustomizations or config.clusters) and any(each.patch for each in report.results):
        from policyengine.commands.checking.written_mutations import with_written

        report = with_written(run, pieces, report)
    return report


def check_running(evaluator: Evaluator, workloads: Iterable[Manifest]) -> Report:
    """A cluster's workloads, as one scope."""
    evaluator = _for_run(evaluator)
    with evaluator.inputs(list(workloads)) as inputs:
        return _conclude(evaluator, check_pieces(evaluator, inputs.pieces), True)


def evaluate(evaluator: Evaluator, manifest: Manifest) -> Result:
    """One object, which sees only the evaluator's context."""
    if not evaluator.judge.rules:
        raise nothing_selected()
    if not manifest.kind:
        raise manifest.error((), "`kind` is not set")
    if manifest.kind.endswith("List") and "items" in manifest.data:
        raise manifest.error((), "this is a list of objects", "evaluate each of its `items`")
    subject = Subject(manifest, evaluator.scopes.base)
    result = evaluator.judge.judge(subject)
    if evaluator.judge.plan(subject).comparing:
        roles = Subject(manifest, subject.scope, result.object).each_role()
        peers = Peers(each.pod for each in roles if result.qos_class)
        result = evaluator.judge.compare_roles(roles, peers, result)
    return result if result.patch else result._replace(object=manifest.data)


def _for_run(evaluator: Evaluator, since: str | None = None) -> Evaluator:
    if not evaluator.judge.rules:
        raise nothing_selected()
    return evaluator.setting_aside if evaluator.config.baseline or since else evaluator


def _read(sources: Iterable[str | Manifest]) -> Iterator[Manifest]:
    for source in sources:
        yield from [source] if isinstance(source, Manifest) else read(source)


def _conclude(evaluator: Evaluator, report: Report, report_unused: bool) -> Report:
    """Adds the warnings about expired and unused exceptions, and applies the baseline."""
    judge, baseline = evaluator.judge, evaluator.config.baseline
    if evaluator.scopes.base.server is not None:
        from policyengine.commands.checking.repeated_warnings import warned_once

        report = report._replace(results=warned_once(report.results, judge.rules))
    idle = judge.exceptions.expired()
    if report_unused:
        idle += judge.exceptions.unused(report.results, judge.rules)
    # A shared configuration has settings for other repositories too.
    own = (w for w in (*report.warnings, *idle) if w.file not in evaluator.config.extended)
    report = report._replace(warnings=list(own))
    if baseline is None:
        return report
    from policyengine.evaluator.baseline import apply_baseline

    return apply_baseline(report, baseline, report_unused)


def _nothing_found(report: Report) -> Error:
    hints = [f"{each.file} was skipped: {each.reason}" for each in report.skipped[:1]]
    if any("template" in each.reason or "kustomization" in each.reason for each in report.skipped):
        hints.append("`--helm DIR` or `--kustomize DIR` checks the rendered output")
    return Error("found no Kubernetes objects to check", help="\n".join(hints) or None)
