"""Durations, image references, versions and addresses, read from text."""

from __future__ import annotations

import re
from typing import Annotated, Any

from policyengine.base.durations import GO_UNITS, SECOND, parse_duration
from policyengine.base.errors import BadValue
from policyengine.base.quantity import Quantity
from policyengine.language.declare import function

_DURATION_UNITS = GO_UNITS | {"d": 86400 * SECOND, "w": 604800 * SECOND}
_VERSION = (
    r"v?([0-9]{1,20})(?:\.([0-9]{1,20}))?(?:\.([0-9]{1,20}))?(?:-([\w.-]{1,200}))?(?:\+[\w.-]+)?"
)
_DOCKER_HUB = "docker.io"


@function
def duration(text: str) -> Quantity:
    """The seconds in a text such as `90s`, `1h30m` or `7d`. Any other text is an error."""
    if (length := parse_duration(text, _DURATION_UNITS)) is None:
        raise BadValue(f"`{text}` is not a duration", help="write it like 30s, 5m or 1h30m")
    return Quantity(length)


class ImageReference:
    """An image's name, as a container runtime reads it."""

    registry: Annotated[str, "Its host and port; `docker.io` if it names none."]
    repository: Annotated[str, "Its path there, such as `library/nginx`."]
    tag: Annotated[str | None, "Its tag, if one is written."]
    digest: Annotated[str | None, "Such as `sha256:...`."]

    def __init__(self, text: str) -> None:
        name, _, digest = text.partition("@")
        host, slash, path = name.partition("/")
        if not slash or not ({".", ":"} & {*host} or host == "localhost" or host != host.lower()):
            host, path = _DOCKER_HUB, name
        path, _, tag = path.partition(":")
        self.registry = _DOCKER_HUB if host == f"index.{_DOCKER_HUB}" else host
        official = self.registry == _DOCKER_HUB and "/" not in path
        self.repository = f"library/{path}" if official else path
        self.tag, self.digest = tag or None, digest or None

    def __str__(self) -> str:
        tag, digest = self.tag and f":{self.tag}", self.digest and f"@{self.digest}"
        return f"{self.registry}/{self.repository}{tag or ''}{digest or ''}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ImageReference) and vars(self) == vars(other)


@function
def image(text: str) -> ImageReference:
    """The parts of an image's name. It prints in full: `docker.io/library/nginx:1`."""
    return ImageReference(text)


class Version:
    """A semantic version. Two can be compared, and `1.2.0-rc.1` comes before `1.2.0`."""

    ORDERED = True

    major: Annotated[int, "Its first number."]
    minor: Annotated[int, "Its second; 0 if it is left out."]
    patch: Annotated[int, "Its third; 0 if it is left out."]
    prerelease: Annotated[str | None, "What follows a `-`."]

    def __init__(self, match: re.Match[str]) -> None:
        self._text = match[0]
        self.major, self.minor, self.patch = (int(part or 0) for part in match.group(1, 2, 3))
        self.prerelease = match[4]
        parts = match[4].split(".") if match[4] else []
        ranks = [(0, int(part)) if part.isdigit() else (1, part) for part in parts]
        self.order: tuple[Any, ...] = (self.major, self.minor, self.patch, not ranks, ranks)

    def __str__(self) -> str:
        return self._text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Version) and self.order == other.order


@function
def version(text: str | None) -> Version | None:
    """The version that a text such as `v1.2.3` or `1.2` spells; absent if it spells none."""
    match = re.fullmatch(_VERSION, text or "", re.ASCII)
    return match and Version(match)


@function
def in_cidr(address: str, cidr: str) -> bool:
    """Whether an IP address, or all of a range, lies in the range. Other text lies in none."""
    from ipaddress import ip_network

    try:
        outer: Any = ip_network(cidr, strict=False)
    except ValueError:
        raise BadValue(f"`{cidr}` is not a range", help="write it like 10.0.0.0/8") from None
    try:
        inner = ip_network(address, strict=False)
    except ValueError:
        return False
    return inner.version == outer.version and inner.subnet_of(outer)
