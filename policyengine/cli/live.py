"""The options that reach a live cluster. Nothing of it is imported unless one is given."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

from policyengine.base.errors import Error
from policyengine.base.json_paths import Json
from policyengine.reports.terminal import printable

if TYPE_CHECKING:
    from policyengine.cluster.connection import Cluster
    from policyengine.engine.engine import Engine

_LONGEST_TIMEOUT = 3600


def add_options(parser: ArgumentParser, reads: str | None, dry_run: bool = False) -> None:
    """`reads` says what `--cluster` does. Without it, the command always uses the cluster."""
    group = parser.add_argument_group("live cluster (never written to)")
    parser.set_defaults(cluster=reads is None, dry_run="client")
    if reads:
        group.add_argument("--cluster", action="store_true", help=reads)
    if dry_run:
        group.add_argument(
            "--dry-run",
            choices=("client", "server"),
            default="client",
            help="`server` has the cluster try each object and its pod (default: client)",
        )
    group.add_argument("--kubeconfig", metavar="PATH", help="default: as for kubectl")
    group.add_argument("--kube-context", metavar="NAME", help="default: the current context")
    group.add_argument("-n", "--namespace", metavar="NAME", help="default: all of them")
    group.add_argument(
        "--request-timeout", type=_seconds, metavar="SECONDS", help="for each request (default: 30)"
    )


def connect(arguments: Namespace) -> Cluster | None:
    """None unless the cluster was asked for."""
    given = arguments.kubeconfig, arguments.kube_context, arguments.namespace
    if arguments.cluster or arguments.dry_run == "server":
        from policyengine.cluster.connection import TIMEOUT, Cluster

        return Cluster(*given, timeout=arguments.request_timeout or TIMEOUT)
    if any(given) or arguments.request_timeout:
        raise Error("the options of a live cluster do nothing offline", help="add `--cluster`")
    return None


def engine(offline: Engine, cluster: Cluster | None, arguments: Namespace) -> Engine:
    if cluster is None:
        return offline
    from policyengine.engine import dry_run, live

    config = offline.config
    if not arguments.kube_version:
        version = config.settings.version.stating(cluster.version())
        config = config._replace(settings=config.settings._replace(version=version))
    if arguments.cluster:
        inputs = ("paths", "helm", "kustomize", "deletions")
        files = any(getattr(arguments, name, None) for name in inputs)
        if not files and any(getattr(arguments, name, None) for name in ("fix", "diff")):
            raise Error("a running workload has no file to change", help="name the files")
        config = live.surrounded(config, cluster, report_gap, idle=not files)
    if arguments.dry_run == "server":
        return dry_run.DryRunEngine(cluster, config)
    return type(offline)(config=config)


def node_objects(arguments: Namespace) -> list[Json]:
    cluster = connect(arguments)
    if cluster is None:
        return []
    from policyengine.cluster import exports

    objects = exports.nodes(cluster, report_gap)
    if not objects:
        raise Error("the cluster has no nodes")
    return objects


def report_gap(gap: Error) -> None:
    print(printable(f"not read: {gap}"), file=sys.stderr)


def _seconds(text: str) -> int:
    digits = text.removesuffix("s")
    if not (digits.isdecimal() and len(digits) < 5 and 0 < int(digits) <= _LONGEST_TIMEOUT):
        raise ArgumentTypeError(f"`{text}` is not a number of seconds from 1 to {_LONGEST_TIMEOUT}")
    return int(digits)
