"""Finds where an object breaks the server's schema, and what the server warns of.

docs/contributing/performance.md says why no library does this. It reads only the keywords that
`builtin` uses. Those that are not JSON Schema's come from `checks/terms.py`, and these besides:

    alone          a list's item that allows no other beside it, such as `*`
    ascending      a list's numbers are in order
    containsOneOf  a list has one of these
    isNot          the one number that is refused
    maxBytes       of a map's keys and values together
    prefixed       the schemas of a map's values, by the start of their keys
    zeroIsSet      0, false and empty text count as set, among fields that exclude each other
"""

from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple

from policyengine.base.json_paths import Json, Path, dig
from policyengine.schema.cautions import CAUTIONS
from policyengine.schema.formats import QUANTITIES, TESTS

_TYPES: dict[type, str] = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
}
_SCALARS = _TYPES.keys() - {dict, list}
_MOST_ROOTS, _MOST_KEPT, _LONGEST_KEPT = 256, 256, 253
_ABSENT: tuple[object, ...] = (None, "", [])
_UNSET = (*_ABSENT, 0)
_DEMANDING = ("needs", "warns without")

WARNINGS = frozenset(["caution", "deprecated", "keyed", "warns", "warns without"])
"""The keywords whose breach the server lets pass."""


class Flaw(StrEnum):
    """A sort of fault in a field."""

    UnknownField = "UnknownField"
    StrayField = "StrayField"
    StrayResources = "StrayResources"
    WrongType = "WrongType"
    BadQuantity = "BadQuantity"
    BadKey = "BadKey"
    BadSyntax = "BadSyntax"
    BadValue = "BadValue"
    UnknownValue = "UnknownValue"
    Missing = "Missing"
    Conflict = "Conflict"
    Duplicate = "Duplicate"
    NoVersion = "NoVersion"


class Violation(NamedTuple):
    keyword: str
    path: Path
    value: Any
    schema: Json
    """The one that holds the keyword. Where other fields brought it into force, they are its
    `causes`: each a test, a path, the value there, and whether that is a default."""


def violations(value: Any, schema: Json) -> list[Violation]:
    """What the server refuses."""
    return [each for each in survey(value, schema) if each.keyword not in WARNINGS]


def survey(value: Any, schema: Json) -> list[Violation]:
    """What it refuses, and what it warns of."""
    found: list[Violation] = []
    if (root := _ROOTS.get(id(schema))) is None:
        if len(_ROOTS) >= _MOST_ROOTS:
            _ROOTS.clear()
        root = _ROOTS[id(schema)] = _Node(schema)
    root.check(value, (), found)
    return found


class _Node:
    """A schema, with what it asks worked out once. Most values then need no call at all."""

    __slots__ = ("fields", "free", "inner", "keys", "passed", "schema", "steps", "takes")

    def __init__(self, schema: Json) -> None:
        self.schema = schema
        self.takes = _python_types(*schema.get("type", ()))
        self.free = self.takes & _SCALARS if len(schema) == 1 else ()
        """The types of which any value will do."""
        self.passed: set[str | int] = set()
        """Short texts and whole numbers that are known to fit. Manifests repeat theirs."""
        self.fields: dict[str, _Node] | None = None

    def _open(self) -> "dict[str, _Node]":
        """The level below is made when a value first gets there."""
        schema = self.schema
        inner = schema.get("items") or schema.get("additionalProperties")
        self.inner = _Node(inner) if inner else _UNKNOWN if inner is False else _ANYTHING
        """That of a list's items, or of the fields that have none of their own."""
        self.keys = _Node(schema.get("propertyNames", {}))
        self.steps = [step for keywords, step in _STEPS if not schema.keys().isdisjoint(keywords)]
        self.fields = {key: _Node(each) for key, each in schema.get("properties", {}).items()}
        return self.fields

    def check(self, value: Any, path: Path, found: list[Violation]) -> None:
        schema, kind, keyword = self.schema, type(value), None
        if kind not in self.takes:
            if self is _ANYTHING:
                return
            kind = next((base for base in _TYPES if isinstance(value, base)), kind)
            if kind not in self.takes and not _is_other_number(value, kind, self.takes):
                found.append(Violation("type", path, value, schema))
                return
        if kind is str:
            keyword = self.text_keyword(value)
        elif kind is list:
            keyword = self._check_list(value, path, found)
        elif kind is dict:
            self.check_mapping(value, path, found)
        elif kind is bool:
            keyword = "const" if schema.get("const", value) != value else None
        elif value is not None:
            keyword = _number_keyword(value, schema)
            if not keyword and kind is int:
                self._keep(value)
        elif "relations" in schema and isinstance(path[-1], int):
            self.check_mapping({}, path, found)  # A null item is an empty one.
        if keyword:
            found.append(Violation(keyword, path, value, schema))

    def check_mapping(self, value: Json, path: Path, found: list[Violation]) -> None:
        fields = self._open() if self.fields is None else self.fields
        others = self.inner
        for key, item in value.items():
            inner, kind = fields.get(key, others), type(item)
            if kind in inner.free or ((kind is str or kind is int) and item in inner.passed):
                continue
            if kind is dict and dict in inner.takes:
                inner.check_mapping(item, (*path, key), found)
            elif inner is _UNKNOWN:
                found.append(Violation("additionalProperties", (*path, key), item, self.schema))
            else:
                inner.check(item, (*path, key), found)
        for step in self.steps:
            step(self, value, path, found)

    def _check_list(self, items: list[Any], path: Path, found: list[Violation]) -> str | None:
        if self.fields is None:
            self._open()
        inner, schema = self.inner, self.schema
        for index, item in enumerate(items):
            kind = type(item)
            if kind is dict and dict in inner.takes:
                inner.check_mapping(item, (*path, index), found)
            elif not (kind in inner.free or (kind is str and item in inner.passed)):
                inner.check(item, (*path, index), found)
        if len(schema) == 2 and "items" in schema:
            return None
        if len(items) > 1:
            _check_repeats(items, schema, path, found)
        return _list_keyword(items, schema)

    def text_keyword(self, text: str) -> str | None:
        keyword = _text_keyword(text, self.schema)
        if not keyword and len(text) <= _LONGEST_KEPT and self.schema.get("format") != "base64":
            self._keep(text)
        return keyword

    def _keep(self, value: str | int) -> None:
        if len(self.passed) >= _MOST_KEPT:
            self.passed.clear()
        self.passed.add(value)


