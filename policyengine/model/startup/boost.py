"""A start-up boost, whatever its mechanism: new CPU values for containers, until an event."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from policyengine.base.quantity import Quantity
from policyengine.model.adjustments import Pair, adjusted, pair_of
from policyengine.model.pod import Container, Pod


class Cpu(NamedTuple):
    request: Quantity | None
    limit: Quantity | None

    @staticmethod
    def of(container: Container) -> Cpu:
        return Cpu(*pair_of(container.resources, "cpu"))


class Boost(NamedTuple):
    """What a mechanism does to one container that it names."""

    container: str
    starting: Cpu | None
    """None if the container is skipped."""
    useless: str | None = None
    """Why the container starts no faster, if the boost has no effect."""


class End(StrEnum):
    """When a boost ends."""

    before_start = "before_start"
    ready = "ready"
    later = "later"


class Plan(NamedTuple):
    """What one mechanism does to one pod."""

    source: str
    boosts: tuple[Boost, ...] = ()
    end: End = End.ready
    until: str = "the pod is Ready"
    timed: bool = False
    """It ends even if the pod is never Ready."""
    assumptions: tuple[str, ...] = ()
    recommended: Mapping[str, Mapping[str | None, Pair]] = {}
    """By resource and container, what replaces the manifest's values, with or without a boost."""

    def cancelled(self, reason: str) -> Plan:
        boosts = tuple(Boost(boost.container, None, reason) for boost in self.boosts)
        return self._replace(boosts=boosts, assumptions=())

    def starting(self, pod: Pod) -> Pod:
        values: dict[str | None, Pair] = {
            each.container: each.starting for each in self.boosts if each.starting
        }
        return adjusted(self.steady(pod), "cpu", values, f"boosted by {self.source}")

    def steady(self, pod: Pod) -> Pod:
        for resource, values in self.recommended.items():
            pod = adjusted(pod, resource, values, f"recommended by {self.source}")
        return pod
