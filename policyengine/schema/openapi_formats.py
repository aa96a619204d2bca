"""The formats of text that a CRD can ask for, read as the server's Go libraries read them."""

import ipaddress
import re
from collections.abc import Callable
from datetime import UTC, datetime

from policyengine.base.durations import GO_LIMIT, SECOND, parse_duration
from policyengine.schema.syntax import is_date

# The abbreviations of each unit, and the word that its other spellings start with.
_UNIT_WORDS = (
    ("ns", "nano", 1),
    ("us µs", "micro", 10**3),
    ("ms", "milli", 10**6),
    ("s", "sec", SECOND),
    ("m", "min", 60 * SECOND),
    ("h hr", "hour", 3600 * SECOND),
    ("d", "day", 86400 * SECOND),
    ("w wk", "week", 7 * 86400 * SECOND),
)
_CLOCK = r"([01][0-9]|2[0-3]):([0-5][0-9]):([0-5][0-9])(.[0-9]+)?(z|[+-][0-9]{2}:[0-9]{2})"
_ESCAPED = r"(?:[^%]|%[0-9a-fA-F]{2})*"
_HOST = r"(?:[\w.~!$&'()*+,;=<>\"\]\x80-\U0010ffff-]|%[89a-fA-F][0-9a-fA-F]|%25|[:\[])*"
_LETTER = r"[a-zA-Z0-9$+<=>^`|~\xa1-\U0010ffff]"
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_MAILBOX = rf'(?:{_ATOM}(?:\.{_ATOM})*|"[^"]+")@(?:{_ATOM}(?:\.{_ATOM})*|\[[^\]]+\])'
_BYTE = r"\s*(0|[1-9][0-9]?|1[0-9][0-9]|2[0-4][0-9]|25[0-5])\s*"


def nanoseconds(text: str) -> int | None:
    """Of a duration: Go's `1h30m`, or else whatever in it reads like `3 days`."""
    if (length := parse_duration(text)) is not None and abs(length) < GO_LIMIT:
        return length
    amounts = [
        int(number) * size
        for number, unit in re.findall(r"(?<![0-9])([0-9]{1,18})\s*([A-Za-zµ]+)", text)
        for short, word, size in _UNIT_WORDS
        if unit.lower() in short.split() or unit.lower().startswith(word)
    ]
    return sum(amounts) if amounts else None


def moment(text: str) -> datetime | None:
    """Of a date, or a date and time."""
    try:
        parsed = datetime.fromisoformat(text.upper())
    except ValueError:
        return None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def _is_date_time(text: str) -> bool:
    day, _, clock = text.lower().partition("t")
    return is_date(day) and re.fullmatch(_CLOCK, clock.partition("t")[0]) is not None


def is_uri(text: str) -> bool:
    """An absolute URL, or an absolute path."""
    if re.search(r"[\x00-\x1f\x7f]", text):
        return False
    scheme = re.match(r"[a-zA-Z][a-zA-Z0-9+.-]*:", text)
    path = text[scheme.end() if scheme else 0 :].partition("?")[0]
    if not path.startswith("/"):
        return scheme is not None or text == "*"
    if scheme and path.startswith("//"):
        authority, _, path = path[2:].partition("/")
        user, _, host = authority.rpartition("@")
        port = (
            host.rpartition("]")[2] if host.startswith("[") else "".join(host.rpartition(":")[1:])
        )
        if not (
            re.fullmatch(r"(?:[\w.:~!$&'()*+,;=@-]|%[0-9a-fA-F]{2})*", user, re.ASCII)
            and re.fullmatch(_HOST, host)
            and (re.fullmatch(r"(:[0-9]*)?", port) or not (":" in host or host.startswith("[")))
        ):
            return False
    return re.fullmatch(_ESCAPED, path) is not None


def _is_hostname(text: str) -> bool:
    if len(text.encode(errors="replace")) > 255 or any(len(p) > 63 for p in text.split(".")):
        return False
    *labels, last = text.split(".")
    if not labels:
        return re.fullmatch(f"{_LETTER}-?{_LETTER}*", last) is not None
    inner = f"{_LETTER}(?:(?:{_LETTER}|-)*{_LETTER})?"
    return len(last) > 1 and last.isalpha() and all(re.fullmatch(inner, each) for each in labels)


def _address_bits(text: str) -> int | None:
    try:
        return None if "%" in text else ipaddress.ip_address(text).max_prefixlen
    except ValueError:
        return None


def _without_leading_zeros(text: str) -> str:
    return re.sub(r"\b0+(?=[0-9])", "", text)


