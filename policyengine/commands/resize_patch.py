"""Applies a patch, as `kubectl patch` takes it, to the pod that a workload is running."""

from __future__ import annotations

import json
from typing import Any

from policyengine.base.errors import Error
from policyengine.base.json_paths import Json, Path, dig, pointer_steps
from policyengine.evaluator.patches import Patched
from policyengine.facts.subject import Subject
from policyengine.manifests.yaml.stream import documents
from policyengine.schema.updates.merge import merged

TYPES = ("strategic", "merge", "json")
_POD = {"$ref": "io.k8s.api.core.v1.Pod"}
_POD_FIELDS = ("containers", "initContainers", "resources")


def read_patch(text: str, file: str | None = None) -> Any:
    """JSON or YAML, as kubectl takes either."""
    found = list(documents(file or "the patch", text))
    for document in found:
        if document.failure:
            raise document.error(document.failure)
    if len(found) > 1:
        raise Error("a patch is a single document", file)
    return found[0].value if found else None


def patched(running: Subject, patch: Any, patch_type: str | None) -> Json:
    """The workload afterwards. The patch may be for one of its pods, or for the workload."""
    patch_type = patch_type or ("json" if isinstance(patch, list) else "strategic")
    if patch_type not in TYPES:
        raise Error(f"the type of a patch is one of {', '.join(TYPES)}, not `{patch_type}`")
    if not isinstance(patch, list if patch_type == "json" else dict):
        shape = "a list of operations" if patch_type == "json" else "a mapping"
        raise Error(f"a patch of type `{patch_type}` must be {shape}")
    stored, template = _as_stored(running), running.pod.model.path
    if patch_type == "json":
        for operation in patch:
            _operate(stored, operation, template)
        return stored.data
    is_for_pod = any(dig(patch, ("spec", key)) is not None for key in _POD_FIELDS)
    own = patch if is_for_pod else dig(patch, template)
    if not isinstance(own, dict) or not isinstance(own.get("spec"), dict):
        hint = 'write it like {"spec":{"containers":[{"name":"app","resources":{...}}]}}'
        raise Error("the patch does not reach the pod's `spec`", help=hint)
    # A merge patch is a strategic one that knows no schema, and so replaces lists whole.
    schema, minor = _POD if patch_type == "strategic" else {}, running.context.version.minor
    pod = merged(dig(stored.data, template), None, {"spec": _plain(own["spec"])}, schema, minor)
    stored.set((*template, "spec"), pod["spec"])
    return stored.data


def _as_stored(running: Subject) -> Patched:
    """With defaults written in: a request that was copied from a limit does not follow a patch."""
    stored, pod = Patched(running.object), running.pod.model
    holders = [(each.path, each.resources) for each in pod.all_containers]
    for path, resources in [*holders, ((*pod.path, "spec"), pod.resources)]:
        for side, name in resources.defaulted if path and resources else ():
            assert path is not None
            stored.set((*path, "resources", side, name), str(getattr(resources, side)[name]))
    return stored


def _plain(value: Any) -> Any:
    """Without `$setElementOrder`, which kubectl writes into the patches that it computes."""
    if isinstance(value, list):
        return list(map(_plain, value))
    if not isinstance(value, dict):
        return value
    kept = {key: item for key, item in value.items() if not key.startswith("$setElementOrder/")}
    if directive := next((key for key in kept if key.startswith("$")), None):
        raise Error(f"the directive `{directive}` is not modelled", help="give NEW as a manifest")
    return {key: _plain(item) for key, item in kept.items()}


def _operate(target: Patched, operation: Any, template: Path) -> None:
    """One operation of RFC 6902."""
    action = dig(operation, ("op",))
    if action not in ("add", "replace", "remove", "test", "copy", "move"):
        raise Error(f"`{json.dumps(operation)}` is not an operation of a JSON Patch")
    path = _located(target, operation.get("path"), template, action in ("add", "copy", "move"))
    if action in ("copy", "move"):
        source = _located(target, operation.get("from"), template, False)
        value = dig(target.data, source)
        if action == "move":
            target.remove(source)
    elif action != "remove" and "value" not in operation:
        raise Error(f"the patch's `{action}` of `{operation['path']}` has no `value`")
    else:
        value = operation.get("value")
    holder = dig(target.data, path[:-1])
    if action == "remove":
        target.remove(path)
    elif action == "test":
        if dig(target.data, path) != value:
            raise Error(f"the patch's test of `{operation['path']}` fails")
    elif action != "replace" and isinstance(holder, list):
        target.set(path[:-1], [*holder[: int(path[-1])], value, *holder[int(path[-1]) :]])
    else:
        target.set(path, value)


def _located(target: Patched, pointer: Any, template: Path, may_be_new: bool) -> Path:
    if not isinstance(pointer, str) or not pointer.startswith("/"):
        raise Error(f"`{pointer}` is not a path of a JSON Patch")
    steps = pointer_steps(pointer)
    is_for_pod = steps[0] == "spec" and any(key in steps[1:2] for key in _POD_FIELDS)
    path = template if is_for_pod else ()
    for at, step in enumerate(steps, 1):
        holder, index = dig(target.data, path), None
        if isinstance(holder, list):
            is_number = step.isascii() and step.isdigit() and len(step) < 9
            index = len(holder) if step == "-" else int(step) if is_number else len(holder) + 1
        path = (*path, step if index is None else index)
        has_place = isinstance(holder, dict) or (index is not None and index <= len(holder))
        # The server stores `resources` for every container, if only an empty one.
        if (
            step == "resources"
            and "containers" in str(path[-3:-2]).lower()
            and not target.has(path)
        ):
            target.set(path, {})
        if not (target.has(path) or (may_be_new and has_place and at == len(steps))):
            raise Error(f"the patch names `{pointer}`, and the pod has nothing there")
    return path
