"""`policyengine explain`."""

from argparse import ArgumentParser, Namespace

from policyengine.cli import options, output
from policyengine.evaluator.results import Report
from policyengine.reports import explain

EXAMPLE = "policyengine explain deploy/api.yaml --nodes nodes/"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files, directories, or -")
    options.add_repeatable(parser, "--usage", "PATH", "what the pods use")
    options.add_engine(parser)
    options.add_format(parser)


def run(arguments: Namespace) -> int:
    explanations = options.engine(arguments, usage=arguments.usage).explain(arguments.paths)
    report = Report([each.result for each in explanations], [], [])
    output.errors(report.errors)
    if arguments.format == "json":
        output.lines([explain.explain_json(explanations)])
    else:
        output.lines(explain.explain_lines(explanations, output.style()))
    return report.exit_status
