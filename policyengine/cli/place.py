"""`policyengine place`."""

from argparse import ArgumentParser, Namespace

from policyengine.cli import options, output
from policyengine.reports.place import place_lines
from policyengine.reports.place_json import place_json_lines

EXAMPLE = "policyengine place deploy/ --nodes nodes/"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="workloads, and running pods")
    options.add_repeatable(
        parser,
        "--lose",
        "SELECTOR",
        "take away the nodes with this name or these labels; their pods look for room",
    )
    for flag, text in (
        ("--drain", "say whether each node can be drained under its budgets"),
        ("--at-max", "give each autoscaled workload its most replicas"),
        ("--verbose", "on a fleet, print a line for each pod too"),
    ):
        parser.add_argument(flag, action="store_true", help=text)
    options.add_engine(parser)
    options.add_format(parser)


def run(arguments: Namespace) -> int:
    placements = options.engine(arguments).place(
        arguments.paths, lose=arguments.lose, drain=arguments.drain, at_max=arguments.at_max
    )
    output.errors(placements.errors)
    if arguments.format == "json":
        output.lines(place_json_lines(placements))
    else:
        output.lines(place_lines(placements, output.style(), arguments.verbose))
    return placements.exit_status
