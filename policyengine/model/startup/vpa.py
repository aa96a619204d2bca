"""The `startupBoost` of a VerticalPodAutoscaler, as the admission controller of 1.7 applies it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from policyengine.base.fields import Fields
from policyengine.base.json_paths import Json, dig, items_at
from policyengine.base.quantity import ZERO, Quantity
from policyengine.model.adjustments import Pair, pair_of
from policyengine.model.context import Settings
from policyengine.model.pod import Amounts, Container, Pod
from policyengine.model.qos import COUNTED
from policyengine.model.startup.boost import Boost, Cpu, End, Plan

_EVERY_CONTAINER = "*"
_MARGIN = Quantity.of_milli(1)
_ASSUMED = "the VPA has its CPUStartupBoost gate on"


class _Amount(NamedTuple):
    factor: int
    added: Quantity
    seconds: int
    """How long it lasts after the pod is Ready."""


class _Policy(NamedTuple):
    amount: _Amount | None
    requests_only: bool = False
    off: bool = False
    least: Mapping[str, Quantity] = {}
    most: Mapping[str, Quantity] = {}


class VerticalPodAutoscaler:
    def __init__(self, data: Json, source: str) -> None:
        """Raises ShapeError."""
        spec = Fields(data).at("spec")
        for key in ("kind", "name"):
            spec.at("targetRef").text(key)
        self._fallback = _Policy(_amount(spec))
        self._policies = {
            item.text("containerName"): _Policy(
                _amount(item) or self._fallback.amount,
                item.data.get("controlledValues") == "RequestsOnly",
                item.data.get("mode") == "Off",
                _amounts(item.at("minAllowed")),
                _amounts(item.at("maxAllowed")),
            )
            for item in reversed(spec.at("resourcePolicy").each("containerPolicies"))
        }
        self._recommends = spec.at("updatePolicy").data.get("updateMode") != "Off"
        recommendation = Fields(data).at("status").at("recommendation")
        self._targets = {
            item.text("containerName"): _amounts(item.at("target"))
            for item in recommendation.each("containerRecommendations")
        }
        self._source = source

    @staticmethod
    def boosts(data: Json) -> bool:
        """Whether it asks for a boost at all. Most do not, and those are not ours to judge."""
        places = [data.get("spec"), *items_at(data, "spec", "resourcePolicy", "containerPolicies")]
        return any(dig(each, ("startupBoost",)) is not None for each in places)

    def plan(self, pod: Pod, settings: Settings) -> Plan:
        boosts, seconds, guessed = [], 0, False
        recommended: dict[str, dict[str | None, Pair]] = {}
        default = self._policies.get(_EVERY_CONTAINER, self._fallback)
        for container in pod.containers:
            name, policy = container.name, self._policies.get(container.name, default)
            if policy.off:
                why = 'its policy in the VPA has `mode: "Off"`'
                boosts += [Boost(name, None, why)] if policy.amount else []
                continue
            targets = self._targets.get(name, {}) if self._recommends else {}
            steady = {r: _recommended(container, r, q, policy) for r, q in targets.items()}
            for resource, pair in steady.items():
                recommended.setdefault(resource, {})[name] = pair
            if policy.amount is not None:
                guessed |= self._recommends and "cpu" not in targets
                base = Cpu(*steady["cpu"]) if "cpu" in steady else Cpu.of(container)
                boosts.append(_boost(container, base, policy, settings.most_cpu_boost))
                seconds = max(seconds, policy.amount.seconds)
        uncapped = ", and no --max-allowed-cpu-boost" if settings.most_cpu_boost is None else ""
        assumed = (_ASSUMED + uncapped, *(["the VPA has no recommendation yet"] if guessed else []))
        plan = Plan(self._source, tuple(boosts), assumptions=assumed, recommended=recommended)
        if seconds:
            return plan._replace(end=End.later, until=f"{seconds} s after the pod is Ready")
        return plan


def _amounts(holder: Fields) -> Amounts:
    return {name: holder.quantity(name) for name in COUNTED if holder.has(name)}


def _amount(holder: Fields) -> _Amount | None:
    if not holder.at("startupBoost").only("cpu").has("cpu"):
        return None
    cpu = holder.at("startupBoost").at("cpu")
    cpu.only("type", "factor", "quantity", "durationSeconds")
    seconds = cpu.whole("durationSeconds", 0) if cpu.has("durationSeconds") else 0
    kind = cpu.choice("type", ("Factor", "Quantity"))
    wanted = kind.lower()
    if cpu.one_of("factor", "quantity") != wanted:
        raise cpu.wrong(wanted, f"set, as `type` is `{kind}`")
    if wanted == "factor":
        return _Amount(cpu.whole("factor", 1), ZERO, seconds)
    return _Amount(1, cpu.quantity("quantity"), seconds)


def _recommended(container: Container, resource: str, target: Quantity, policy: _Policy) -> Pair:
    request = max(target, policy.least.get(resource, ZERO))
    request = min(request, policy.most.get(resource) or request)
    written = pair_of(container.resources, resource)
    if policy.requests_only:
        return min(request, written[1] or request), written[1]
    return request, _in_proportion(written, request, resource)


def _boost(container: Container, steady: Cpu, policy: _Policy, cap: Quantity | None) -> Boost:
    assert policy.amount is not None
    written, base = Cpu.of(container), steady.request or ZERO
    wanted = Quantity(base.nano * policy.amount.factor) + policy.amount.added
    if not wanted:
        return Boost(container.name, None, "it has no CPU request to multiply")
    request = min(wanted, cap or wanted)
    starting = Cpu(request, _in_proportion(written, request, "cpu"))
    if policy.requests_only and written.limit:
        ceiling = max(written.limit - _MARGIN, _MARGIN)
        starting = Cpu(ceiling if request > written.limit else request, written.limit)
    useless = None
    if wanted == base:
        useless = "the boost adds nothing to its request"
    elif request <= base:
        useless = f"the VPA's --max-allowed-cpu-boost of {cap} is no more than its request"
    elif (starting.request or ZERO) <= base:
        useless = f"with RequestsOnly, its request cannot rise past its limit of {written.limit}"
    return Boost(container.name, starting, useless)


def _in_proportion(written: Pair, request: Quantity, resource: str) -> Quantity | None:
    """The limit that keeps its ratio to a new request."""
    old, limit = written
    if not limit or not old:
        return limit and request
    if resource == "cpu":
        return Quantity.of_milli(limit.milli * request.milli // old.milli)
    return Quantity.of(limit.value * request.value // old.value, request.notation)
