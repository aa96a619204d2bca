"""`policyengine fmt`."""

import sys
from argparse import ArgumentParser, Namespace

from policyengine.base.errors import Error
from policyengine.cli import options, output
from policyengine.commands.fmt import Formatted, format_bytes, format_rules, vocabulary_for
from policyengine.evaluator.settings.config import Config
from policyengine.manifests.inputs.paths import STDIN
from policyengine.reports.terminal import printable

EXAMPLE = "policyengine fmt --check policies/"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="rule files and directories, or - to filter standard input "
        "(default: the configured ones, else .)",
    )
    parser.add_argument(
        "--check", action="store_true", help="write nothing, and exit 1 if a file would change"
    )
    parser.add_argument(
        "--upgrade",
        action="store_true",
        help="also rewrite what 0.1.0 accepted and no longer compiles, keeping its meaning",
    )
    options.add_repeatable(
        parser,
        "--context",
        "PATH",
        "for --upgrade: the CRDs of the custom kinds that the rules are on",
    )
    options.add_config(parser)


def run(arguments: Namespace) -> int:
    paths, check = arguments.paths or options.config(arguments).rules or ["."], arguments.check
    if "-" in paths and len(paths) > 1:
        raise Error("`-` takes no other path")
    config = options.config(arguments) if arguments.upgrade else None
    config = config and config._replace(context=(*config.context, *arguments.context))
    if "-" in paths:
        changed, errors = _filter(check, config)
    else:
        changed, errors = format_rules(paths, check=check, upgrade=arguments.upgrade, config=config)
    output.errors(errors)
    verb = "would reformat" if check else "reformatted"
    output.lines(f"{verb} {printable(file)}" for file in changed)
    return 2 if errors else int(check and bool(changed))


def _filter(check: bool, upgrade: Config | None) -> Formatted:
    if sys.stdin is None:
        raise Error("cannot be read: it is closed", STDIN)
    content = sys.stdin.buffer.read()
    formatted = format_bytes(content, STDIN, upgrade and vocabulary_for(upgrade))
    if not check:
        sys.stdout.buffer.write(formatted)
    return Formatted([STDIN] if check and formatted != content else [], [])
