"""Finds what the server would refuse in a CRD's `openAPIV3Schema`."""

from collections.abc import Iterator
from typing import Any

from policyengine.base.english import JSON_TYPES, alternatives
from policyengine.base.errors import BadValue, Problem, did_you_mean
from policyengine.base.json_paths import Json, Path
from policyengine.base.regex import regex
from policyengine.schema.custom import constraints, structure, wording
from policyengine.schema.custom.structure import (
    EMBEDDED,
    HEADER,
    INT_OR_STRING,
    LIST_TYPE,
    MAP_KEYS,
    MAP_TYPE,
    PRESERVES,
    RULES,
)
from policyengine.schema.validate import Violation

_SIZES = [f"{end}{of}" for end in ("min", "max") for of in ("Length", "Items", "Properties")]
_FLAGS = ("exclusiveMinimum", "exclusiveMaximum", "nullable", "uniqueItems")
_JUNCTORS = ("allOf", "anyOf", "oneOf")
# The server knows these, and refuses them.
_UNSUPPORTED = (
    *("$ref", "$schema", "additionalItems", "definitions", "dependencies", "id"),
    "patternProperties",
)
_KEYWORDS: dict[str, str | None] = {
    **dict.fromkeys(("description", "format", "pattern", "title", "type"), "string"),
    **dict.fromkeys((LIST_TYPE, MAP_TYPE), "string"),
    **dict.fromkeys(("minimum", "maximum", "multipleOf"), "number"),
    **dict.fromkeys(_SIZES, "integer"),
    **dict.fromkeys((*_FLAGS, EMBEDDED, INT_OR_STRING, PRESERVES), "boolean"),
    **dict.fromkeys(("externalDocs", "items", "not", "properties"), "object"),
    **dict.fromkeys((*_JUNCTORS, "enum", "required", MAP_KEYS, RULES), "array"),
    **dict.fromkeys((*_UNSUPPORTED, "additionalProperties", "default", "example")),
}
_RULE_KEYWORDS: dict[str, str | None] = {
    **dict.fromkeys(("rule", "message", "messageExpression", "reason", "fieldPath"), "string"),
    "optionalOldSelf": "boolean",
}
_TYPES = [name for name in JSON_TYPES if name != "null"]
_INT_OR_STRING = [{"type": "integer"}, {"type": "string"}]
_CHOICES = {
    "type": _TYPES,
    LIST_TYPE: ["atomic", "set", "map"],
    MAP_TYPE: ["atomic", "granular"],
    "reason": [f"FieldValue{each}" for each in ("Invalid", "Forbidden", "Required", "Duplicate")],
}
_NEEDS_TYPE = {LIST_TYPE: "array", MAP_TYPE: "object", EMBEDDED: "object"}
_NOT_IN_JUNCTORS = (
    *("type", "additionalProperties", "default", "description", "nullable", "title"),
    *(key for key in _KEYWORDS if key.startswith("x-")),
)
# A schema of these alone, with a type and any items, has no fault of its own. Most are such.
_SIMPLE = frozenset(["description", "format", "items", "properties", "required", "title", "type"])
_UNRESTRICTED = {"description": str, "format": str, "properties": dict, "items": dict}

_Node = tuple[Json, Path, bool]
"""A schema outside junctors, and whether an update can tell its value's old one."""


def schema_faults(root: Any, path: Path) -> list[Problem]:
    """Each step relies on those before it, so only the first to find a fault reports."""
    found: list[Problem] = []
    nodes: list[_Node] = []
    _read(root, path, True, True, nodes, found)
    if found:
        return found
    nodes = [(root | {EMBEDDED: True}, path, True), *(n for n in nodes if n[1] != path)]
    found = list(_root_faults(root, path))
    found += [fault for schema, at, _ in nodes for fault in _faults(schema, at, at == path)]
    found = found or [fault for schema, at, _ in nodes for fault in _default_faults(schema, at)]
    if not found and any(schema.get(RULES) for schema, _, _ in nodes):
        from policyengine.schema.custom.rule_faults import default_failures, rule_faults

        found = [fault for node in nodes for fault in rule_faults(*node)]
        found = found or [each for schema, at, _ in nodes for each in default_failures(schema, at)]
    return found


def has_rules(schema: Json) -> bool:
    return bool(schema.get(RULES)) or any(has_rules(inner) for _, inner in _inner(schema))


