"""The effective pod: what the API server would store for a workload's pods."""

from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from policyengine.base.errors import MissingContext
from policyengine.base.json_paths import Json, Path, ShapeError, mapping_at
from policyengine.base.quantity import ZERO, Quantity, QuantityError, parse_quantity

Amounts = dict[str, Quantity]


def amounts_at(holder: Json, key: str, path: Path) -> Amounts:
    """The resource list `holder[key]`, as the server stores it. A null amount is zero."""
    amounts = {}
    for name, written in mapping_at(holder, key, path).items():
        try:
            amounts[name] = _stored(written)
        except (QuantityError, TypeError):  # A list or a mapping is no key for the cache.
            raise ShapeError((*path, key, name), "a quantity") from None
    return amounts


@lru_cache(maxsize=1024, typed=True)
def _stored(written: object) -> Quantity:
    return ZERO if written is None else parse_quantity(written).rounded()


class QoS(StrEnum):
    """A pod's quality-of-service class."""

    BestEffort = "BestEffort"
    Burstable = "Burstable"
    Guaranteed = "Guaranteed"


class Resources:
    """A `resources` stanza after defaulting."""

    __slots__ = ("defaulted", "limits", "requests")

    def __init__(self, requests: Amounts, limits: Amounts) -> None:
        self.requests = requests
        self.limits = limits
        self.defaulted: dict[tuple[str, str], str] = {}
        """("requests" or "limits", resource) -> where a value that was not written came from."""

    @property
    def is_empty(self) -> bool:
        return not (self.requests or self.limits)

    def fill(self, side: str, defaults: Amounts, source: str) -> None:
        """Give "requests" or "limits" each of the defaults that they lack."""
        amounts: Amounts = getattr(self, side)
        for name, amount in defaults.items():
            if name not in amounts:
                amounts[name] = amount
                self.defaulted[side, name] = source

    def phrase(self, side: str, name: str) -> str:
        """Such as "no cpu limit" or "a cpu request of 1 (copied from the limit)"."""
        amount, source = getattr(self, side).get(name), self.defaulted.get((side, name))
        noun = f"{name} {side.removesuffix('s')}"
        if amount is None:
            return f"no {noun}"
        article = "an" if name.startswith(tuple("aeiou")) else "a"
        return f"{article} {noun} of {amount}" + (f" ({source})" if source else "")


class Container:
    __slots__ = ("data", "is_init", "is_sidecar", "name", "path", "resources")

    def __init__(self, data: Json, path: Path | None, resources: Resources, is_init: bool) -> None:
        self.name = str(data.get("name") or "")
        self.data = data
        self.path = path
        """Where it lies in the workload; None if a webhook injects it."""
        self.resources = resources
        self.is_init = is_init
        """True for sidecars too."""
        self.is_sidecar = is_init and data.get("restartPolicy") == "Always"

    @property
    def keeps_running(self) -> bool:
        """False for an init container that ends before the next one starts."""
        return self.is_sidecar or not self.is_init

    @property
    def title(self) -> str:
        """How a sentence refers to it."""
        role = "sidecar" if self.is_sidecar else "init container" if self.is_init else "container"
        return f"{'injected ' if self.path is None else ''}{role} `{self.name}`"


class Cause(NamedTuple):
    """An amount, present or absent, that leads to some outcome."""

    container: Container | None
    """None for the pod as a whole."""
    side: str
    """Whether it is among the "requests" or the "limits"."""
    resource: str
    sentence: str


class Pod:
    missing_networks: tuple[str, ...] = ()
    """The Multus networks, as `namespace/name`, whose definitions were not supplied."""

    def __init__(
        self,
        name: str,
        namespace: str | None,
        path: Path,
        labels: Json,
        annotations: Json,
        spec: Json,
    ) -> None:
        self.name = name
        self.namespace = namespace
        self.path = path
        """Where the template lies in the workload; empty for a Pod."""
        self.labels = labels
        self.annotations = annotations
        self.spec = spec
        """As written."""
        self.init_containers: list[Container] = []
        self.containers: list[Container] = []
        self.resources: Resources | None = None
        """Pod-level resources, where the version has them."""
        self.overhead: Amounts = {}
        self.priority: int | None = 0
        """None if it names a PriorityClass that was not supplied."""
        self.node_selector: Json = {}
        """Its own and its RuntimeClass's, as are `tolerations`."""
        self.tolerations: list[Json] = []
        self.qos = QoS.BestEffort
        self.replicas = 1
        """How many of it the workload runs at once. A DaemonSet counts one, for each node."""

    @property
    def all_containers(self) -> list[Container]:
        """In the order that the kubelet starts them."""
        return self.init_containers + self.containers

    @property
    def running_containers(self) -> list[Container]:
        """Those that run once the pod has started: the sidecars, then the app containers."""
        return [each for each in self.all_containers if each.keeps_running]

    @property
    def uses_pod_resources(self) -> bool:
        return self.resources is not None and not self.resources.is_empty

    def need_networks(self) -> None:
        """Raise MissingContext unless it is known which devices its networks ask for."""
        if self.missing_networks:
            raise MissingContext(
                "a Multus network may ask for a device, and its definition was not given",
                help="add its NetworkAttachmentDefinition with --context",
            )

    def aggregate(self, side: str) -> Amounts:
        """The most "requests" or "limits" that the containers hold at any one time."""
        # A sum is spelt like its first term, so the order of these additions is the server's.
        total: Amounts = {}
        sidecars: Amounts = {}
        starting = []
        for container in self.containers:
            _add(total, getattr(container.resources, side))
        for container in self.init_containers:
            amounts: Amounts = getattr(container.resources, side)
            if container.is_sidecar:
                _add(total, amounts)
                _add(sidecars, amounts)
            else:
                starting.append(_add(dict(amounts), sidecars))
        for amounts in starting:
            for name, amount in amounts.items():
                if name not in total or amount > total[name]:
                    total[name] = amount
        return total

    def total(self, side: str) -> Amounts:
        """The pod-level "requests" or "limits" where there are any, else the containers'."""
        total = self.aggregate(side)
        if self.resources is not None:
            total.update(getattr(self.resources, side))
        return total

    def bounds(self) -> Amounts:
        """The total limit of each resource that the pod, or every container, limits."""
        own = self.resources.limits if self.resources else {}
        return {
            name: amount
            for name, amount in self.aggregate("limits").items()
            if all(c.resources.limits.get(name) for c in self.all_containers)
        } | {name: amount for name, amount in own.items() if amount}

    def scheduled_requests(self) -> Amounts:
        """What the scheduler and the kubelet's fit check count: overhead included."""
        return _add(self.total("requests"), self.overhead)


def _add(total: Amounts, amounts: Amounts) -> Amounts:
    for name, amount in amounts.items():
        total[name] = total[name] + amount if name in total else amount
    return total
