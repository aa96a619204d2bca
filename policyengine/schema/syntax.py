"""The forms of text that few fields have. Each function gives what is wrong, or None.

Names, labels and paths are in `model/name_syntax.py`. No answer here quotes a part of encoded
text, which may be a Secret's.
"""

import binascii
import re

from policyengine.model import addresses
from policyengine.model import name_syntax as names
from policyengine.model.resource_names import STANDARD, is_hugepages

_TIME = r"(\d{4})-(\d\d)-(\d\d)T(\d\d?):(\d\d):(\d\d)%s(?:Z|[-+]\d\d:\d\d)"
COUNTED = (
    *("pods", "services", "secrets", "configmaps", "resourcequotas", "replicationcontrollers"),
    *("persistentvolumeclaims", "services.nodeports", "services.loadbalancers"),
)
_RESOURCES = (
    *(f"{side}{name}" for side in ("", "requests.", "limits.") for name in STANDARD),
    *("requests.storage", *COUNTED),
)


def decoded(text: str) -> bytes | None:
    """Base64 as Go reads it: padded, with line breaks passed over."""
    bare = text.replace("\n", "").replace("\r", "")
    if len(bare) % 4 or bare.endswith("==="):
        return None
    try:
        return binascii.a2b_base64(bare, strict_mode=True)
    except ValueError:
        return None


def base64_fault(text: str) -> str | None:
    return "is not base64" if decoded(text) is None else None


def certificate_request_fault(text: str) -> str | None:
    """The request itself, and its signature, are not looked into."""
    if b"-----BEGIN CERTIFICATE REQUEST-----" in (decoded(text) or b""):
        return None
    return "is not a PEM block of the type CERTIFICATE REQUEST, in base64"


def is_date(text: str) -> bool:
    """Such as `2025-01-31`."""
    from datetime import date

    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def time_fault(text: str, fraction: str = r"(?:[.,]\d+)?", example: str = "") -> str | None:
    from datetime import datetime

    if parts := re.fullmatch(_TIME % fraction, text, re.ASCII):
        year, month, day, hour, minute, second = map(int, parts.groups())
        try:
            datetime(year or 4, month, day, hour, minute, second)
        except ValueError:
            return "is no date and time of the calendar"
        return None
    return f"is not a time such as `2024-01-15T10:00:00{example}Z`"


def micro_time_fault(text: str) -> str | None:
    return time_fault(text, r"[.,]\d{6}", ".000000")


def finalizer_fault(text: str) -> str | None:
    if "/" in text or text in ("kubernetes", "orphan", "foregroundDeletion"):
        return names.qualified_name_fault(text)
    return "has no domain, as `example.com/cleanup` has"


def resource_fault(text: str) -> str | None:
    """What a quota may name."""
    if "/" in text or text in _RESOURCES or is_hugepages(text.removeprefix("requests.")):
        return names.qualified_name_fault(text)
    return "is no standard resource, and has no domain or `count/` before it"


def limit_type_fault(text: str) -> str | None:
    if "/" in text:
        return names.qualified_name_fault(text)
    known = text in ("Container", "Pod", "PersistentVolumeClaim")
    return None if known else "is not `Container`, `Pod` or `PersistentVolumeClaim`"


def seccomp_profile_fault(text: str) -> str | None:
    if text.startswith("localhost/"):
        return names.relative_path_fault(text.removeprefix("localhost/"))
    known = text in ("runtime/default", "docker/default", "unconfined")
    return None if known else "is not `runtime/default`, `unconfined` or `localhost/PATH`"


def deletion_cost_fault(text: str) -> str | None:
    fits = re.fullmatch(r"0|-[0-9]{1,10}|[1-9][0-9]{0,9}", text) and -(2**31) <= int(text) < 2**31
    return None if fits else "is not a whole number of 32 bits"


def windows_user_fault(text: str) -> str | None:
    *domains, user = text.split("\\")
    if len(domains) > 1 or re.search(r"[\x00-\x1f\x7f]", text) or "" in domains:
        return "is neither `USER` nor `DOMAIN\\USER`"
    if not user.strip(". ") or len(user) > 104 or re.search(r'["/:;|=,+*?<>@\[\]]', user):
        return "is not a Windows user's name"
    return None


