"""The options that commands share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from policyengine.engine.engine import Engine
from policyengine.evaluator.settings.config import FILE, Config, find_config


def add_format(parser: ArgumentParser, *more: str) -> None:
    parser.add_argument(
        "--format",
        choices=("text", "json", *more),
        default="text",
        help="how to print the result (default: text)",
    )


def add_repeatable(parser: ArgumentParser, flag: str, metavar: str, help: str) -> None:
    parser.add_argument(flag, action="append", default=[], metavar=metavar, help=help)


def add_config(parser: ArgumentParser) -> None:
    parser.add_argument("--config", metavar="PATH", help=f"use this in place of the nearest {FILE}")
    parser.add_argument("--no-config", action="store_true", help=f"do not look for {FILE}")


def add_engine(parser: ArgumentParser) -> None:
    for flag, metavar, text in (
        ("--rules", "PATH", "add a rule file, or a directory of them"),
        (
            "--select",
            "NAMES",
            "run only these rules and packs, separated by commas; `default` omits opt-in ones",
        ),
        ("--ignore", "NAMES", "leave out these rules and packs"),
        ("--nodes", "PATH", "descriptions of the nodes"),
        ("--context", "PATH", "objects that are in the cluster, such as CRDs and LimitRanges"),
    ):
        add_repeatable(parser, flag, metavar, text)
    parser.add_argument(
        "--complete-context", action="store_true", help="what was not given does not exist"
    )
    parser.add_argument("--kube-version", metavar="1.N", help="the target version (default: 1.34)")
    parser.add_argument(
        "--cluster-name", metavar="NAME", help="judge for this one of the configured `clusters`"
    )
    add_config(parser)


def config(arguments: Namespace) -> Config:
    path = arguments.config or (None if arguments.no_config else find_config())
    if path is None:
        return Config()
    from policyengine.evaluator.settings.config_file import read_config

    return read_config(path, found=not arguments.config)


def engine(arguments: Namespace, base: Config | None = None, usage: Sequence[str] = ()) -> Engine:
    return Engine(
        arguments.rules,
        arguments.nodes,
        arguments.context,
        usage=usage,
        select=arguments.select,
        ignore=arguments.ignore,
        kube_version=arguments.kube_version,
        complete_context=arguments.complete_context,
        config=config(arguments) if base is None else base,
        cluster_name=arguments.cluster_name,
    )
