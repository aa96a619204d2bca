"""Puts into words each way in which an object breaks the server's schema."""

import json
from collections import deque
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from policyengine.base.english import JSON_TYPES, alternatives, plural, shortened
from policyengine.base.errors import Problem, nearest
from policyengine.base.json_paths import Json, Path, dotted, prefixes
from policyengine.base.misspellings import Misspellings
from policyengine.schema.cautions import CAUTIONS, Caution, Concern
from policyengine.schema.formats import FAULTS, QUANTITIES
from policyengine.schema.registry import schema_for
from policyengine.schema.validate import Flaw, Violation

_Place = tuple[str, ...]
"""A path without its list indices."""
_Homes = dict[str, list[_Place]]
"""The mappings of a kind that have each field, the outermost first."""

# Kubernetes' names share long words: at less, `fsGroup` passes for a misspelt `runAsGroup`.
_LIKENESS = 0.8
_DEEPEST = 3

_SHOWN = 80
_UNDER_RESOURCES = "move it under `requests` or `limits`"


class Guess(NamedTuple):
    advice: str
    supplies: str | None = None
    """The neighbouring field that following the advice would add."""


def misspelling_of(word: str, names: Iterable[str]) -> str | None:
    return nearest(word, names, _LIKENESS)


def guess(path: Path, holder: Json, absent: list[str], all_homes: _Homes) -> Guess | None:
    """`holder` is the schema of the mapping with the field, which needs the `absent` ones."""
    key, here = str(path[-1]), tuple(step for step in path[:-1] if isinstance(step, str))
    word, fields = key.lower(), holder["properties"]
    names = [name for name in fields if name.lower() == word]
    names += [name for name in absent if name.lower().endswith(word) or word.endswith(name.lower())]
    if names and word:
        return Guess(f"did you mean `{names[0]}`?", names[0])
    homes = all_homes.get(key, [])
    if inner := _inner_home(homes, here):
        return Guess(f"move it under `{'.'.join(inner)}`", inner[0])
    if here and here[:-1] in homes:
        return Guess("it belongs one level further out; check the indentation")
    if meant := misspelling_of(key, fields):
        return Guess(f"did you mean `{meant}`?", meant)
    namesake = next((home for home in homes if home[-1:] == here[-1:]), None)
    if namesake and abs(len(namesake) - len(here)) < _DEEPEST:
        return Guess(f"it belongs in `{'.'.join(namesake)}`")
    # A slip in a short word leaves little likeness, so the field is still reported if it is absent.
    if slips := Misspellings(fields).meant_by(key):
        return Guess(f"did you mean `{slips[0]}`?")
    return None


def _inner_home(homes: list[_Place], here: _Place) -> _Place | None:
    below = [home[len(here) :] for home in homes if home[: len(here)] == here]
    closest = [home for home in below if len(home) == len(below[0]) <= _DEEPEST]
    # A container's field is also one of init and ephemeral containers.
    return closest[0] if len(closest) == 1 or (closest and "containers" in closest[0]) else None


@lru_cache(maxsize=32)
def _built_in_homes(api_version: str, kind: str) -> _Homes:
    return _homes(schema_for(api_version, kind))


def _homes(root: Json) -> _Homes:
    homes: _Homes = {}
    waiting: deque[tuple[_Place, Json]] = deque([((), root)])
    while waiting:
        place, schema = waiting.popleft()
        for key, inner in _fields(schema.get("items") or schema).items():
            homes.setdefault(key, []).append(place)
            waiting.append(((*place, key), inner))
    return homes


def _fields(schema: Json) -> Json:
    """Those of a structure. A map has none, though some of its keys may have checks."""
    return {} if schema.get("additionalProperties") else schema.get("properties") or {}


_Explained = tuple[Flaw, Problem]


def explain(found: list[Violation], api_version: str, kind: str) -> list[_Explained]:
    return _explain(found, _built_in_homes(api_version, kind), kind == "Secret")