def indexes(text: str) -> list[range] | None:
    """Those that text such as `1,3-5` names, which must rise."""
    spans: list[range] = []
    for term in text.split(","):
        ends = re.fullmatch(r"\+?([0-9]{1,18})(?:-\+?([0-9]{1,18}))?", term)
        if not ends or (ends[2] and int(ends[2]) <= int(ends[1])):
            return None
        if spans and int(ends[1]) < spans[-1].stop:
            return None
        spans.append(range(int(ends[1]), int(ends[2] or ends[1]) + 1))
    return spans


def indexes_fault(text: str) -> str | None:
    return None if indexes(text) else "is not a rising list of indexes, such as `1,3-5`"


# --- Hosts and URLs


def cluster_ip_fault(text: str) -> str | None:
    return (
        None
        if text == "None"
        else addresses.address_fault(text) and "is not an IP address or `None`"
    )


def cidrs_fault(text: str) -> str | None:
    fault = text.strip() and any(addresses.cidr_fault(each.strip()) for each in text.split(","))
    return "is not a list of ranges, such as `10.0.0.0/8,192.168.0.0/16`" if fault else None


def search_domain_fault(text: str) -> str | None:
    part = r"_?[a-z0-9]([-_a-z0-9]*[a-z0-9])?"
    name = text.removesuffix(".")
    fits = len(name) <= 253 and all(re.fullmatch(part, each) for each in name.split("."))
    return None if fits or text == "." else "is not a domain name in lower case"


def domain_fault(text: str, parts: int = 2) -> str | None:
    if fault := names.subdomain_fault(text):
        return fault
    example = "policy.example.com" if parts > 2 else "example.com"
    return None if text.count(".") + 1 >= parts else f"has fewer parts than `{example}`"


def domain_path_fault(text: str) -> str | None:
    domain, _, path = text.partition("/")
    if names.subdomain_fault(domain) or not re.fullmatch(r"[-A-Za-z0-9/._~%!$&'()*+,;=:]+", path):
        return "is not a domain and a path, such as `example.com/controller`"
    return None


def signer_fault(text: str) -> str | None:
    domain, _, name = text.partition("/")
    if domain_fault(domain) or any(map(names.subdomain_fault, name.split("."))):
        return "is not a domain and a name, such as `example.com/signer`"
    return "is closed to new requests" if text == "kubernetes.io/legacy-unknown" else None


def plain_url_path_fault(text: str) -> str | None:
    if found := re.search(r"//|/\.\.?(/|$)|%2[fF]", text):
        return f"holds `{found[0]}`"
    return None


def url_pattern_fault(text: str) -> str | None:
    fits = text.startswith("/") and not re.search(r"//| |\*", text.removesuffix("/*"))
    return None if fits or text == "*" else "is not a path such as `/healthz` or `/healthz/*`"


def service_path_fault(text: str) -> str | None:
    if not text.startswith("/"):
        return "does not start with `/`"
    steps = text[1:].removesuffix("/").split("/") if text != "/" else []
    fault = next(filter(None, map(names.subdomain_fault, steps)), None)
    return fault and f"has a part that {fault}"


def webhook_url_fault(text: str) -> str | None:
    from urllib.parse import urlsplit

    try:
        url = urlsplit(text)
    except ValueError:
        return "is not a URL"
    if url.scheme != "https" or not url.netloc:
        return "does not start with `https://` and a host"
    if "@" in url.netloc or url.query or url.fragment:
        return "has a user, a query or a fragment"
    is_sound = re.fullmatch(r"(\[.*\]|[^ :{}|\\^`]*)(:[0-9]*)?", url.netloc) and text.isprintable()
    is_sound = is_sound and not re.search("%(?![0-9a-fA-F]{2})", text)
    return None if is_sound and text == text.lstrip() else "is not a URL"


# --- Devices


def attribute_fault(text: str) -> str | None:
    domain, slash, name = text.rpartition("/")
    if "/" in domain:
        return None  # The server overlooks it.
    if slash and (fault := names.driver_fault(domain)):
        return f"has a domain that {fault}"
    fits = name.isascii() and name.isidentifier() and len(name) <= 32
    return None if fits else "does not end in a name of at most 32 letters, digits and `_`"


def full_attribute_fault(text: str) -> str | None:
    return attribute_fault(text) if "/" in text else "has no domain, as `example.com/numa` has"


def request_reference_fault(text: str) -> str | None:
    return next(filter(None, map(names.dns_label_fault, text.split("/", 1))), None)


def pool_fault(text: str) -> str | None:
    fault = next(filter(None, map(names.subdomain_fault, text.split("/"))), None)
    return fault or ("is longer than 253 characters" if text[253:] else None)
