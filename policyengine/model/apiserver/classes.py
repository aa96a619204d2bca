"""What PriorityClasses and RuntimeClasses add to a pod, and which of several classes applies."""

from collections.abc import Iterable
from typing import NamedTuple

from policyengine.base.json_paths import Json, Path, ShapeError, dig, mapping_at, mappings_at
from policyengine.model.context import Context
from policyengine.model.pod import Amounts, Pod, amounts_at

_PREEMPTS = "PreemptLowerPriority"


class PriorityClass(NamedTuple):
    value: int
    name: str
    preemption_policy: str = _PREEMPTS
    is_default: bool = False


class RuntimeClass(NamedTuple):
    name: str
    overhead: Amounts
    node_selector: Json
    tolerations: list[Json]


BUILT_IN = {
    "system-cluster-critical": PriorityClass(2_000_000_000, "system-cluster-critical"),
    "system-node-critical": PriorityClass(2_000_001_000, "system-node-critical"),
}
_NO_CLASS = PriorityClass(0, "")
_DEFAULT_MARKS = (
    "ingressclass.kubernetes.io/is-default-class",
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
)


def read_priority_class(item: Json) -> PriorityClass:
    return PriorityClass(
        _integer_at(item, "value", ()) or 0,
        str(dig(item, ("metadata", "name"))),
        str(item.get("preemptionPolicy") or _PREEMPTS),
        item.get("globalDefault") is True,
    )


def read_runtime_class(item: Json) -> RuntimeClass:
    scheduling = mapping_at(item, "scheduling", ())
    return RuntimeClass(
        str(dig(item, ("metadata", "name"))),
        amounts_at(mapping_at(item, "overhead", ()), "podFixed", ("overhead",)),
        mapping_at(scheduling, "nodeSelector", ("scheduling",)),
        mappings_at(scheduling, "tolerations", ("scheduling",)),
    )


def priority_class_of(pod: Pod, context: Context) -> PriorityClass | None:
    """None if the class is unknown. A pod that names none has the cluster's default."""
    return context.derived(_priority_classes).get(str(pod.spec.get("priorityClassName") or ""))


def runtime_class_of(pod: Pod, context: Context) -> RuntimeClass | None:
    name = pod.spec.get("runtimeClassName")
    return None if name is None else context.derived(_runtime_classes).get(str(name))


def apply_classes(pod: Pod, context: Context, as_written: bool) -> None:
    path = (*pod.path, "spec")
    written = _integer_at(pod.spec, "priority", path)
    priority_class = priority_class_of(pod, context)
    if priority_class is not None and (written is None or not as_written):
        pod.priority = priority_class.value
    elif written is not None or pod.spec.get("priorityClassName"):
        pod.priority = written

    pod.overhead = amounts_at(pod.spec, "overhead", path)
    pod.node_selector = mapping_at(pod.spec, "nodeSelector", path)
    pod.tolerations = mappings_at(pod.spec, "tolerations", path)
    if runtime_class := runtime_class_of(pod, context):
        if not (as_written and pod.overhead):
            pod.overhead = runtime_class.overhead
        pod.node_selector = runtime_class.node_selector | pod.node_selector
        pod.tolerations += [t for t in runtime_class.tolerations if t not in pod.tolerations]


def newest(classes: Iterable[Json]) -> Json | None:
    """Of equally new ones, the first by name. One that is yet to be applied is the newest."""
    by_name = sorted(classes, key=lambda item: str(dig(item, ("metadata", "name"))))
    return max(by_name, key=_created, default=None)


def default_class(kind: str, classes: Iterable[Json]) -> Json | None:
    """Of StorageClasses or IngressClasses, the one that an object gets if it names none."""
    marks = [("metadata", "annotations", m) for m in _DEFAULT_MARKS if m.startswith(kind.lower())]
    return newest(item for item in classes if any(dig(item, mark) == "true" for mark in marks))


def _created(item: Json) -> str:
    return str(dig(item, ("metadata", "creationTimestamp")) or "~")


def _integer_at(holder: Json, key: str, path: Path) -> int | None:
    value = holder.get(key)
    if value is None:
        return None
    if type(value) is not int and not (isinstance(value, float) and value.is_integer()):
        raise ShapeError((*path, key), "a whole number")
    return int(value)


def _priority_classes(context: Context) -> dict[str, PriorityClass]:
    """By name, with the default under "". Of several defaults the server takes the lowest."""
    supplied = sorted(map(read_priority_class, context.objects("PriorityClass")))
    classes = {"": _NO_CLASS} if context.settings.has_all("PriorityClass") else {}
    if defaults := [each for each in supplied if each.is_default]:
        classes[""] = min(defaults)
    return classes | {each.name: each for each in supplied} | BUILT_IN


def _runtime_classes(context: Context) -> dict[str, RuntimeClass]:
    supplied = sorted(map(read_runtime_class, context.objects("RuntimeClass")), key=repr)
    return {each.name: each for each in supplied}
