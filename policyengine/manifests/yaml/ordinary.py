"""The quick way to read YAML: rapidyaml turns an ordinary document into JSON."""

import gc
import json
import re
from typing import Any

import ryml

from policyengine.manifests.yaml.allowed import is_allowed, is_printable
from policyengine.manifests.yaml.scalars import VALUES

_PREAMBLE = re.compile(r"(?>(?: *+(?:#.*+|\r)?\n)*) *+")
_DECODER = json.JSONDecoder(parse_int=VALUES.__getitem__, parse_float=VALUES.__getitem__)


def read_ordinary(text: str) -> tuple[Any, int] | None:
    """A document's value and where it starts, unless it needs the care of `values.py`."""
    start = _PREAMBLE.match(text).end()  # type: ignore[union-attr]
    blank = start == len(text)
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    content = text.encode(errors="surrogatepass")
    if not (text.endswith("\n") and is_printable(content) and is_allowed(text)):
        return None
    if blank:
        return None, 0
    try:
        tree = ryml.parse_in_arena(content)
        # `emit_json` never frees its result. A buffer that is too small gives IndexError.
        emitted = str(ryml.emit_json_in_place(tree, bytearray(3 * len(content) + 999)), "utf-8")
        value = _DECODER.raw_decode(emitted)[0]
    except (ryml.ExceptionBasic, IndexError, ValueError):
        return None
    # It writes `inf` as `".inf"`, and `.inf` too.
    if '.inf"' in emitted or '.nan"' in emitted:
        return None
    # Of a repeated key, JSON has kept only one.
    return (value, start) if _count(value) == tree.size() else None


def _count(value: Any) -> int:
    """How many values it holds. The collector lists a dict's values and a list's items, in C."""
    count, level = 0, [value]
    while level:
        count += len(level)
        level = gc.get_referents(*level)
    return count
