"""Where a custom kind keeps its pod templates, and how many pods each makes.

A row has the format of `podTemplates` in the configuration; see docs/reference/workloads.md.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from policyengine.base.json_paths import Json, Path, ShapeError, dig, dotted
from policyengine.model.workloads import Role, api_group, replicas

_EACH = "*"
_UNBOUNDED = 2**31 - 1
"""KubeRay's default for `maxReplicas`."""


def _ray(cluster: str) -> list[Json]:
    group = f"{cluster}.workerGroupSpecs.*"
    wanted = {"path": f"{group}.replicas", "default": 0, "unless": f"{group}.suspend"}
    bounds = {"atLeast": [f"{group}.minReplicas"], "atMost": [f"{group}.maxReplicas"]}
    scaled = {"scalesTo": bounds["atMost"], "scalesIf": f"{cluster}.enableInTreeAutoscaling"}
    return [
        {"path": f"{cluster}.headGroupSpec.template", "name": "head", "count": []},
        {
            "path": f"{group}.template",
            "nameFrom": f"{group}.groupName",
            "count": [wanted | bounds | scaled, f"{group}.numOfHosts"],
        },
    ]


def _scale(*names: str) -> list[str]:
    return [f"spec.template.metadata.annotations[autoscaling.knative.dev/{n}]" for n in names]


_GROUP = "spec.leaderWorkerTemplate"
_JOB = "spec.replicatedJobs.*"
_TRAINING = {"PyTorch": "pytorch", "TF": "tf", "XGBoost": "xgb", "Paddle": "paddle", "JAX": "jax"}
_STARTING = _scale("min-scale", "minScale", "initial-scale", "initialScale")

KNOWN: dict[str, Any] = {
    "CloneSet.apps.kruise.io": "spec.template",
    # Unlike a Deployment's, its `replicas` has no default. A `test` one scales down when it is up.
    "DeploymentConfig.apps.openshift.io": {
        "path": "spec.template",
        "count": [{"path": "spec.replicas", "default": 0, "unless": "spec.test"}],
    },
    "JobSet.jobset.x-k8s.io": {
        "path": f"{_JOB}.template.spec.template",
        "nameFrom": f"{_JOB}.name",
        "count": [
            f"{_JOB}.replicas",
            {
                "path": f"{_JOB}.template.spec.parallelism",
                "atMost": [f"{_JOB}.template.spec.completions"],
            },
        ],
    },
    "LeaderWorkerSet.leaderworkerset.x-k8s.io": [
        {
            "path": f"{_GROUP}.leaderTemplate",
            "otherwise": f"{_GROUP}.workerTemplate",
            "name": "leader",
            "count": ["spec.replicas"],
        },
        {
            "path": f"{_GROUP}.workerTemplate",
            "name": "worker",
            "count": ["spec.replicas", {"path": f"{_GROUP}.size", "minus": 1}],
        },
    ],
    "RayCluster.ray.io": _ray("spec"),
    "RayService.ray.io": _ray("spec.rayClusterConfig"),
    "RayJob.ray.io": [
        *_ray("spec.rayClusterSpec"),
        {"path": "spec.submitterPodTemplate", "name": "submitter", "count": []},
    ],
    **{
        f"{name}Job.kubeflow.org": f"spec.{field}ReplicaSpecs.*.template"
        for name, field in _TRAINING.items()
    },
    "MPIJob.kubeflow.org": [
        {"path": "spec.mpiReplicaSpecs.Launcher.template", "name": "launcher"},
        {
            "path": "spec.mpiReplicaSpecs.Worker.template",
            "name": "worker",
            "count": [{"path": "spec.mpiReplicaSpecs.Worker.replicas", "default": 0}],
        },
    ],
    "Job.batch.volcano.sh": {
        "path": "spec.tasks.*.template",
        "nameFrom": "spec.tasks.*.name",
        "count": [{"path": "spec.tasks.*.replicas", "default": 0}],
    },
    # A new revision must start one pod to become ready, even if it then scales to zero.
    "Service.serving.knative.dev": {
        "path": "spec.template",
        "count": [
            {
                "path": _STARTING[0],
                "atLeast": [*_STARTING[1:], 1],
                "scalesTo": _scale("max-scale", "maxScale"),
            }
        ],
    },
    "ScaledJob.keda.sh": {
        "path": "spec.jobTargetRef.template",
        "count": [
            {
                "path": "spec.minReplicaCount",
                "atLeast": [1],
                "scalesTo": ["spec.maxReplicaCount", 100],
            },
            {"path": "spec.jobTargetRef.parallelism", "atMost": ["spec.jobTargetRef.completions"]},
        ],
    },
}