@cache
def _python_types(*names: str) -> frozenset[type]:
    return frozenset(kind for kind, name in _TYPES.items() if name in names)


_ROOTS: dict[int, _Node] = {}
"""By the identity of their schemas, which they keep alive."""
_ANYTHING, _UNKNOWN = _Node({}), _Node({})


def _check_required(node: _Node, value: Json, path: Path, found: list[Violation]) -> None:
    for key in node.schema["required"]:
        if key not in value:
            found.append(Violation("required", (*path, key), value, node.schema))


def _check_keys(node: _Node, value: Json, path: Path, found: list[Violation]) -> None:
    keys = node.keys
    for key in () if keys.passed.issuperset(value) else value:
        if keyword := keys.text_keyword(str(key)):
            keyword = keyword if keyword in WARNINGS else "propertyNames"
            found.append(Violation(keyword, (*path, key), str(key), keys.schema))


def _check_prefixed(node: _Node, value: Json, path: Path, found: list[Violation]) -> None:
    keys = " ".join(map(str, value))
    for prefix, inner in node.schema["prefixed"]:
        for key, item in value.items() if prefix in keys else ():
            if str(key).startswith(prefix) and isinstance(item, str | None):
                _Node(inner).check(item, (*path, key), found)


def _check_size(node: _Node, value: Json, path: Path, found: list[Violation]) -> None:
    schema = node.schema
    if "maxBytes" in schema and _bytes(value) > schema["maxBytes"]:
        found.append(Violation("maxBytes", path, value, schema))
    if len(value) > schema.get("maxProperties", len(value)):
        found.append(Violation("maxProperties", path, value, schema))
    if not value and "minProperties" in schema:
        found.append(Violation("minProperties", path, value, schema))


def _check_choice(node: _Node, value: Json, path: Path, found: list[Violation]) -> None:
    count, choices = node.schema["choice"]
    unset = (None,) if "zeroIsSet" in node.schema else _UNSET
    given = []
    for key in value:
        if key in choices and (value[key] or value[key] not in unset):
            given.append(key)
    if (count != "atLeastOne" and len(given) > 1) or (count != "atMostOne" and not given):
        found.append(Violation("choice", path, given, node.schema))


def _check_relations(node: _Node, value: Json, path: Path, found: list[Violation]) -> None:
    for relation in node.schema["relations"]:
        if relation[0] is None or relation[0] in value:
            _check_relation(value, relation, path, found)


def _check_deprecated(node: _Node, value: Json, path: Path, found: list[Violation]) -> None:
    found.append(Violation("deprecated", path, value, node.schema))


_STEPS = (
    (("required",), _check_required),
    (("propertyNames",), _check_keys),
    (("prefixed",), _check_prefixed),
    (("maxBytes", "maxProperties", "minProperties"), _check_size),
    (("choice",), _check_choice),
    (("relations",), _check_relations),
    (("deprecated",), _check_deprecated),
)
"""What a mapping goes through after its fields, if its schema has one of these keywords."""


def _bytes(texts: Json) -> int:
    joined = "".join([f"{key}{text}" for key, text in texts.items() if isinstance(text, str)])
    return len(joined.encode(errors="replace"))


