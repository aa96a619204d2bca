"""`policyengine evict`."""

from argparse import ArgumentParser, Namespace

from policyengine.base.errors import Error
from policyengine.cli import fixing, live, options, output
from policyengine.commands.protect import as_mutations
from policyengine.evaluator.results import Report
from policyengine.model.eviction.signals import DEFAULT_SIGNAL, SIGNALS
from policyengine.reports.evict import evict_json_lines, evict_lines

EXAMPLE = "policyengine evict deploy/ --usage top.txt --nodes node.yaml --available 50Mi"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="manifests or exported pods; - for standard input"
    )
    options.add_repeatable(
        parser,
        "--usage",
        "PATH",
        "the output of `kubectl top pod`, PodMetrics, a /stats/summary or a Prometheus query",
    )
    parser.add_argument(
        "--signal",
        default=DEFAULT_SIGNAL,
        help=f"what the node is short of: {', '.join(SIGNALS)} (default: {DEFAULT_SIGNAL})",
    )
    parser.add_argument(
        "--order", metavar="NAME", help="kubelet (the default), qos-class, or one from --rules"
    )
    parser.add_argument(
        "--available", metavar="AMOUNT", help="suppose that the signal falls to this: 50Mi, or 5%%"
    )
    for flag, text in (
        ("--protect", "find the least change that puts these pods behind the expendable ones"),
        ("--expendable", "the pods that should go first (default: all others)"),
    ):
        parser.add_argument(flag, metavar="SELECTOR", help=text)
    parser.add_argument("--fix", action="store_true", help="write the remedies to the files")
    parser.add_argument("--diff", action="store_true", help="print the remedies as a diff")
    parser.set_defaults(jobs=1)
    options.add_engine(parser)
    options.add_format(parser)
    live.add_options(parser, "rank the running pods, with their usage, in place of PATH")


def run(arguments: Namespace) -> int:
    cluster = live.connect(arguments)
    if bool(cluster) == bool(arguments.paths):
        raise Error("name manifests, or add `--cluster`, but not both")
    engine = live.engine(options.engine(arguments), cluster, arguments)
    usage, running = arguments.usage, []
    if cluster:
        from policyengine.engine.live import running_pods, usage_of

        running = running_pods(cluster)
        usage = usage or usage_of(running, cluster, live.report_gap)
    if (arguments.fix or arguments.diff) and (cluster or "-" in arguments.paths):
        raise Error("`--fix` and `--diff` need manifests in files")
    evictions = engine.evict(
        running or arguments.paths,
        usage,
        arguments.signal,
        arguments.order,
        arguments.available,
        protected=arguments.protect,
        expendable=arguments.expendable,
    )

    def show(report: Report) -> None:
        output.errors(report.errors)
        if arguments.format == "json":
            output.lines(evict_json_lines(evictions))
        else:
            output.lines(evict_lines(evictions, output.style()))

    mutations = as_mutations(evictions.protections) if arguments.fix or arguments.diff else []
    return fixing.run(arguments, arguments.paths, lambda: Report(mutations, [], []), show)
