"""A pod's requests and limits one resource at a time, and the bounds on them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Annotated

from policyengine.base.json_paths import Path, dig
from policyengine.base.quantity import Quantity
from policyengine.facts.origins import Origin, WrittenAt
from policyengine.facts.subject import Amounts, Container, Pod
from policyengine.language.declare import fact, fact_of, needs, settable
from policyengine.model import pod as model
from policyengine.model import resource_names
from policyengine.model.apiserver import limit_ranges
from policyengine.model.context import Context

_SIDES = {"request": "requests", "limit": "limits"}


class Demand:
    """What one container, or the pod as a whole, asks of one resource."""

    resource: Annotated[str, "The resource's name."]
    container: Annotated[Container | None, "Who asks; absent for `spec.resources`."]
    request: Annotated[Quantity | None, "The request after defaulting."]
    is_standard: Annotated[bool, "Whether it is CPU, memory or ephemeral storage."]

    def __init__(self, pod: Pod, container: Container | None, held: model.Resources, resource: str):
        self.resource = resource
        self.container = container
        self.request = held.requests.get(resource)
        self.is_standard = resource in resource_names.STANDARD
        self.pod = pod
        self._held = held

    @settable
    @fact
    def limit(self) -> Quantity | None:
        """The limit after defaulting."""
        return self._held.limits.get(self.resource)

    @fact
    def holder(self) -> str:
        """How a sentence refers to the container, or to `spec.resources`."""
        return "`spec.resources`" if self.container is None else self.container.title

    @fact
    def is_extended(self) -> bool:
        """Whether the resource has a domain other than `kubernetes.io`, as a device does."""
        return resource_names.is_extended(self.resource)

    @fact
    def is_hugepages(self) -> bool:
        """Whether the resource's name starts with `hugepages-`."""
        return resource_names.is_hugepages(self.resource)

    @fact
    def page_size(self) -> Quantity | None:
        """The size in the name of hugepages, if that is a whole number of bytes."""
        return resource_names.page_size(self.resource) if self.is_hugepages else None

    @fact
    def name_fault(self) -> str | None:
        """Why no container can ask for a resource of this name."""
        return resource_names.resource_name_fault(self.resource)

    @fact
    def has_cpu_or_memory(self) -> bool:
        """Whether the same container, or `spec.resources`, names CPU or memory."""
        return not {"cpu", "memory"}.isdisjoint(self._held.requests | self._held.limits)

    @fact
    def request_is_written(self) -> bool:
        """Whether the request is in the manifest, and not defaulted or injected."""
        return self._is_written("requests")

    @fact
    def limit_is_written(self) -> bool:
        """Whether the limit is in the manifest, and not defaulted or injected."""
        return self._is_written("limits")

    @fact
    def limit_is_from_limit_range(self) -> bool:
        """Whether a LimitRange gave the limit."""
        return self.container is not None and ("limits", self.resource) in self._held.defaulted

    @fact
    def null_side(self) -> str | None:
        """Which of "request" and "limit" is written with no value."""
        for word, side in _SIDES.items():
            path = self._path(side)
            if path and self._is_written(side) and dig(self.pod.subject.object, path) is None:
                return word
        return None

    @fact
    def outgrows_suffixes(self) -> bool:
        """Whether an amount is a multiple of 1000E, which the server stores without its scale."""
        return any(each.outgrows_suffixes for each in (self.request, self.limit) if each)

    @property
    def title(self) -> str:
        return f"{self.resource} in {self.holder}"

    @property
    def name(self) -> str | None:
        """Findings take their container from it."""
        return self.container.name if self.container else None

    def origin(self, field: str | None) -> Origin | None:
        word = self.null_side if field == "null_side" else field
        if word in _SIDES:
            side = _SIDES[word]
            return Origin(self._path(side), self._held.defaulted.get((side, self.resource)))
        if field in (None, "resource"):
            side = "requests" if self.request_is_written else "limits"
            return Origin(self._path(side), on_key=field is not None)
        return None

    def _is_written(self, side: str) -> bool:
        held, key = self._held, (side, self.resource)
        present = self.resource in getattr(held, side) and key not in held.defaulted
        return present and self._path(side) is not None

    def _path(self, side: str) -> Path | None:
        holder = _holder(self.pod.model, self.container.model if self.container else None)
        return holder and (*holder, "resources", side, self.resource)


class Breach(WrittenAt):
    """An amount that a LimitRange or a ResourceQuota does not allow."""

    sentence: Annotated[str, "The amount, and the bound that it breaks."]
    resource: Annotated[str, "The resource's name."]
    side: Annotated[str, 'Whether the amount is among the "requests" or the "limits".']
    of_pod: Annotated[bool, "Whether it is the pod's total, and not one container's amount."]

    def __init__(self, cause: model.Cause, pod: model.Pod) -> None:
        self.sentence = cause.sentence
        self.resource = cause.resource
        self.side = cause.side
        self.of_pod = cause.container is None
        self.title = cause.container.title if cause.container else None
        self.name = cause.container.name if cause.container else None
        holder = _holder(pod, cause.container)
        self._path = holder and (*holder, "resources", cause.side, cause.resource)


def _holder(pod: model.Pod, container: model.Container | None) -> Path | None:
    return (*pod.path, "spec") if container is None else container.path


@fact_of(Pod)
def demands(pod: Pod) -> list[Demand]:
    """One for each resource that a container, or `spec.resources`, has a request or limit of."""
    found = [
        Demand(pod, container, container.model.resources, name)
        for container in pod.all_containers
        for name in container.model.resources.requests
    ]
    if (own := pod.model.resources) is not None:
        found += [Demand(pod, None, own, name) for name in own.requests | own.limits]
    return found


@fact_of(Pod)
def container_requests(pod: Pod) -> Amounts:
    """The most that its containers request at any one time."""
    return pod.model.aggregate("requests")


@needs("LimitRange")
@fact_of(Pod)
def limit_range_breaches(pod: Pod) -> list[Breach]:
    """How it breaks the LimitRanges of its namespace, with any operator's boost applied."""
    return _breaches(pod, limit_ranges.limit_range_breaches)


@needs("ResourceQuota")
@fact_of(Pod)
def quota_breaches(pod: Pod) -> list[Breach]:
    """How it alone breaks the quotas that cover it, with any operator's boost applied."""
    from policyengine.model.apiserver import quotas

    return _breaches(pod, quotas.quota_breaches)


def _breaches(
    pod: Pod, find: Callable[[model.Pod, Context], Iterable[model.Cause]]
) -> list[Breach]:
    causes = dict.fromkeys(find(pod.created, pod.subject.context))
    return [Breach(cause, pod.created) for cause in causes]
