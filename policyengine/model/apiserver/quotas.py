"""ResourceQuotas, as far as one object can break them with the namespace otherwise empty."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from policyengine.base.json_paths import Json, dig, items_at, mapping_at, mappings_at
from policyengine.base.quantity import ZERO, Quantity
from policyengine.model import selectors
from policyengine.model.apiserver.classes import priority_class_of
from policyengine.model.context import Context
from policyengine.model.pod import Amounts, Cause, Pod, QoS, amounts_at
from policyengine.model.qos import COUNTED
from policyengine.model.resource_names import STANDARD, is_extended, is_hugepages

_ONE = Quantity.of(1)
_COUNTED_BY_NAME = (
    *("configmaps", "persistentvolumeclaims", "replicationcontrollers", "resourcequotas"),
    *("secrets", "services"),
)


class Quota(NamedTuple):
    title: str
    hard: Amounts
    scopes: selectors.Selector
    """An object's scopes are as its labels, of which a class has the class's name as its value."""


def read_quota(item: Json) -> Quota:
    spec = mapping_at(item, "spec", ())
    selector = mapping_at(spec, "scopeSelector", ("spec",))
    terms = mappings_at(selector, "matchExpressions", ("spec", "scopeSelector"))
    names = spec.get("scopes")
    terms = terms + [{"scopeName": each} for each in (names if isinstance(names, list) else ())]
    title = f"ResourceQuota `{dig(item, ('metadata', 'name'))}`"
    return Quota(title, amounts_at(spec, "hard", ("spec",)), tuple(map(_requirement, terms)))


def _requirement(term: Json) -> selectors.Requirement:
    values = term.get("values")
    return selectors.Requirement(
        str(term.get("scopeName")),
        str(term.get("operator") or "Exists"),
        tuple(map(str, values)) if isinstance(values, list) else (),
    )


def quotas_in(context: Context, namespace: str | None) -> list[Quota]:
    quotas = {repr(q): q for q in map(read_quota, context.objects("ResourceQuota", namespace))}
    return [quotas[key] for key in sorted(quotas)]


def _covering(quotas: list[Quota], scopes: Callable[[], Json], of_pods: bool) -> Iterator[Quota]:
    """A quota with scopes covers only pods, or with `VolumeAttributesClass` only claims."""
    for quota in quotas:
        is_for_kind = all((each.key != "VolumeAttributesClass") == of_pods for each in quota.scopes)
        if not quota.scopes:
            yield quota
        elif is_for_kind and selectors.selects(quota.scopes, scopes()):
            names = " and ".join(dict.fromkeys(each.key for each in quota.scopes))
            yield quota._replace(title=f"{quota.title} (scope {names})")


def _scopes_of(pod: Pod, context: Context) -> Json:
    is_terminating = pod.spec.get("activeDeadlineSeconds") is not None
    scopes = {
        "Terminating" if is_terminating else "NotTerminating": "",
        "BestEffort" if pod.qos == QoS.BestEffort else "NotBestEffort": "",
    }
    default = priority_class_of(pod, context)
    if name := pod.spec.get("priorityClassName") or (default and default.name):
        scopes["PriorityClass"] = name
    for term in _affinity_terms(pod):
        if dig(term, ("namespaces",)) or dig(term, ("namespaceSelector",)) is not None:
            scopes["CrossNamespacePodAffinity"] = ""
    return scopes


def _affinity_terms(pod: Pod) -> Iterator[object]:
    for side in "podAffinity", "podAntiAffinity":
        for strength, steps in ("required", ()), ("preferred", ("podAffinityTerm",)):
            field = f"{strength}DuringSchedulingIgnoredDuringExecution"
            yield from (dig(each, steps) for each in items_at(pod.spec, "affinity", side, field))


def quotas_of(pod: Pod, context: Context) -> Iterator[Quota]:
    """Those that cover the pod."""
    quotas = context.derived(quotas_in, pod.namespace)
    return _covering(quotas, lambda: _scopes_of(pod, context), of_pods=True)


def quota_breaches(pod: Pod, context: Context) -> Iterator[Cause]:
    for source, hard, _ in quotas_of(pod, context):
        for key, most in hard.items():
            if key in ("pods", "count/pods") and most < _ONE:
                yield Cause(None, "", key, f"{source} allows no pods")
            elif tracked := _tracked(key):
                yield from _breaches(pod, *tracked, most, source)


def excesses(item: Json, resource: str, quotas: list[Quota]) -> Iterator[str]:
    """A sentence for each bound that it alone is past. `resource` is like `jobs.batch`."""
    used = _usage(item, resource)
    if resource != "persistentvolumeclaims":
        quotas = [each for each in quotas if not each.scopes]
    name = dig(item, ("spec", "volumeAttributesClassName"))
    scopes = {"VolumeAttributesClass": name} if name else {}
    for source, hard, _ in _covering(quotas, lambda: scopes, of_pods=False):
        for key, amount in used.items():
            if key in hard and amount > hard[key]:
                yield f"it needs {amount} of `{key}`, and {source} allows {hard[key]} in all"


def _usage(item: Json, resource: str) -> Amounts:
    used = {f"count/{resource}": _ONE} | ({resource: _ONE} if resource in _COUNTED_BY_NAME else {})
    spec = mapping_at(item, "spec", ())
    if resource == "persistentvolumeclaims":
        used["requests.storage"] = storage_of(spec)
        beta = dig(item, ("metadata", "annotations", "volume.beta.kubernetes.io/storage-class"))
        if name := beta or spec.get("storageClassName"):
            prefix = f"{name}.storageclass.storage.k8s.io/"
            used |= {prefix + key: used[key] for key in (resource, "requests.storage")}
    elif resource == "services" and spec.get("type") in ("NodePort", "LoadBalancer"):
        ports = mappings_at(spec, "ports", ("spec",))
        if spec.get("allocateLoadBalancerNodePorts") is False:
            ports = [port for port in ports if port.get("nodePort")]
        used["services.nodeports"] = Quantity.of(len(ports))
        used["services.loadbalancers"] = _ONE if spec["type"] == "LoadBalancer" else ZERO
    return used


def storage_of(claim_spec: Json) -> Quantity:
    resources = mapping_at(claim_spec, "resources", ("spec",))
    return amounts_at(resources, "requests", ("spec", "resources")).get("storage", ZERO)


def charge(pod: Pod, key: str) -> Quantity:
    """What one pod counts against a key of `hard`."""
    if key in ("pods", "count/pods"):
        return _ONE
    return _used(pod, *tracked) if (tracked := _tracked(key)) else ZERO


def _used(pod: Pod, side: str, name: str) -> Quantity:
    used = pod.total(side).get(name, ZERO)
    return used + pod.overhead.get(name, ZERO) if used or side == "requests" else used


def _tracked(key: str) -> tuple[str, str] | None:
    """The side and the resource that a key of `hard` counts."""
    if key in STANDARD or is_hugepages(key):
        return "requests", key
    side, _, name = key.partition(".")
    if side == "limits" and name in STANDARD:
        return side, name
    if side == "requests" and (name in STANDARD or is_hugepages(name) or is_extended(name)):
        return side, name
    return None


def _breaches(pod: Pod, side: str, name: str, most: Quantity, source: str) -> Iterator[Cause]:
    if name in COUNTED and not pod.uses_pod_resources:
        for container in pod.all_containers:
            if name not in getattr(container.resources, side):
                lack = container.resources.phrase(side, name)
                sentence = f"{container.title} has {lack}, which {source} insists on"
                yield Cause(container, side, name, sentence)
    if (used := _used(pod, side, name)) > most:
        sentence = f"one pod's {name} {side} come to {used}, and {source} allows {most} in all"
        yield Cause(None, side, name, sentence)