def _inner(schema: Json) -> list[tuple[Path, Any]]:
    fields = (schema.get("properties") or {}).items()
    found: list[tuple[Path, Any]]
    found = [(("properties", key), {} if inner is None else inner) for key, inner in fields]
    for key in "items", "additionalProperties":
        if key in schema and not isinstance(schema[key], bool | None):
            found.append(((key,), schema[key]))
    return found


def _choices(schema: Json) -> Iterator[tuple[Path, Any]]:
    for key in _JUNCTORS:
        # That is how generators spell an int-or-string, and the one place where `type` may be.
        if key in schema and (key, schema[key]) != ("anyOf", _INT_OR_STRING):
            for index, choice in enumerate(schema[key] or ()):
                yield (key, index), choice
    if schema.get("not") is not None:
        yield ("not",), schema["not"]


def _read(
    schema: Any,
    path: Path,
    is_strict: bool,
    has_old: bool,
    nodes: list[_Node],
    found: list[Problem],
) -> None:
    """Adds what has the wrong shape to `found`, and the schemas that need more to `nodes`.

    Under `items` and `additionalProperties`, the server drops unknown keywords in silence.
    """
    if own := _keyword_faults(schema, _KEYWORDS, path, is_strict):
        found += own
        return
    kind, is_simple = schema.get("type"), _SIMPLE.issuperset(schema)
    if not (is_simple and kind) or (kind == "array" and schema.get("items") is None):
        nodes.append((schema, path, has_old))
    elif not ("properties" in schema or "items" in schema or "required" in schema):
        return
    for key in "required", MAP_KEYS:
        if schema.get(key) and not all(isinstance(name, str | None) for name in schema[key]):
            found.append(Problem((*path, key), f"`{key}` must list names", "put each in quotes"))
    for index, rule in enumerate(schema.get(RULES) or ()):
        found += _keyword_faults(rule, _RULE_KEYWORDS, (*path, RULES, index), is_strict)
    for steps, inner in _inner(schema):
        is_traceable = has_old and (steps[0] != "items" or schema.get(LIST_TYPE) == "map")
        _read(inner, path + steps, is_strict and len(steps) > 1, is_traceable, nodes, found)
    for steps, inner in () if is_simple else _choices(schema):
        _read(inner, path + steps, is_strict, has_old, [], found)


def _keyword_faults(
    holder: Any, types: dict[str, str | None], path: Path, is_strict: bool
) -> list[Problem]:
    if not isinstance(holder, dict):
        return [Problem(path, f"{wording.named(path[-2:])} must be a mapping")]
    found = []
    for key, value in holder.items():
        if key not in types and is_strict:
            hint = did_you_mean(key, types)
            found.append(Problem((*path, key), f"a CRD has no keyword `{key}`", hint))
        elif type(value) is _UNRESTRICTED.get(key) or (key == "type" and value in _TYPES):
            continue
        elif value is not None and (fault := _keyword_fault(key, value, types.get(key))):
            found.append(Problem((*path, key), *fault))
    return found


def _keyword_fault(key: str, value: Any, wanted: str | None) -> tuple[str, str | None] | None:
    if wanted and not constraints.is_a(value, wanted):
        return f"`{key}` must be {JSON_TYPES[wanted]}", None
    if key in _CHOICES and value and value not in _CHOICES[key]:
        return f"`{key}` cannot be `{value}`", f"use {alternatives(_CHOICES[key])}"
    if key == "uniqueItems" and value:
        return "a CRD cannot use `uniqueItems`", f"use `{LIST_TYPE}: set`"
    if key in _UNSUPPORTED and value:
        return f"a CRD cannot use `{key}`", "write the schema out"
    if key == "pattern":
        try:
            regex(value)
        except BadValue as error:
            return error.message, "the syntax is RE2's, which has no lookahead"
    return None


def _root_faults(root: Json, path: Path) -> Iterator[Problem]:
    for key in "additionalProperties", "nullable":
        if root.get(key):
            yield Problem((*path, key), f"the root of a schema cannot have `{key}`", "remove it")
    metadata = (root.get("properties") or {}).get("metadata") or {}
    stated = {key for key, value in metadata.items() if value} - {"type", "properties", "default"}
    if stated or (metadata.get("properties") or {}).keys() - {"name", "generateName"}:
        message = "a schema can describe only `name` and `generateName` of the object's `metadata`"
        yield Problem((*path, "properties", "metadata"), message, "leave only `type: object`")