def explain_against(found: list[Violation], root: Json, is_secret: bool) -> list[_Explained]:
    """For a kind that is not built in, whose schema is `root`."""
    return _explain(found, _homes(root), is_secret) if found else []


def _explain(found: list[Violation], homes: _Homes, is_secret: bool) -> list[_Explained]:
    absent: dict[Path, list[str]] = {}
    for each in found:
        for path in _absent(each):
            absent.setdefault(path[:-1], []).append(str(path[-1]))
    guesses = {
        path: guess(path, schema, absent.get(path[:-1], []), homes)
        for keyword, path, _, schema in found
        if keyword == "additionalProperties"
    }
    # A field under a wrong name, or in a wrong place, is not reported as missing too.
    supplied: set[Path] = {
        (*path[:-1], each.supplies or "") for path, each in guesses.items() if each
    }
    at_fault = supplied | {each.path for each in found if "causes" not in each.schema}
    explained = []
    for each in found:
        if each.keyword == "additionalProperties":
            explained.append(_stray(each, guesses[each.path]))
        elif supplied.isdisjoint(_absent(each)) and not _follows_from(each, at_fault):
            explained.append(_fault(each, is_secret))
    return explained


def _absent(violation: Violation) -> list[Path]:
    if violation.keyword == "choice" and not violation.value:
        return [(*violation.path, key) for key in violation.schema["choice"][1]]
    return [violation.path] if violation.keyword in ("required", "needs") else []


def _follows_from(violation: Violation, at_fault: set[Path]) -> bool:
    """Whether it is a fault between fields, one of which has a fault of its own."""
    if "causes" not in violation.schema:
        return False
    paths = [violation.path, *(cause[1] for cause in violation.schema["causes"])]
    return not all(at_fault.isdisjoint(prefixes(path)) for path in paths)


def _fault(violation: Violation, is_secret: bool) -> _Explained:
    keyword, path, value, schema = violation
    field, causes = f"`{dotted(path)}`", schema.get("causes", ())
    if keyword == "propertyNames":
        # A slip in a Secret can put a value into a key, as `{user=admin}` does.
        key = "a key" if _is_hidden(path, is_secret) else f"the key `{value}`"
        return Flaw.BadKey, Problem(path, f"{key} {_key_fault(value, schema)}", "rename the key")
    if keyword == "choice" and value:
        given = " and ".join(f"`{key}`" for key in value)
        return Flaw.Conflict, Problem((*path, value[1]), f"{field} has {given}", "keep only one")
    flaw, state, help = _state(violation) or _bad_value(keyword, value, schema)
    if _is_hidden(path, is_secret):
        state, help = _without_value(violation, state, help)
    message = f"{field} {state}{_circumstances(causes)}"
    match causes:
        case [("is", at, cause, False)] if keyword == "needs":
            message = f"`{at[-1]}: {_spelt(cause)}` needs {field}"
        case [("is", at, cause, False)] if keyword in ("bars", "forbids"):
            message = f"{field} cannot be set beside `{at[-1]}: {_spelt(cause)}`"
    return flaw, Problem(path, message, schema.get("advice") or help)


def _is_hidden(path: Path, is_secret: bool) -> bool:
    is_public = path[0] == "metadata" and path[1:2] != ("annotations",)
    return is_secret and not is_public


def _without_value(violation: Violation, state: str, help: str) -> tuple[str, str]:
    """A Secret's fields have only types and base64 to break, so no other wording needs this."""
    if violation.keyword == "type" and violation.value is not None:
        return state.partition(", not ")[0], help
    if violation.keyword == "format":
        return "is not base64", "encode it, or move it to `stringData`, which takes plain text"
    return state, help


def _key_fault(key: str, schema: Json) -> str:
    if not key:
        return "is empty"
    if "enum" in schema:
        return f"is not {alternatives(filter(None, schema['enum']))}"
    return FAULTS[schema["format"]](key) or ""


