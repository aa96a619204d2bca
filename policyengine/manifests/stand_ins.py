"""Two valid values to try in each field that is not known yet."""

import copy
import re
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from policyengine.base.json_paths import Json, Path, dig
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.unknowns import PLACEHOLDER, Unknown

Pair = tuple[Any, Any]

_CHOICES: dict[str, list[Pair]] = {
    "imagePullPolicy": [("Always", "IfNotPresent")],
    "restartPolicy": [("Always", "Always"), ("Never", "OnFailure")],
    "protocol": [("TCP", "UDP")],
    "type": [("LoadBalancer", "NodePort"), ("RollingUpdate", "Recreate")],
    "schedule": [("* * * * *", "0 0 1 1 *")],
    "accessModes": [("ReadWriteOnce", "ReadWriteMany")],
    "maxReplicas": [(10, 100)],
}
_AMOUNTS = ("requests", "limits", "hard", "overhead", "capacity", "min", "max", "default")
_NUMBER = r"[rR]eplicas|parallelism|completions|backoffLimit|runAs\w+|fsGroup|Seconds"
# Small, usual and large.
_CPU, _BYTES, _COUNT = ("1m", "1", "16"), ("16Mi", "1Gi", "64Gi"), ("1", "1", "2")
_FORMS: list[Pair] = [
    ("1", "3"),
    ("192.0.2.1", "198.51.100.1"),
    ("192.0.2.0/24", "198.51.100.0/24"),
    ("1m", "1h"),
    ("https://example.com", "https://example.org"),
]


def word(placeholder: str, side: int) -> str:
    """Valid as any name, and as base64. One placeholder gets one word, in every object."""
    return f"z{'qx'[side]}{zlib.crc32(placeholder.encode(errors='replace')) >> 8:06x}"


def pairs(unknown: Unknown, data: Json) -> list[Pair]:
    """The likeliest first. The last leaves the field out, for when no value is valid."""
    path, text = unknown.path, unknown.text
    if not text:
        return [(unknown.likely or word("", 0), word("", 1))]
    key = next(step for step in reversed(path) if isinstance(step, str))
    port = zlib.crc32(text.encode(errors="replace")) % 1000
    ports = [(30000 + port, 31000 + port)]
    words = [(with_words(text, 0), with_words(text, 1))]
    likely = _CHOICES.get(key, [])
    if key == "sizeLimit" or (len(path) > 1 and path[-2] in (*_AMOUNTS, "defaultRequest")):
        likely = [_amounts(unknown, key, data)]
    elif len(path) > 1 and path[-2] in ("labels", "matchLabels", "nodeSelector", "selector"):
        likely = []
    elif key.endswith(("port", "Port")) or key == "number":
        likely = ports
    elif not likely and re.search(f"(?:{_NUMBER})$", key):
        likely = [(1, 3)]
    forms = [(re.sub(PLACEHOLDER, a, text), re.sub(PLACEHOLDER, b, text)) for a, b in _FORMS]
    absent = (None, None) if path[-1] == key else (text, text)
    return [*likely, *words, (1, 3), (True, False), *forms, *ports, absent]


def with_words(text: str, side: int) -> str:
    """With a `word` in the place of each placeholder."""
    return re.sub(PLACEHOLDER, lambda match: word(match[0], side), text)


def _amounts(unknown: Unknown, name: str, data: Json) -> Pair:
    """A request first equals its limit and then lies below it, so the two differ in QoS."""
    sized = name.endswith(("memory", "storage", "sizeLimit")) or name.startswith("hugepages-")
    small, usual, large = _CPU if name.endswith("cpu") else _BYTES if sized else _COUNT
    side = unknown.path[-2]
    other = dig(data, (*unknown.path[:-2], "limits" if side == "requests" else "requests", name))
    if other == unknown.text:
        return usual, large
    known = other is not None and not re.search(PLACEHOLDER, str(other))
    first = other if known else usual
    # Only these can be overcommitted.
    if other is not None and name not in ("cpu", "memory", "ephemeral-storage"):
        return first, first if known else large
    return first, small if side in ("requests", "min", "defaultRequest") else large


def with_values(data: Json, values: Mapping[Path, Any]) -> Json:
    """A copy, which shares all that is not on the way to one of the paths."""
    top = dict(data)
    for path, value in values.items():
        holder: Any = top
        for step in path[:-1]:
            inner = dig(holder, (step,))
            holder[step] = {} if inner is None else copy.copy(inner)
            holder = holder[step]
            if not isinstance(holder, dict | list):
                break
        else:
            if isinstance(holder, dict) or isinstance(path[-1], int):
                holder[path[-1]] = value
    return top


def as_neighbour(manifest: Manifest) -> Manifest | None:
    """The object as others in its scope see it; None if a guessed number could mislead them."""
    chosen = [(each, pairs(each, manifest.data)[0]) for each in manifest.unknowns]
    if any(each.text and not is_name(each, pair) for each, pair in chosen):
        return None
    return manifest.filled(with_values(manifest.data, {e.path: pair[0] for e, pair in chosen}))


def is_name(unknown: Unknown, pair: Pair) -> bool:
    return bool(pair[0] == with_words(unknown.text, 0))


def spellings(unknowns: Iterable[Unknown], side: int) -> dict[str, str]:
    """The placeholder that each word stands for."""
    found = (match for each in unknowns for match in re.finditer(PLACEHOLDER, each.text))
    return {word(match[0], side): match[0] for match in found}
