"""The files of KUTTL and Chainsaw tests that are patterns for objects, and are never applied."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from policyengine.base.json_paths import dig
from policyengine.manifests.inputs.kustomization import file_values

_KUTTL = re.compile(r"\d+-(assert|errors)([-_.].*)?\.ya?ml")
_WILDCARD = re.compile(r"[*?[]")
_PARTIAL_OPERATIONS = ("assert", "error", "patch", "delete")


def chainsaw_patterns(test_file: str) -> list[str]:
    """The absolute paths, which may hold wildcards, of the partial objects that a test names."""
    directory = os.path.dirname(test_file)
    names = (name for test in file_values(test_file) for name in _files(test))
    return [os.path.normpath(os.path.join(directory, name)) for name in names]


def _files(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _files(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            file = dig(item, ("file",)) if key in _PARTIAL_OPERATIONS else None
            yield from [file] if isinstance(file, str) else _files(item)


def is_assertion(file: str, patterns: list[str]) -> bool:
    return bool(_KUTTL.fullmatch(os.path.basename(file))) or any(
        file == pattern or (_WILDCARD.search(pattern) and fnmatchcase(file, pattern))
        for pattern in patterns
    )