def _is_cidr(text: str) -> bool:
    address, _, length = _without_leading_zeros(text).partition("/")
    bits = _address_bits(address)
    return bool(bits and re.fullmatch("[0-9]{1,3}", length) and int(length) <= bits)


def _is_isbn(text: str, length: int) -> bool:
    digits = re.sub(r"[\s-]", "", text)
    if not re.fullmatch("[0-9]{9}[0-9X]" if length == 10 else "[0-9]{13}", digits):
        return False
    values = [10 if digit == "X" else int(digit) for digit in digits]
    if length == 10:
        return sum(place * value for place, value in enumerate(values, 1)) % 11 == 0
    return (sum(values[::2]) + 3 * sum(values[1::2])) % 10 == 0


def _is_credit_card(text: str) -> bool:
    digits = re.sub("[^0-9]", "", text)
    issuers = r"4\d{12}(\d{3})?|5[1-5]\d{14}|6(011|5\d\d)\d{12}|3[47]\d{13}|3(0[0-5]|[68]\d)\d{11}"
    if not re.fullmatch(issuers + r"|(2131|1800|35\d{3})\d{11}", digits):
        return False
    doubled = "".join(str(2 * int(digit)) for digit in digits[-2::-2])
    return sum(map(int, doubled + digits[::-2])) % 10 == 0


def _like(pattern: str) -> Callable[[str], bool]:
    return lambda text: re.fullmatch(pattern, text, re.ASCII) is not None


def _uuid(version: str = "H", variant: str = "H") -> Callable[[str], bool]:
    pattern = f"H{{8}}-?H{{4}}-?{version}H{{3}}-?{variant}H{{3}}-?H{{12}}"
    return _like(pattern.replace("H", "[0-9a-fA-F]"))


FORMATS: dict[str, tuple[Callable[[str], bool], str]] = {
    "bsonobjectid": (_like("[0-9a-fA-F]{24}"), "24 hexadecimal digits"),
    "byte": (
        _like("(?=.)(?:B{4})*(?:BB==|BBB=)?".replace("B", "[A-Za-z0-9+/]")),
        "base64",
    ),
    "cidr": (_is_cidr, "a range such as `10.0.0.0/8`"),
    "creditcard": (_is_credit_card, "a card number"),
    "date": (is_date, "a date such as `2025-01-31`"),
    "datetime": (_is_date_time, "a time such as `2025-01-31T12:00:00Z`"),
    "duration": (lambda text: nanoseconds(text) is not None, "a duration such as `1h30m`"),
    "email": (
        lambda text: bool(
            re.fullmatch(rf"{_MAILBOX}(\s*\(.*\))?|[^<@]*<{_MAILBOX}>", text.strip())
        ),
        "an email address",
    ),
    "hexcolor": (_like("#?([0-9a-fA-F]{3}){1,2}"), "a colour such as `#ff0000`"),
    "hostname": (_is_hostname, "a host name"),
    "ipv4": (
        lambda text: "." in text and _address_bits(_without_leading_zeros(text)) is not None,
        "an IPv4 address",
    ),
    "ipv6": (lambda text: _address_bits(text) == 128, "an IPv6 address"),
    "isbn": (lambda text: _is_isbn(text, 10) or _is_isbn(text, 13), "an ISBN"),
    "isbn10": (lambda text: _is_isbn(text, 10), "an ISBN of 10 digits"),
    "isbn13": (lambda text: _is_isbn(text, 13), "an ISBN of 13 digits"),
    "mac": (
        _like(
            r"HH([:-])HH((\1HH){4}|(\1HH){6}|(\1HH){18})|H{4}((\.H{4}){2,3}|(\.H{4}){9})".replace(
                "H", "[0-9a-fA-F]"
            )
        ),
        "a MAC address",
    ),
    "rgbcolor": (_like(rf"rgb\({_BYTE},{_BYTE},{_BYTE}\)"), "a colour such as `rgb(255,0,0)`"),
    "ssn": (_like(r"\d{3}[- ]\d{2}[- ]\d{4}"), "a social security number"),
    "uri": (is_uri, "an absolute URL or path"),
    "uuid": (_uuid(), "a UUID"),
    "uuid3": (_uuid("3"), "a UUID of version 3"),
    "uuid4": (_uuid("4", "[89abAB]"), "a UUID of version 4"),
    "uuid5": (_uuid("5", "[89abAB]"), "a UUID of version 5"),
}
"""By name without its dashes: the test, and what passes it. The server ignores other formats."""
