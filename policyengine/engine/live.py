"""Takes context, nodes, workloads and usage from a live cluster."""

from __future__ import annotations

from collections.abc import Iterable

from policyengine.base.errors import Error
from policyengine.base.json_paths import Json, dig
from policyengine.cluster import exports
from policyengine.cluster.connection import Cluster, NotPermitted, NotServed, Unavailable
from policyengine.cluster.exports import OnGap
from policyengine.commands import check
from policyengine.commands.nodes import node_profiles
from policyengine.engine.engine import Engine
from policyengine.evaluator.results import Report
from policyengine.evaluator.settings.config import Config
from policyengine.manifests.manifest import Manifest


def surrounded(config: Config, cluster: Cluster, on_gap: OnGap, idle: bool = False) -> Config:
    """Adds the cluster's context, and its nodes unless the configuration has some.

    `idle` is for judging what already runs, whose CPUs and devices must not count twice.
    """
    gaps: list[Error] = []
    context, whole = exports.snapshot(cluster, gaps.append)
    if any(each["kind"] == "ResourceSlice" for each in context):
        try:
            context += exports.claims(cluster, idle)
            whole |= set() if cluster.only else {"ResourceClaim"}
        except Unavailable as gap:
            gaps.append(gap)
    settings = config.settings._replace(namespace=cluster.namespace)
    nodes = config.nodes
    if not nodes:
        try:
            objects = exports.nodes(cluster, gaps.append)
            profiles = node_profiles((), objects, settings.version, idle=idle) if objects else []
            nodes = tuple(Manifest.of(profile.data) for profile in profiles)
            whole |= {"Node"}
        except NotPermitted as gap:
            gaps.append(gap)
    for each in gaps:
        # Few clusters publish their topology, and the report says which rules that leaves out.
        if not isinstance(each, NotServed):
            on_gap(each)
    found = (*config.context, *map(Manifest.of, context))
    settings = settings._replace(whole_kinds=settings.whole_kinds | whole)
    return config._replace(context=found, nodes=nodes, settings=settings)


def check_running(engine: Engine, cluster: Cluster) -> Report:
    """Decide on the workloads that the cluster holds."""
    return check.check_running(engine._evaluator, _manifests(cluster, exports.workloads(cluster)))


def running_pods(cluster: Cluster) -> list[Manifest]:
    return _manifests(cluster, exports.pods(cluster))


def usage_of(pods: Iterable[Manifest], cluster: Cluster, on_gap: OnGap) -> list[Json]:
    """What running pods use, as `evict` takes it; nothing if the cluster will not say."""
    names = {name for each in pods if (name := dig(each.data, ("spec", "nodeName")))}
    try:
        return exports.usage(cluster, sorted(names), on_gap)
    except Unavailable as gap:
        on_gap(gap)
        return []


def _manifests(cluster: Cluster, objects: Iterable[Json]) -> list[Manifest]:
    manifests = [Manifest.of(each) for each in objects]
    if not manifests:
        where = f"namespace `{cluster.only}`" if cluster.only else "the cluster"
        raise Error(f"found no workloads in {where}")
    return manifests
