"""IP addresses and ranges, read as the API server reads them: it allows leading zeros."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network


class Doubt(NamedTuple):
    state: str
    meant: str


def _without_zeros(number: str) -> str:
    return number.lstrip("0") or number[:1]


def _as_written(text: str) -> "IPv4Address | IPv6Address | None":
    if not text or "%" in text or not (":" in text or text[-1].isdigit()):
        return None
    from ipaddress import ip_address

    head, colon, tail = text.rpartition(":")
    try:
        return ip_address(head + colon + ".".join(map(_without_zeros, tail.split("."))))
    except ValueError:
        return None


def address(text: str) -> "IPv4Address | IPv6Address | None":
    """An IPv4 address within an IPv6 one counts as the former."""
    found = _as_written(text)
    return getattr(found, "ipv4_mapped", None) or found


def network(text: str) -> "IPv4Network | IPv6Network | None":
    host, _, bits = text.partition("/")
    start = _as_written(host)
    if start is None or not (bits.isascii() and bits.isdigit()):
        return None
    from ipaddress import ip_network

    try:
        return ip_network(f"{start}/{_without_zeros(bits)}", strict=False)
    except ValueError:
        return None


def canonical(text: str) -> str | None:
    """The usual spelling of an address or a range."""
    found = network(text) if "/" in text else address(text)
    return None if found is None else str(found)


def ambiguity(text: str) -> Doubt | None:
    """Why programs may read an address or a range differently."""
    host, slash, bits = text.partition("/")
    meant, start = canonical(text), _as_written(host)
    if meant is None or start is None:
        return None
    numbers = [*host.rpartition(":")[2].split("."), bits] if "." in host else [bits]
    if any(number != _without_zeros(number) for number in numbers):
        return Doubt("has a leading zero, which some programs read as octal", meant)
    if start != address(host):
        return Doubt("is an IPv4 address written as IPv6", meant)
    if slash and meant.partition("/")[0] != str(start):
        return Doubt("has bits set past its prefix", meant)
    return None


def address_fault(text: str) -> str | None:
    return "is not an IP address" if address(text) is None else None


def cidr_fault(text: str) -> str | None:
    if network(text) is not None:
        return None
    if (single := address(text)) is not None:
        return f"is no range; one address is `{single}/{single.max_prefixlen}`"
    return "is not a range of addresses, such as `10.0.0.0/8`"


def reachable_fault(text: str, version: int | None = None) -> str | None:
    """The form of an endpoint's address, and of a Service's external ones."""
    found = address(text)
    if found is None or version not in (None, found.version):
        return f"is not an IP{f'v{version}' if version else ''} address"
    first = found.packed[:3]
    link_multicast = (
        first == b"\xe0\0\0" if found.version == 4 else first[0] == 255 and first[1] & 15 == 2
    )
    if found.is_unspecified or found.is_loopback or found.is_link_local or link_multicast:
        return "cannot be reached from another machine"
    return None


def canonical_fault(text: str) -> str | None:
    usual = canonical(text)
    return None if usual in (None, text) else f"must be written `{usual}`"