def kinds_of(rows: Mapping[str, Any]) -> set[str]:
    return {key.partition(".")[0] for key in rows}


def roles_of(workload: Json, kind: str, rows: Mapping[str, Any]) -> list[Role] | None:
    """None if no row describes the kind. Raises ShapeError if a user's row finds no template."""
    key = f"{kind}.{api_group(workload.get('apiVersion'))}"
    own = rows.get(key) or rows.get(kind)
    if not (row := own or KNOWN.get(key)):
        return None
    entries = [{"path": e} if isinstance(e, str) else e for e in _as_list(row)]
    roles: dict[Path, Role] = {}
    for entry in entries:
        for role in _roles(workload, entry):
            if same := roles.get(role.path):
                count = (role.replicas or 0) + (same.replicas or 0)
                role = role._replace(replicas=count, most=role.most + same.most)
            roles[role.path] = role
    if own and not roles and not any(entry.get("optional") for entry in entries):
        path = tuple(step for step in _steps(entries[0]["path"]) if step != _EACH)
        raise ShapeError(path, f"a pod template, as `podTemplates` says of {kind}")
    return list(roles.values())


def _roles(workload: Json, entry: Json) -> Iterator[Role]:
    found = list(_expand(workload, _steps(entry["path"]), (), ()))
    if not found and "otherwise" in entry:
        found = list(_expand(workload, _steps(entry["otherwise"]), (), ()))
    for path, keys in found:
        written = _read(workload, entry["nameFrom"], keys) if "nameFrom" in entry else None
        name = written if isinstance(written, str) else entry.get("name")
        count = most = 1 if "count" in entry else replicas(workload, path)
        for factor in _as_list(entry.get("count", [])):
            now, scaled = _numbers(workload, factor, keys)
            count, most = count * now, most * scaled
        yield Role(path, name or "-".join(map(str, keys)).lower() or dotted(path[-1:]), count, most)


def _expand(value: Any, steps: Path, path: Path, keys: Path) -> Iterator[tuple[Path, Path]]:
    """The paths of the pod templates that are there, each with what its `*` stood for."""
    if not steps:
        if isinstance(value, dict) and value.get("spec") is not None:
            yield path, keys
    elif steps[0] != _EACH:
        yield from _expand(dig(value, steps[:1]), steps[1:], (*path, steps[0]), keys)
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _expand(item, steps[1:], (*path, key), (*keys, key))


def _numbers(workload: Json, factor: Any, keys: Path) -> tuple[int, int]:
    """As it stands, and at the most that it is scaled to."""

    def whole(source: str | int) -> int | None:
        value = _read(workload, source, keys) if isinstance(source, str) else source
        if isinstance(value, str) and re.fullmatch("[0-9]{1,9}", value):
            return int(value)
        return value if type(value) is int else None

    def bounds(side: str) -> list[int]:
        return [bound for bound in map(whole, factor.get(side, ())) if bound is not None]

    factor = factor if isinstance(factor, dict) else {"path": factor}
    if "unless" in factor and _read(workload, factor["unless"], keys) is True:
        return 0, 0
    number = factor.get("default", 1) if (given := whole(factor["path"])) is None else given
    count = most = max([min([number, *bounds("atMost")]), *bounds("atLeast")])
    if "scalesIf" not in factor or _read(workload, factor["scalesIf"], keys) is True:
        most = max([count, *(each for each in bounds("scalesTo")[:1] if each < _UNBOUNDED)])
    minus = factor.get("minus", 0)
    return max(count - minus, 0), max(most - minus, 0)


def _read(workload: Json, path: str, keys: Path) -> Any:
    remaining = iter(keys)
    return dig(workload, tuple(next(remaining, s) if s == _EACH else s for s in _steps(path)))


@lru_cache(maxsize=256)
def _steps(path: str) -> Path:
    found = re.findall(r"\[([^]]+)\]|([^.[]+)", path)
    return tuple(int(key) if key.isdecimal() else key or name for key, name in found)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
