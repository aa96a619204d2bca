"""Reads a cluster's objects in the shapes that files would hold."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from urllib.parse import quote

from policyengine.base.errors import Error
from policyengine.base.json_paths import Json, dig
from policyengine.cluster import resources
from policyengine.cluster.connection import (
    CONNECTIONS,
    LAST_APPLIED,
    Cluster,
    NotLoggedIn,
    NotPermitted,
    NotServed,
    Unavailable,
)
from policyengine.cluster.resources import Resource
from policyengine.model import selectors
from policyengine.model.workloads import api_group

OnGap = Callable[[Error], None]
"""Told of each thing that the export goes on without. It may raise."""

UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"
# Annotations in which a tool keeps a copy of the whole object.
_COPIES = (LAST_APPLIED, "kapp.k14s.io/original", "objectset.rio.cattle.io/applied")


class Withheld(Unavailable):
    """It is never read, whatever the user may do."""


def nodes(cluster: Cluster, on_gap: OnGap) -> list[Json]:
    """Nodes, their NodeResourceTopology, and each kubelet's configuration under its node's name."""
    found = list(cluster.items(resources.NODES))
    names = [node["metadata"]["name"] for node in found]
    try:
        found += cluster.items(resources.TOPOLOGIES)
    except Unavailable as gap:
        on_gap(gap)
    return found + kubelet_configurations(cluster, names, on_gap)


def kubelet_configurations(cluster: Cluster, names: Iterable[str], on_gap: OnGap) -> list[Json]:
    return [
        {
            **reply.get("kubeletconfig", {}),
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "metadata": {"name": name},
        }
        for name, reply in _ask_kubelets(cluster, names, "configz", on_gap)
    ]


class Snapshot(NamedTuple):
    objects: list[Json]
    whole: frozenset[str]
    """The kinds of which the cluster holds no other objects."""


def snapshot(cluster: Cluster, on_gap: OnGap) -> Snapshot:
    """What admission and scheduling go by, less what changes from day to day."""
    found: list[Json] = []
    whole = set()
    for resource in resources.CONTEXT:
        try:
            found += list(_installed(cluster, resource))
        except Unavailable as gap:
            on_gap(gap)
        else:
            if not (resource.namespaced and cluster.only):
                whole.add(resource.kind)
    found += list(_parameters(cluster, found, on_gap))
    distinct = {
        (e["apiVersion"], e["kind"], e["metadata"].get("namespace"), _name(e)): e for e in found
    }
    return Snapshot(list(map(lasting, distinct.values())), frozenset(whole))


def context(cluster: Cluster, on_gap: OnGap) -> list[Json]:
    return snapshot(cluster, on_gap).objects


def claims(cluster: Cluster, idle: bool) -> list[Json]:
    """Unless `idle`, with the devices that each holds. A snapshot would soon be out of date."""
    found = _installed(cluster, resources.CLAIMS)
    return [lasting(each) | ({} if idle else {"status": each.get("status")}) for each in found]


def workloads(cluster: Cluster) -> Iterator[Json]:
    """Each workload once: a Deployment stands for its ReplicaSets and their pods."""
    owners = {(api_group(each.api_version), each.kind) for each in resources.CONTROLLERS}
    for resource in (*resources.CONTROLLERS, resources.PODS):
        for item in pods(cluster) if resource is resources.PODS else _installed(cluster, resource):
            references = item["metadata"].get("ownerReferences", [])
            if owners.isdisjoint((api_group(r["apiVersion"]), r["kind"]) for r in references):
                yield item


def pods(cluster: Cluster) -> Iterator[Json]:
    return cluster.items(resources.PODS, UNFINISHED)


def usage(cluster: Cluster, node_names: Iterable[str], on_gap: OnGap) -> list[Json]:
    """The summaries that the kubelets evict by, or failing those PodMetrics, which has memory."""
    summaries = [reply for _, reply in _ask_kubelets(cluster, node_names, "stats/summary", on_gap)]
    if not summaries:
        return list(cluster.items(resources.POD_METRICS))
    for summary in summaries:
        summary["pods"] = [
            pod
            for pod in summary.get("pods") or []
            if cluster.only in (None, dig(pod, ("podRef", "namespace")))
        ]
    return summaries


def _installed(cluster: Cluster, resource: Resource) -> Iterator[Json]:
    """A cluster without an add-on has none of its objects."""
    older = (f"{api_group(resource.api_version)}/{version}" for version in resource.older)
    for version in resource.api_version, *older:
        try:
            yield from cluster.items(resource._replace(api_version=version))
            return
        except (NotServed, NotPermitted):
            # Permission is checked first, so a refusal does not show that the API exists.
            if not resource.provider or cluster.resource(version, resource.kind):
                raise


def _parameters(cluster: Cluster, found: list[Json], on_gap: OnGap) -> Iterator[Json]:
    """The objects that the bindings of admission policies name."""
    policies = {_name(each): each for each in found if each["kind"] == resources.POLICIES.kind}
    for binding in (each for each in found if each["kind"] == resources.BINDINGS.kind):
        reference = dig(binding, ("spec", "paramRef"))
        kind = dig(policies, (binding["spec"]["policyName"], "spec", "paramKind"))
        if not (reference and kind):
            continue
        if (kind["apiVersion"], kind["kind"]) == ("v1", "Secret"):
            on_gap(Withheld(f"the parameters of binding `{_name(binding)}` are in a Secret"))
            continue
        named = f"metadata.name={reference['name']}" if reference.get("name") else ""
        selector = selectors.from_object(reference.get("selector") or {})
        try:
            resource = cluster.resource(kind["apiVersion"], kind["kind"])
            items = resource and cluster.items(resource, named, reference.get("namespace", ""))
            for item in items or ():
                if selectors.selects(selector, item["metadata"].get("labels") or {}):
                    yield item
        except Unavailable as gap:
            on_gap(gap)


def _name(item: Json) -> str:
    return str(item["metadata"]["name"])


def lasting(item: Json) -> Json:
    written = item["metadata"]
    metadata = {key: written[key] for key in ("name", "namespace", "labels") if key in written}
    annotations = written.get("annotations") or {}
    if annotations := {key: text for key, text in annotations.items() if key not in _COPIES}:
        metadata["annotations"] = annotations
    return {key: value for key, value in item.items() if key != "status"} | {"metadata": metadata}


def _ask_kubelets(
    cluster: Cluster, names: Iterable[str], page: str, on_gap: OnGap
) -> Iterator[tuple[str, Json]]:
    def ask(name: str) -> Json:
        # A kubelet's own 401 or 403 is passed on, and is about the API server's credentials.
        refusal = Unavailable("its kubelet did not accept the API server's credentials")
        try:
            reply = cluster.get(f"{resources.NODES.path()}/{quote(name, safe='')}/proxy/{page}")
        except NotLoggedIn:
            cluster.get("/api")  # This raises if it is ours that have lapsed.
            raise refusal from None
        if reply.status == 403 and reply.body.get("kind") != "Status":
            raise refusal
        if not reply.ok:
            raise reply.failure("get", "nodes/proxy")
        return reply.body

    pool = ThreadPoolExecutor(CONNECTIONS)
    try:
        for name, answer in [(name, pool.submit(ask, name)) for name in names]:
            try:
                yield name, answer.result()
            except NotPermitted as gap:
                on_gap(gap)
                return
            except Unavailable as gap:
                on_gap(Unavailable(f"node `{name}` gave no `/{page}`: {gap}"))
    finally:
        pool.shutdown(cancel_futures=True)
