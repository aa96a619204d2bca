"""The syntax of names, labels and paths. Each function gives what is wrong, or None."""

from collections.abc import Callable

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_LOWER = _LETTERS + "0123456789"
_MIXED = _LOWER + _LETTERS.upper()
_LABEL_LENGTH = 63
_SUBDOMAIN_LENGTH = 253
_PORT_NAME_LENGTH = 15
_METADATA_FIELDS = ("metadata.name", "metadata.namespace", "metadata.uid")
_FILE_FIELDS = (*_METADATA_FIELDS, "metadata.labels", "metadata.annotations")
_VARIABLE_FIELDS = (
    *_METADATA_FIELDS,
    *("spec.nodeName", "spec.serviceAccountName"),
    *("status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs"),
)


def dns_label_fault(text: str, longest: int = _LABEL_LENGTH) -> str | None:
    """The form of container, volume and namespace names."""
    return _fault(text, longest, _LOWER, "-", "lower-case letters, digits and `-`")


def subdomain_fault(text: str) -> str | None:
    """The form of most objects' names."""
    fault = _fault(text, _SUBDOMAIN_LENGTH, _LOWER, "-.", "lower-case letters, digits, `-` and `.`")
    if fault is None and (".." in text or ".-" in text or "-." in text):
        return "needs a letter or digit on both sides of each `.`"
    return fault


def label_value_fault(text: str) -> str | None:
    allowed = "letters, digits, `-`, `_` and `.`"
    return _fault(text, _LABEL_LENGTH, _MIXED, "-_.", allowed) if text else None


def qualified_name_fault(text: str) -> str | None:
    """The form of label keys: a name, with an optional domain and `/` before it."""
    domain, slash, name = text.rpartition("/")
    if "/" in domain:
        return "has more than one `/`"
    if slash and (fault := subdomain_fault(domain)):
        return f"has a domain that {fault}"
    fault = label_value_fault(name) if name else "is empty"
    return f"has a part after the `/` that {fault}" if slash and fault else fault


def port_name_fault(text: str) -> str | None:
    if fault := dns_label_fault(text, _PORT_NAME_LENGTH):
        return fault
    if "--" in text:
        return "has two `-` in a row"
    return None if text.strip("0123456789-") else "has no letter; a port number takes no quotes"


def annotation_key_fault(text: str) -> str | None:
    return qualified_name_fault(text.lower())


def name_prefix_fault(
    text: str, whole: Callable[[str], str | None] = subdomain_fault
) -> str | None:
    """The start of a name, which may end in `-`."""
    return whole(text[:-2] + "a" if text[1:].endswith("-") else text)


def path_segment_fault(text: str) -> str | None:
    """The form of names that need only fit in a URL, such as a Role's."""
    if text in (".", ".."):
        return "cannot be a name"
    return next((f"holds `{each}`" for each in "/%" if each in text), None)


def driver_fault(text: str) -> str | None:
    """The form of a storage or device driver's name."""
    if len(text) > _LABEL_LENGTH:
        return f"is longer than {_LABEL_LENGTH} characters"
    return subdomain_fault(text.lower())


def percentage_fault(text: str, most: int | None = None) -> str | None:
    digits = text.removesuffix("%")
    if not (digits != text and digits.isascii() and digits.isdigit()):
        return "is neither a percentage nor a number without quotes"
    return f"is above {most}%" if most is not None and float(digits) > most else None


def host_fault(text: str) -> str | None:
    from policyengine.model.addresses import address

    if address(text) is not None:
        return "is an address, not a host name"
    return subdomain_fault(text.removeprefix("*."))


def data_key_fault(text: str) -> str | None:
    """The form of a ConfigMap's or Secret's keys."""
    if len(text) > _SUBDOMAIN_LENGTH:
        return f"is longer than {_SUBDOMAIN_LENGTH} characters"
    if text == "." or text.startswith(".."):
        return "is `.` or starts with `..`"
    return _stray(text, _MIXED + "-_.", "letters, digits, `-`, `_` and `.`")


def variable_fault(text: str) -> str | None:
    allowed = text.isascii() and text.isprintable() and "=" not in text
    return None if allowed else "holds `=`, or a character that is not printable ASCII"


def padding_fault(text: str) -> str | None:
    return None if text == text.strip() else "starts or ends with white space"


def path_fault(text: str) -> str | None:
    return "holds `..`" if ".." in text.split("/") else None


def relative_path_fault(text: str) -> str | None:
    return "is not a relative path" if text.startswith("/") else path_fault(text)


def file_path_fault(text: str) -> str | None:
    """The form of a file's path in a volume, where the kubelet has names that start with `..`."""
    return relative_path_fault(text) or ("starts with `..`" if text.startswith("..") else None)


def absolute_path_fault(text: str) -> str | None:
    return None if text.startswith("/") else "is not an absolute path"


def variable_field_fault(text: str) -> str | None:
    """What an environment variable's `fieldRef` may name."""
    return None if text == "spec.host" else _field_fault(text, _VARIABLE_FIELDS)


def file_field_fault(text: str) -> str | None:
    """What a volume's `fieldRef` may name."""
    return _field_fault(text, _FILE_FIELDS)


def _field_fault(text: str, fields: tuple[str, ...]) -> str | None:
    if text in fields:
        return None
    field, _, key = text.removesuffix("']").partition("['")
    if text.endswith("']") and field in ("metadata.labels", "metadata.annotations"):
        fault = qualified_name_fault(key if field == "metadata.labels" else key.lower())
        return fault and f"has a key that {fault}"
    return f"is not metadata.labels['KEY'], metadata.annotations['KEY'] or {', '.join(fields)}"


def resource_field_fault(text: str) -> str | None:
    side, _, name = text.partition(".")
    known = name in ("cpu", "memory", "ephemeral-storage") or name.startswith("hugepages-")
    if known and side in ("requests", "limits"):
        return None
    return "is not a request or limit, such as `limits.cpu` or `requests.memory`"


def _fault(text: str, longest: int, ends: str, inside: str, allowed: str) -> str | None:
    if not text:
        return "is empty"
    if len(text) > longest:
        return f"is longer than {longest} characters"
    if fault := _stray(text, ends + inside, allowed):
        return fault
    if text[0] in inside or text[-1] in inside:
        return "does not start and end with a letter or digit"
    return None


def _stray(text: str, characters: str, allowed: str) -> str | None:
    rest = text.lstrip(characters)
    return f"holds `{rest[0]}`, where only {allowed} are allowed" if rest else None
