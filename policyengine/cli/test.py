"""`policyengine test`."""

from argparse import ArgumentParser, Namespace

from policyengine.base.errors import Error
from policyengine.cli import options, output
from policyengine.commands.test import run_tests
from policyengine.reports import json, test

EXAMPLE = "policyengine test policies/"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="rule files and directories (default: the configured ones, else the built-in packs)",
    )
    parser.add_argument("--builtin", action="store_true", help="test the built-in packs")
    options.add_repeatable(parser, "--context", "PATH", "CRDs that the rules need")
    options.add_config(parser)
    options.add_format(parser)


def run(arguments: Namespace) -> int:
    config = options.config(arguments)
    config = config._replace(context=(*config.context, *arguments.context))
    if arguments.builtin and arguments.paths:
        raise Error("--builtin takes no paths")
    paths = [] if arguments.builtin else arguments.paths or config.rules
    outcome = run_tests(paths, config if paths else None)
    if not outcome.outcomes:
        hint = 'add one: `test "what it shows" { given "app.yaml" expect admit }`'
        raise Error("found no tests", help=hint)
    if arguments.format == "json":
        output.lines([json.document(test.run_json(outcome))])
    else:
        output.lines(test.run_lines(outcome, output.style()))
    return int(any(each.problems for each in outcome.outcomes))
