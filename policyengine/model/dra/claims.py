"""What ResourceClaims ask for, and what an export says that they were given."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from policyengine.base.errors import MissingContext
from policyengine.base.json_paths import Json, Path, ShapeError, mapping_at
from policyengine.model.dra import fields
from policyengine.model.dra.slices import DeviceId
from policyengine.model.node_selection import Term, texts_at

_OF_REQUEST = ("name", "deviceClassName", "selectors", "allocationMode", "count")

Key = tuple[str, str]
"""The namespace and name of a ResourceClaim."""


class Request(NamedTuple):
    name: str
    device_class: str
    selectors: tuple[str, ...] = ()
    size: int | None = 1
    """None for all the devices that it selects."""


class Constraint(NamedTuple):
    attribute: str
    requests: tuple[str, ...]
    """Empty for all of the claim's."""


class Spec(NamedTuple):
    requests: tuple[Request, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    resource: str = ""
    """The extended resource that it stands for, on the nodes where no device plugin has that."""
    obstacle: MissingContext | None = None
    """Why it cannot be allocated here."""


class Claim(NamedTuple):
    name: str
    """As the pod calls it."""
    spec: Spec
    key: Key | None = None
    """None if each pod gets one of its own."""


class Claims:
    """Those of one pod template. `give_up` is told if it turns out that they cannot be judged."""

    def __init__(
        self, owner: str, give_up: Callable[[MissingContext], object], running: bool
    ) -> None:
        self.owner = owner
        self.running = running
        self.give_up = give_up
        self.each: list[Claim] = []
        self.absent = ""
        """Says what they name that is known not to exist."""


class Exported(NamedTuple):
    """A claim's `status`."""

    devices: tuple[DeviceId, ...]
    node_selector: tuple[Term, ...] | None
    users: tuple[str, ...]


def read_spec(item: Json, path: tuple[str, ...]) -> Spec:
    """Raises ShapeError."""
    devices, at = fields.inside(item, (*path, "devices")), (*path, "devices")
    obstacles = [fields.beyond(devices, ("requests", "constraints", "config"), "a claim")]
    requests, constraints = [], []
    for request, where in fields.entries(devices, "requests", at):
        # v1beta1 has no `exactly`, and its fields beside the name.
        exactly = mapping_at(request, "exactly", where)
        obstacles.append(fields.beyond(exactly or request, _OF_REQUEST, "a claim's request"))
        name = fields.text(request, "name", where)
        requests.append(_request(name, exactly or request, where + ("exactly",) * bool(exactly)))
    for constraint, where in fields.entries(devices, "constraints", at):
        obstacles.append(fields.beyond(constraint, ("matchAttribute", "requests"), "a claim"))
        names = texts_at(constraint, "requests", where)
        attribute = fields.text(constraint, "matchAttribute", where)
        constraints.append(Constraint(attribute, names))
    return Spec(tuple(requests), tuple(constraints), obstacle=next(filter(None, obstacles), None))


def _request(name: str, request: Json, path: Path) -> Request:
    mode = request.get("allocationMode") or "ExactCount"
    if mode not in ("ExactCount", "All"):
        raise ShapeError((*path, "allocationMode"), "ExactCount or All")
    size = None if mode == "All" else fields.number(request, "count", path) or 1
    device_class = fields.text(request, "deviceClassName", path)
    return Request(name, device_class, fields.expressions(request, path), size)


def read_status(claim: Json) -> Exported | None:
    """None unless it is allocated. Raises ShapeError."""
    status, path = fields.inside(claim, ("status",)), ("status", "allocation")
    if status.get("allocation") is None:
        return None
    results = fields.entries(
        fields.inside(claim, (*path, "devices")), "results", (*path, "devices")
    )
    devices = tuple(
        DeviceId(*(fields.text(result, key, at) for key in ("driver", "pool", "device")))
        for result, at in results
        if not result.get("adminAccess")  # That leaves the device free for others.
    )
    users = fields.entries(status, "reservedFor", ("status",))
    names = tuple(fields.text(user, "name", at) for user, at in users)
    return Exported(devices, fields.node_selector(fields.inside(claim, path), path), names)