def _circumstances(causes: Iterable[tuple[str, Path, Any, bool]]) -> str:
    clauses = []
    for test, path, value, is_default in causes:
        name = dotted(path[-2:]) if isinstance(path[-1], int) else path[-1]
        if test == "several":
            clauses.append(f"there are several `{name}`")
        elif test == "has":
            clauses.append(f"`{name}` is set")
        elif test == "lacks" or value in (None, ""):
            clauses.append(f"`{name}` is not set")
        else:
            clauses.append(f"`{name}` is {quoted(value)}{', the default' if is_default else ''}")
    return f" when {' and '.join(clauses)}" if clauses else ""


def _state(violation: Violation) -> tuple[Flaw, str, str] | None:
    """For the faults that lie in a value's presence or size, and not in the value."""
    keyword, path, value, schema = violation
    match keyword:
        case "required":
            return Flaw.Missing, "is missing", f"add `{path[-1]}`"
        case "needs":
            return Flaw.Missing, "is needed", f"add `{path[-1]}`"
        case "bars" | "forbids":
            return Flaw.Conflict, "cannot be set", "remove it"
        case "choice":
            return Flaw.Missing, f"needs one of {alternatives(schema['choice'][1])}", "add one"
        case "distinct":
            repeated = "an earlier item" if isinstance(value, dict | None) else quoted(value)
            return Flaw.Duplicate, f"repeats {repeated}", "change or remove one"
        case "alone":
            return (
                Flaw.Conflict,
                f"has other items beside `{schema[keyword]}`",
                "keep one or the other",
            )
        case "ascending":
            return Flaw.BadValue, "is not in rising order", "sort it"
        case "containsOneOf":
            return Flaw.Missing, f"needs {alternatives(schema[keyword])}", "add one"
        case "maxItems" | "maxProperties":
            return Flaw.BadValue, f"has more than {plural(schema[keyword], 'item')}", "remove some"
        case "maxBytes":
            return Flaw.BadValue, f"holds more than {schema[keyword] >> 10}Ki", "shorten it"
    if value is None or keyword in ("minLength", "minItems", "minProperties"):
        return Flaw.Missing, "is empty", "give it a value"
    return None


def _bad_value(keyword: str, value: Any, schema: Json) -> tuple[Flaw, str, str]:
    shown = quoted(value)
    if (form := schema.get("format")) in QUANTITIES:
        if why := FAULTS["quantity"](value):
            return Flaw.BadQuantity, f"is {shown}, not a quantity: {why}", _quantity_advice(value)
        help = "remove the minus sign" if str(value).startswith("-") else "change the amount"
        return Flaw.BadQuantity, f"is {shown}, and {FAULTS[form](value)}", help
    match keyword:
        case "type":
            shown = f"the text {shown}" if value and isinstance(value, str) else shown
            wanted = " or ".join(JSON_TYPES[each] for each in schema["type"] if each != "null")
            return Flaw.WrongType, f"must be {wanted}, not {shown}", _type_advice(value, schema)
        case "format" if form in ("base64", "certificate-request", "webhook-url"):
            # These may hold a key or a password.
            return Flaw.BadSyntax, FAULTS[form](value) or "", ""
        case "format":
            return Flaw.BadSyntax, f"is {shown}, which {FAULTS[schema['format']](value)}", ""
        case "maxLength":
            return Flaw.BadSyntax, f"is longer than {schema[keyword]} characters", "shorten it"
        case "const" | "isNot":
            return Flaw.BadValue, f"cannot be {shown}", "change it"
        case "not above":
            other, bound = schema[keyword]
            return (
                Flaw.BadValue,
                f"is {shown}, above the {bound} of `{other}`",
                "change one of them",
            )
        case "enum":
            choices = [choice for choice in schema["enum"] if choice]
            if meant := misspelling_of(value, choices):
                return Flaw.BadValue, f"cannot be {shown}", f"did you mean `{meant}`?"
            flaw = Flaw.BadValue if "causes" in schema else Flaw.UnknownValue
            return flaw, f"cannot be {shown}", f"use {alternatives(choices)}"
    bound = "at least" if keyword == "minimum" else "at most"
    help = f"make it {bound} {schema[keyword]}"
    if schema.get("maximum") == 0o777:
        help = "a mode is octal only with a leading zero, as in 0644"
    return Flaw.BadValue, f"is {shown}, and must be {bound} {schema[keyword]}", help


