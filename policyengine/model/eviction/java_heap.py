"""The heap that a container's Java is told it may use."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from policyengine.base.json_paths import Json, Path
from policyengine.base.quantity import Quantity

_OPTION = (
    r"""(?:^|[\s"']|[A-Z_]{3}=)(?:-J)?"""
    r"""(-Xmx|-XX:(?:MaxHeapSize|MaxRAM|MaxRAMPercentage|MaxRAMFraction)=)([^\s"';]*)"""
)
# Start scripts make `-Xmx` of variables such as MAX_HEAP_SIZE, SOLR_HEAP and JVM_XMX.
_SIZE_VARIABLE = r"(?!.*(?:MIN|INIT|NEW|OFF|NON|NODE))(?:.*_)?(?:(?:MAX)?HEAP(?:_?SIZE|_MAX)?|XMX)"
_BITS = {"": 0, "k": 10, "m": 20, "g": 30, "t": 40}
_LONGEST = 30
"""Longer than any size."""
_SMALL_MEMORY = 256 << 20
"""Below about this much, the JVM goes by MinRAMPercentage instead."""


class Heap(NamedTuple):
    size: Quantity
    path: Path
    """Within the container."""
    setting: str


def max_heap(container: Json, memory_limit: Quantity | None = None) -> Heap | None:
    """The smallest that is set, as which setting wins is up to the image. None if one is unknown.

    A size wins over a share of the memory limit, as it does in the JVM.
    """
    if not _may_set_heap(container):
        return None
    settings: dict[str, list[tuple[Path, str, str]]] = {}
    for path, option, value, written in _settings(container):
        settings.setdefault(option, []).append((path, value, written))
    if not settings:
        return None
    stated = [_bytes(value) for _, value, _ in settings.get("MaxRAM", ())]
    memory = (
        min(stated, key=lambda each: each or 0) if stated else memory_limit and memory_limit.value
    )
    if sizes := settings.get("MaxHeapSize"):
        found = [(_bytes(value), path, written) for path, value, written in sizes]
    else:
        found = [
            (_share(option, value, memory or 0), path, written)
            for option in ("MaxRAMPercentage", "MaxRAMFraction")
            for path, value, written in settings.get(option, ())
        ]
    size, path, written = min(found, key=lambda each: each[0] or 0, default=(None, (), ""))
    return Heap(Quantity.of(size, "binary"), path, written) if size else None


def _may_set_heap(container: Json) -> bool:
    """Most containers run no Java, and this tells so in a third of the time."""
    words = [*_items(container, "command"), *_items(container, "args")]
    for item in _items(container, "env"):
        words += item.values() if isinstance(item, dict) else ()
    text = " ".join([word for word in words if isinstance(word, str)])
    return "-X" in text or "HEAP" in text or "XMX" in text


def _bytes(value: str) -> int | None:
    match = re.fullmatch("([0-9]{1,20})([kmgt]?)", value.lower())
    return int(match[1]) << _BITS[match[2]] if match else None


def _share(option: str, value: str, memory: int) -> int | None:
    if memory < _SMALL_MEMORY or not re.fullmatch(r"[0-9]{1,3}(\.[0-9]{0,9})?", value):
        return None
    share = float(value) / 100 if option == "MaxRAMPercentage" else 1 / max(float(value), 1)
    return int(memory * share) >> 20 << 20


def _settings(container: Json) -> Iterator[tuple[Path, str, str, str]]:
    """Each option with its value, and as it is written. Within one list or text, the last wins."""
    variables: dict[str, tuple[Path, str]] = {}
    for index, item in enumerate(_items(container, "env")):
        if isinstance(item, dict) and isinstance(value := item.get("value"), str):
            variables[str(item.get("name"))] = ("env", index, "value"), value
    words: list[tuple[Path, str]] = [
        ((key, index), item)
        for key in ("command", "args")
        for index, item in enumerate(_items(container, key))
        if isinstance(item, str) and "-X" in item
    ]
    for texts in [words, *([each] for each in variables.values() if "-X" in each[1])]:
        last = {}
        for path, text in texts:
            for option, value in re.findall(_OPTION, text):
                if reference := re.fullmatch(r"\$[({]?(\w++)[)}]?(\w*)", value):
                    value = variables.get(reference[1], ((), "?"))[1][:_LONGEST] + reference[2]
                name = "MaxHeapSize" if option == "-Xmx" else option[4:-1]
                last[name] = path, name, value, option + value
        yield from last.values()
    for name, (path, value) in variables.items():
        is_size = ("HEAP" in name or "XMX" in name) and re.fullmatch(_SIZE_VARIABLE, name)
        # Without a unit, some scripts mean bytes and others megabytes.
        if is_size and re.fullmatch("[0-9]+[kmgKMG]", value):
            yield path, "MaxHeapSize", value, f"{name}={value}"


def _items(container: Json, key: str) -> list[object]:
    items = container.get(key)
    return items if isinstance(items, list) else []
