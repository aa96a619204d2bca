"""`policyengine check`."""

import os
import sys
from argparse import ArgumentParser, Namespace

from policyengine.base.english import plural
from policyengine.base.errors import Error
from policyengine.base.workers import allowed_cores
from policyengine.cli import fixing, live, options, output
from policyengine.engine.engine import Engine
from policyengine.evaluator.results import Report
from policyengine.evaluator.settings.config import Chart, Config
from policyengine.reports.terminal import ProgressBar

EXAMPLE = "policyengine check deploy/ --rules policies/ --nodes nodes/"


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        nargs="*",
        metavar="PATH",
        help="files, directories, or - for standard input (default: .)",
    )
    options.add_engine(parser)
    options.add_format(parser, *output.CI_FORMATS)
    fixing.configure(parser)
    add(
        "--skip-non-manifests",
        action="store_true",
        help="skip named files that are not manifests, as in a directory",
    )
    add(
        "--deletions",
        action="store_true",
        help="for a hook: report what the deletions staged in git break; PATH has no default",
    )
    for flag, metavar, text in (
        ("--helm", "CHART", "render this chart with helm, and check the result"),
        ("--values", "FILE", "a values file for --helm"),
        ("--kustomize", "DIR", "render this with kustomize, and check the result"),
        ("--usage", "PATH", "what the pods use, for rules on eviction and right-sizing"),
        ("--was", "PATH", "these objects exist, so judge the inputs as updates of them"),
    ):
        options.add_repeatable(parser, flag, metavar, text)
    add("--since", metavar="REV", help="judge as updates of a git revision, and report what is new")
    add("--baseline", metavar="FILE", help="fail only on findings that are not in this file")
    add("--write-baseline", metavar="FILE", help="record the findings as known, and exit with 0")
    add("--statistics", action="store_true", help="count the findings by rule, and list none")
    add("--jobs", type=int, default=allowed_cores(), metavar="N", help="use at most N processes")
    add(
        "-v",
        "--verbose",
        action="store_true",
        help="list what was skipped, excepted or not evaluated",
    )
    live.add_options(
        parser,
        "read context and nodes from the cluster; without PATH, check its workloads",
        dry_run=True,
    )


def run(arguments: Namespace) -> int:
    deleted = _deleted(arguments) if arguments.deletions else []
    if arguments.deletions and not (arguments.paths or deleted):
        return 0
    cluster = live.connect(arguments)
    offline = options.engine(arguments, _config(arguments), arguments.usage)
    engine = live.engine(offline, cluster, arguments)
    rendered = [*arguments.helm, *arguments.kustomize]
    paths = arguments.paths or ([] if rendered or deleted else ["."])

    def check() -> Report:
        if cluster and arguments.cluster and not (arguments.paths or rendered or deleted):
            from policyengine.engine.live import check_running

            return check_running(engine, cluster)
        with ProgressBar(sys.stderr) as progress:
            return engine.check(
                paths,
                render=rendered,
                skip_non_manifests=arguments.skip_non_manifests,
                deleted=deleted,
                was=arguments.was,
                since=arguments.since,
                jobs=arguments.jobs,
                progress=progress,
            )

    if arguments.write_baseline:
        return _record(check(), arguments.write_baseline)
    return fixing.run(arguments, paths, check, lambda report: _show(report, engine, arguments))


def _deleted(arguments: Namespace) -> list[str]:
    from policyengine.manifests.inputs.revisions import staged_deletions
    from policyengine.manifests.inputs.walk import repository_root

    if not arguments.skip_non_manifests:
        raise Error("`--deletions` needs `--skip-non-manifests`")
    return staged_deletions(repository_root())


def _config(arguments: Namespace) -> Config:
    if arguments.values and not arguments.helm:
        raise Error("`--values` needs `--helm`")
    if arguments.statistics and arguments.format not in output.COUNTING_FORMATS:
        raise Error(f"`--statistics` cannot go with `--format {arguments.format}`")
    if arguments.write_baseline and (arguments.fix or arguments.diff):
        raise Error("`--write-baseline` cannot go with `--fix` or `--diff`")
    config = options.config(arguments)
    charts = [Chart(os.path.normpath(chart), tuple(arguments.values)) for chart in arguments.helm]
    named = {chart.path for chart in charts}
    # A chart that is named with values of its own is not also rendered with the configured ones.
    configured = [c for c in config.charts if not (arguments.values and c.path in named)]
    known = {chart.path for chart in configured}
    return config._replace(
        charts=(*configured, *(chart for chart in charts if chart.path not in known)),
        kustomizations=tuple(
            dict.fromkeys((*config.kustomizations, *map(os.path.normpath, arguments.kustomize)))
        ),
        unnamed=config.unnamed.difference(map(os.path.normpath, arguments.kustomize)),
        baseline=None if arguments.write_baseline else arguments.baseline or config.baseline,
        sets_aside=bool(arguments.write_baseline),
    )


def _record(report: Report, path: str) -> int:
    from policyengine.evaluator.baseline import write_baseline

    output.errors(report.errors)
    output.lines([f"recorded {plural(write_baseline(report, path), 'finding')} in {path}"])
    return 0


def _show(report: Report, engine: Engine, arguments: Namespace) -> None:
    if arguments.statistics:
        output.statistics(report, arguments.format)
        return
    described = engine.rules() if arguments.format in output.CI_FORMATS else ()
    rules = [rule for rule in described if rule.selected]
    output.report(report, arguments.format, rules, arguments.verbose)