def _faults(schema: Json, path: Path, is_root: bool) -> Iterator[Problem]:
    kind = schema.get("type")
    fields = schema.get("properties") or {}
    if not (kind or schema.get(INT_OR_STRING) or schema.get(PRESERVES)):
        help = f"add it, or `{PRESERVES}: true` to allow anything"
        yield Problem(path, f"the schema of `{path[-1]}` has no `type`", help)
        return
    if kind == "array" and schema.get("items") is None:
        yield Problem((*path, "type"), "an array needs `items`", "add the schema of its items")
    for key, needed in _NEEDS_TYPE.items():
        if schema.get(key) and kind != needed and (kind or not is_root):
            what = "the root of a schema" if is_root and key == EMBEDDED else f"`{key}`"
            yield Problem((*path, "type"), f"{what} needs `type: {needed}`")
    if fields and schema.get("additionalProperties") not in (None, True):
        message = "a schema cannot have both `properties` and `additionalProperties`"
        help = "remove `additionalProperties`: unknown fields are refused anyway"
        yield Problem((*path, "additionalProperties"), message, help)
    if schema.get(PRESERVES) is False or (schema.get(PRESERVES) and schema.get(INT_OR_STRING)):
        message = f"`{PRESERVES}` cannot be false, or be set on an int-or-string"
        yield Problem((*path, PRESERVES), message, "remove it")
    if schema.get(EMBEDDED):
        if not (is_root or fields or schema.get(PRESERVES)):
            yield Problem((*path, EMBEDDED), f"`{EMBEDDED}` needs `properties` or `{PRESERVES}`")
        for key, needed in zip(HEADER, ("string", "string", "object"), strict=True):
            if key in fields and (fields[key] or {}).get("type") != needed:
                yield Problem((*path, "properties", key), f"`{key}` needs `type: {needed}`")
    if LIST_TYPE in schema or MAP_KEYS in schema:
        yield from _list_faults(schema, path)
    for steps, choice in _choices(schema):
        yield from _junctor_faults(choice, (*path, *steps))


def _list_faults(schema: Json, path: Path) -> Iterator[Problem]:
    keys, items = schema.get(MAP_KEYS) or [], schema.get("items") or {}
    if bool(keys) != (schema.get(LIST_TYPE) == "map"):
        yield Problem((*path, LIST_TYPE), f"`{LIST_TYPE}: map` and `{MAP_KEYS}` go together")
    for index, key in enumerate(keys):
        field, at = (items.get("properties") or {}).get(key), (*path, MAP_KEYS, index)
        if field is None or field.get("type") in ("array", "object") or key in keys[:index]:
            yield Problem(at, f"the key `{key}` must be a scalar field of the items, listed once")
        elif field.get("default") is None and key not in (items.get("required") or ()):
            yield Problem(at, f"the key `{key}` must be required, or have a default")
        elif field.get("nullable"):
            yield Problem(at, f"the key `{key}` cannot be nullable")
    if schema.get(LIST_TYPE) in ("map", "set") and items.get("nullable"):
        yield Problem((*path, "items", "nullable"), "the items of a set or map cannot be nullable")
    is_granular = items.get("type") == "object" and items.get(MAP_TYPE) != "atomic"
    if schema.get(LIST_TYPE) == "set" and is_granular:
        yield Problem((*path, LIST_TYPE), f"the items of a set need `{MAP_TYPE}: atomic`")


def _junctor_faults(schema: Json, path: Path) -> Iterator[Problem]:
    for key in _NOT_IN_JUNCTORS:
        if schema.get(key):
            message = f"`{key}` cannot be used inside `allOf`, `anyOf`, `oneOf` or `not`"
            yield Problem((*path, key), message, "move it to the field's own schema")
    for steps, inner in (*_inner(schema), *_choices(schema)):
        yield from _junctor_faults(inner, (*path, *steps))


def _default_faults(schema: Json, path: Path) -> Iterator[Problem]:
    if schema.get("default") is None or "metadata" in path:
        return
    found: list[Violation] = []
    structure.decoded(schema["default"], schema, found, ("default",))
    found += constraints.violations(schema["default"], schema, ("default",))
    for _, problem in wording.explain(found, (), {}, is_secret=False) if found else ():
        yield problem._replace(path=(*path, *problem.path))
