"""Finds where a decoded value breaks the OpenAPI keywords of a CRD's schema.

`validate.py` is for the server's own schemas, in which null and empty text mean unset. A JSON
Schema library would use Python's regular expressions, and knows nothing of updates.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from policyengine.base.json_paths import Json, Path
from policyengine.base.regex import regex
from policyengine.schema import registry, validate
from policyengine.schema.custom import structure
from policyengine.schema.custom.structure import EMBEDDED, INT_OR_STRING, LIST_TYPE
from policyengine.schema.openapi_formats import FORMATS
from policyengine.schema.validate import Violation

_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
}
_SIZES: dict[type, str] = {str: "Length", list: "Items", dict: "Properties"}


def types_of(schema: Json) -> list[str]:
    if schema.get(INT_OR_STRING):
        return ["integer", "string"]
    return [schema["type"]] if schema.get("type") else []


def is_a(value: Any, name: str) -> bool:
    if isinstance(value, bool):
        return name == "boolean"
    if name == "integer" and isinstance(value, int):
        return -(2**63) <= value < 2**63  # A larger one is read as a float.
    return isinstance(value, _TYPES[name])


def violations(value: Any, schema: Json, path: Path = (), old: Any = None) -> Iterator[Violation]:
    """`old` is what an update replaces."""
    if structure.is_unchanged(value, old, schema):
        return
    types = types_of(schema)
    if value is None:
        if types and not schema.get("nullable"):
            yield Violation("type", path, value, schema)
        elif schema.get("enum"):
            yield Violation("enum", path, value, schema)
        return
    if types and not any(is_a(value, each) for each in types):
        yield Violation("type", path, value, schema)
        return
    for keyword in _broken_keywords(value, schema):
        yield Violation(keyword, path, value, schema)
    if isinstance(value, dict):
        for key in schema.get("required") or ():
            if key not in value:
                yield Violation("required", (*path, key or ""), value, schema)
    elif isinstance(value, list) and not (isinstance(old, list) and any(_repeats(old, schema))):
        for index in _repeats(value, schema):
            yield Violation("repeats", (*path, index), value[index], schema)
    yield from _combinations(value, schema, path)
    before = structure.counterparts(value, old, schema)
    for step, item, inner in structure.children(value, schema):
        yield from violations(item, inner, (*path, step), before.get(step))


def _broken_keywords(value: Any, schema: Json) -> Iterator[str]:
    if schema.get("enum") and value not in schema["enum"]:
        yield "enum"
    if size := _SIZES.get(type(value)):
        if len(value) < (schema.get(f"min{size}") or 0):
            yield f"min{size}"
        if (most := schema.get(f"max{size}")) is not None and len(value) > most:
            yield f"max{size}"
    if isinstance(value, str):
        if schema.get("pattern") and not _matches(schema["pattern"], value):
            yield "pattern"
        known = FORMATS.get((schema.get("format") or "").replace("-", ""))
        if known and not known[0](value):
            yield "format"
    elif is_a(value, "number"):
        yield from _broken_bounds(value, schema)


def _matches(pattern: str, text: str) -> bool:
    return regex(pattern).search(text.encode(errors="replace").decode()) is not None


def _broken_bounds(value: float, schema: Json) -> Iterator[str]:
    for keyword, sign in ("minimum", -1), ("maximum", 1):
        if (bound := schema.get(keyword)) is not None:
            exclusive = f"exclusive{keyword.title()}"
            if sign * value > sign * bound or (value == bound and schema.get(exclusive)):
                yield exclusive if schema.get(exclusive) else keyword
    if (factor := schema.get("multipleOf")) and abs(value) < 2**63:
        times = value / factor
        if abs(times - round(times)) > 1e-9 * abs(times):
            yield "multipleOf"


def _repeats(items: list[Any], schema: Json) -> Iterator[int]:
    seen = set()
    for index, item in enumerate(items if schema.get(LIST_TYPE) in ("map", "set") else ()):
        identity = structure.identity(item, schema)
        if identity is not None and identity in seen:
            yield index
        seen.add(identity)


def _combinations(value: Any, schema: Json, path: Path) -> Iterator[Violation]:
    for part in schema.get("allOf") or ():
        yield from violations(value, part, path)
    if schema.get("anyOf") and not any(_fits(value, each) for each in schema["anyOf"]):
        yield Violation("anyOf", path, value, schema)
    if schema.get("oneOf") and sum(_fits(value, each) for each in schema["oneOf"]) != 1:
        yield Violation("oneOf", path, value, schema)
    if schema.get("not") is not None and _fits(value, schema["not"]):
        yield Violation("not", path, value, schema)


def _fits(value: Any, schema: Json) -> bool:
    return next(violations(value, schema), None) is None


def header_violations(value: Any, schema: Json, path: Path = ()) -> Iterator[Violation]:
    """In the `apiVersion`, `kind` and `metadata` of the object, and of those that it embeds.

    They are in the terms of `validate.py`.
    """
    if isinstance(value, dict) and schema.get(EMBEDDED):
        header = {key: value[key] for key in structure.HEADER if key in value}
        for each in validate.violations(header, _header_schema(is_root=not path)):
            yield each._replace(path=(*path, *each.path))
    for step, item, inner in structure.children(value, schema):
        if isinstance(item, dict | list):
            yield from header_violations(item, inner, (*path, step))


@lru_cache(maxsize=2)
def _header_schema(is_root: bool) -> Json:
    # A PodDisruptionBudget has only the checks that all metadata gets, and takes nearly any name.
    metadata = registry.schema_for("policy/v1", "PodDisruptionBudget")["properties"]["metadata"]
    if is_root:
        usual = registry.schema_for("v1", "ConfigMap")["properties"]["metadata"]["properties"]
        names = {key: usual[key] for key in ("name", "generateName")}
        metadata = metadata | {"properties": metadata["properties"] | names}
    text = {"type": ["string"], "minLength": 1}
    header = {
        "apiVersion": text | {"format": "api-version"},
        "kind": text | {"format": "kind"},
        "metadata": metadata,
    }
    return {"type": ["object"], "properties": header, "required": ["apiVersion", "kind"]}
