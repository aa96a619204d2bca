"""The objects that a workload's controller sends to the API server, which must admit them too."""

from collections.abc import Iterator

from policyengine.base.json_paths import Json, Path, dig
from policyengine.model.node_selection import daemon_tolerations

_HASH = "7c9d5b8f64"
_MINUTE = "29000000"


def dependents(owner: Json, template: Path) -> Iterator[tuple[Json, Path]]:
    """Those that the stored `owner` makes itself, each with where in it that is written."""
    spec, name = owner.get("spec") or {}, owner["metadata"]["name"]
    match owner["apiVersion"], owner["kind"]:
        case "v1", "Pod" | "PodTemplate":
            return
        case "apps/v1", "Deployment":
            yield _replica_set(owner), ()
        case "batch/v1", "CronJob":
            job = _owned(owner, "batch/v1", "Job", spec["jobTemplate"], name=f"{name}-{_MINUTE}")
            yield job, ("spec", "jobTemplate")
        case "apps/v1", "StatefulSet":
            yield from _stateful(owner, template)
        case "apps/v1", "DaemonSet":
            yield _daemon_pod(owner), template
        case _:
            written = dig(owner, template) or {}
            yield _owned(owner, "v1", "Pod", written, generateName=f"{name}-"), template


def _owned(owner: Json, api_version: str, kind: str, template: Json, **naming: str) -> Json:
    own, written = owner["metadata"], template.get("metadata") or {}
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"]}
    reference |= {"name": own["name"], "uid": own["uid"]}
    metadata = {key: dict(written.get(key) or {}) for key in ("labels", "annotations")} | {
        **naming,
        "namespace": own.get("namespace"),
        "ownerReferences": [reference | {"controller": True, "blockOwnerDeletion": True}],
    }
    spec = dict(template.get("spec") or {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def _replica_set(deployment: Json) -> Json:
    spec, own, label = deployment["spec"], deployment["metadata"], {"pod-template-hash": _HASH}
    metadata = spec["template"]["metadata"]
    labels = metadata.get("labels", {}) | label
    selector = spec["selector"] | {"matchLabels": spec["selector"].get("matchLabels", {}) | label}
    written = {
        "metadata": {"labels": labels, "annotations": own.get("annotations")},
        "spec": {
            **{key: spec.get(key) for key in ("replicas", "minReadySeconds")},
            "selector": selector,
            "template": spec["template"] | {"metadata": metadata | {"labels": labels}},
        },
    }
    return _owned(deployment, "apps/v1", "ReplicaSet", written, name=f"{own['name']}-{_HASH}")


def _stateful(owner: Json, template: Path) -> Iterator[tuple[Json, Path]]:
    spec, own = owner["spec"], owner["metadata"]["name"]
    ordinal = dig(spec, ("ordinals", "start")) or 0
    name = f"{own}-{ordinal}"
    pod = _owned(owner, "v1", "Pod", spec["template"], name=name, generateName=f"{own}-")
    pod["metadata"]["labels"] |= {
        "apps.kubernetes.io/pod-index": str(ordinal),
        "controller-revision-hash": f"{own}-{_HASH}",
        "statefulset.kubernetes.io/pod-name": name,
    }
    volumes = {}
    for index, written in enumerate(spec.get("volumeClaimTemplates", ())):
        volume = written["metadata"].get("name")
        claim = _owned(owner, "v1", "PersistentVolumeClaim", written, name=f"{volume}-{name}")
        claim["metadata"]["labels"] |= spec["selector"].get("matchLabels", {})
        del claim["metadata"]["ownerReferences"]
        source = {"claimName": claim["metadata"]["name"]}
        volumes[volume] = {"name": volume, "persistentVolumeClaim": source}
        yield claim, ("spec", "volumeClaimTemplates", index)
    others = [each for each in pod["spec"].get("volumes", ()) if each["name"] not in volumes]
    pod["spec"] |= {"hostname": name, "subdomain": spec.get("serviceName")}
    pod["spec"]["volumes"] = [*volumes.values(), *others]
    yield pod, template


def _daemon_pod(owner: Json) -> Json:
    prefix = f"{owner['metadata']['name']}-"
    pod = _owned(owner, "v1", "Pod", owner["spec"]["template"], generateName=prefix)
    pod["metadata"]["labels"] |= {"controller-revision-hash": _HASH, "pod-template-generation": "1"}
    spec = pod["spec"]
    added = [
        {"key": each.key, "operator": each.operator, "effect": each.effect}
        for each in daemon_tolerations(spec)
    ]
    own = spec.get("tolerations", [])
    spec["tolerations"] = own + [each for each in added if each not in own]
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["node"]}]}
    pinned = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    affinity = spec.get("affinity", {})
    spec["affinity"] = affinity | {"nodeAffinity": affinity.get("nodeAffinity", {}) | pinned}
    return pod