def _list_keyword(items: list[Any], schema: Json) -> str | None:
    if not items:
        return "minItems" if "minItems" in schema else None
    if len(items) > schema.get("maxItems", len(items)):
        return "maxItems"
    if "alone" in schema and len(items) > 1 and schema["alone"] in items:
        return "alone"
    if "containsOneOf" in schema and not any(each in items for each in schema["containsOneOf"]):
        return "containsOneOf"
    if "ascending" in schema and all(type(each) is int for each in items):
        return None if items == sorted(items) else "ascending"
    return None


def _check_repeats(items: list[Any], schema: Json, path: Path, found: list[Violation]) -> None:
    identities = [("distinct", each) for each in schema.get("distinct", ())]
    if "keyed" in schema:
        identities.append(("keyed", schema["keyed"]))
    reported = set()
    for keyword, fields in identities:
        seen = set()
        for index, item in enumerate(items):
            if (identity := _identity(item, fields)) is None:
                continue
            if identity in seen and index not in reported:
                reported.add(index)
                at = (*path, index, fields[0][0]) if fields else (*path, index)
                found.append(Violation(keyword, at, dig(item, at[len(path) + 1 :]), schema))
            seen.add(identity)


def _identity(item: Any, fields: tuple[tuple[str, Any], ...]) -> object:
    """None if a field that has no default is unset."""
    if not fields:
        return repr(item)
    if not isinstance(item, dict):
        return None
    if len(fields) == 1 and type(text := item.get(fields[0][0])) is str:
        return text or fields[0][1]
    parts = [item.get(field) or default for field, default in fields]
    return None if None in parts else repr(parts) if len(parts) > 1 else str(parts[0])


def _text_keyword(text: str, schema: Json) -> str | None:
    if not text and "minLength" in schema:
        return "minLength"
    if "format" in schema and not TESTS[schema["format"]](text):
        return "format"
    if "enum" in schema and text not in schema["enum"]:
        return "enum"
    if "maxLength" in schema and len(text) > schema["maxLength"]:
        return "maxLength"
    if "caution" in schema and CAUTIONS[schema["caution"]](text):
        return "caution"
    return "deprecated" if text and "deprecated" in schema else None


def _number_keyword(number: float, schema: Json) -> str | None:
    if number < schema.get("minimum", number):
        return "minimum"
    if number > schema.get("maximum", number):
        return "maximum"
    if number == schema.get("isNot"):
        return "isNot"
    if schema.get("format") in QUANTITIES and not TESTS[schema["format"]](str(number)):
        return "format"
    return "caution" if "caution" in schema and CAUTIONS[schema["caution"]](str(number)) else None


def _is_other_number(value: Any, kind: type, types: frozenset[type]) -> bool:
    """Every integer is a number, and kubectl sends `1.0` as an integer."""
    if kind is float:
        return int in types and bool(value.is_integer())
    return kind is int and float in types


# --- Fields that depend on each other


def _check_relation(holder: Json, relation: Any, path: Path, found: list[Violation]) -> None:
    _, conditions, consequences, advice = relation
    causes = []
    for test, steps, choices, default in conditions:
        for at, written in _reach(holder, steps, path):
            is_default = default is not None and written in (None, "")
            value = default if is_default else written
            if _holds(test, value, choices):
                causes.append((test, at, value, is_default))
                break
        else:
            return
    for keyword, steps, operand in consequences:
        for at, value in _reach(holder, steps, path):
            if value is None and keyword not in _DEMANDING:
                continue
            breaches: list[Violation] = []
            if keyword == "must":
                _Node(operand).check(value, at, breaches)
            elif keyword == "not above":
                bound = dig(holder, operand)
                if type(value) is int and type(bound) is int and value > bound:
                    breaches.append(Violation(keyword, at, value, {keyword: (operand[-1], bound)}))
            elif _breaks(keyword, value):
                breaches.append(Violation(keyword, at, value, {keyword: operand}))
            for each in breaches:
                schema = each.schema | {"causes": causes, "advice": advice}
                found.append(each._replace(schema=schema))


def _reach(value: Any, steps: tuple[str, ...], path: Path) -> list[tuple[Path, Any]]:
    """The values at these steps, where `*` is each item of a list. An absent one is None."""
    if "*" not in steps:
        return [(path + steps, dig(value, steps))]
    star = steps.index("*")
    items = dig(value, steps[:star])
    return [
        each
        for index, item in enumerate(items if isinstance(items, list) else ())
        for each in _reach(item, steps[star + 1 :], (*path, *steps[:star], index))
    ]


def _holds(test: str, value: Any, choices: tuple[Any, ...]) -> bool:
    match test:
        case "is" | "is not":
            return (value in choices) == (test == "is")
        case "has" | "lacks":
            return (value in _ABSENT) == (test == "lacks")
    return isinstance(value, list) and len(value) > 1


def _breaks(keyword: str, value: Any) -> bool:
    if keyword in _DEMANDING:
        return value in _ABSENT
    return keyword == "forbids" or value not in _UNSET