def caution(violation: Violation) -> Caution:
    """For what the server lets pass. Its `state` is the whole sentence."""
    keyword, path, value, schema = violation
    field = f"`{dotted(path)}`"
    if keyword == "keyed":
        state = f"{field} repeats {quoted(value)}, which server-side apply refuses"
        return Caution(Concern.Repeated, state, "remove one, or merge the two")
    if keyword == "caution":
        found = CAUTIONS[schema[keyword]](str(value))
        assert found is not None
        subject = quoted(value) if value == path[-1] else f"{field} is {quoted(value)}, which"
        return found._replace(state=f"{subject} {found.state}")
    if keyword == "deprecated":
        since, state, advice = schema[keyword]
        return Caution(Concern.Deprecated, f"{field} {state}", advice, since)
    since, state = schema[keyword]
    if "deprecated" in state:
        return Caution(Concern.Deprecated, f"{field} {state}", schema["advice"], since)
    state = f"{field} {state}{_circumstances(schema['causes'])}"
    return Caution(Concern.Doubtful, state, schema["advice"] or "remove it", since)


def _spelt(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def quoted(value: Any) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a mapping"
    text = _spelt(value)
    return f"`{shortened(text, _SHOWN)}`" if text else "empty"


def _type_advice(value: Any, schema: Json) -> str:
    types = schema["type"]
    if "array" in types:
        return "start each item with `- `"
    if _fields(schema) and not isinstance(value, list):
        fields = schema.get("required") or list(schema["properties"])
        return f"put it under a field, such as {alternatives(fields[:3])}"
    if "object" in types:
        return "write `key: value` lines, with no `- ` before them"
    if isinstance(value, list | dict):
        return "write a single value"
    if "string" in types:
        return "put the value in quotes"
    return (
        "write true or false, without quotes"
        if "boolean" in types
        else "write digits alone, without quotes"
    )


def _quantity_advice(value: Any) -> str:
    """Suggests the suffixes that `1GB`, `512mb` or `1 Gi` were meant to have."""
    text = value.replace(" ", "") if isinstance(value, str) else ""
    unit = text.lstrip("0123456789.")
    number, letter = text.removesuffix(unit), unit[:1].upper()
    if number and letter in tuple("KMGTPE") and unit[1:].lower() in ("", "b", "i", "ib"):
        return (
            f"write `{number}{letter}i`, or `{number}{letter.replace('K', 'k')}` for powers of 1000"
        )
    return "write it like `250m`, `2` or `512Mi`"


def _stray(violation: Violation, meant: Guess | None) -> _Explained:
    path, fields = violation.path, violation.schema["properties"]
    holder = f"`{dotted(path[:-1])}`" if path[:-1] else "this kind"
    flaw, advice = Flaw.UnknownField, "remove it, or check its indentation"
    if meant:
        flaw, advice = Flaw.StrayField, meant.advice
    elif "matchLabels" in fields:
        advice = "move it under `matchLabels`"
    if "claims" in fields and "limits" in fields:
        flaw, advice = Flaw.StrayResources, advice if meant else _UNDER_RESOURCES
    elif path[-1] in ("requests", "limits") and "image" in fields:
        flaw = Flaw.StrayResources
    return flaw, Problem(path, f"{holder} has no field `{path[-1]}`", advice)
