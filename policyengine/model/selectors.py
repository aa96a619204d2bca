"""Label selectors, in their object form and as kubectl takes them."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from policyengine.base.errors import BadValue
from policyengine.base.json_paths import Json

_TERM = r"\s*+(!?)\s*([\w./-]+)(?:\s*(==|=|!=)\s*+([\w.-]*)|\s+(in|notin)\s*\(([\w\s.,-]*)\))?\s*"
_BETWEEN_COMMAS = r"((?>(?:[^,(]|\([^()]*\)|\()*)),"
_NUMBER = "[-+]?[0-9]{1,63}"
_STRUCTURED = ("matchLabels", "matchExpressions")
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn"}


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def holds(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt" if value is not None and len(self.values) == 1:
                # `int` would take `1_0`, which is a valid label and no number.
                if not all(re.fullmatch(_NUMBER, str(each)) for each in (value, *self.values)):
                    return False
                difference = int(value) - int(self.values[0])
                return difference > 0 if self.operator == "Gt" else difference < 0
        return False


Selector = tuple[Requirement, ...]


def selects(selector: Selector, labels: Mapping[str, str]) -> bool:
    return all(requirement.holds(labels) for requirement in selector)


def from_expressions(expressions: list[Json] | None) -> Selector:
    return tuple(
        Requirement(item.get("key", ""), item.get("operator", ""), tuple(item.get("values") or ()))
        for item in expressions or ()
    )


def from_labels(labels: Mapping[str, str] | None) -> Selector:
    return tuple(Requirement(key, "In", (value,)) for key, value in (labels or {}).items())


def from_object(selector: Json) -> Selector:
    """Read a LabelSelector."""
    expressions = from_expressions(selector.get("matchExpressions"))
    return from_labels(selector.get("matchLabels")) + expressions


def from_any(selector: str | Json) -> Selector:
    """Read text, a LabelSelector, or a map of labels."""
    if isinstance(selector, str):
        return from_text(selector)
    if not isinstance(selector, dict):
        raise BadValue("a selector must be text or a mapping")
    structured = any(not isinstance(selector.get(key, ""), str) for key in _STRUCTURED)
    return from_object(selector) if structured else from_labels(selector)


@lru_cache(maxsize=256)
def from_text(text: str) -> Selector:
    """Read a selector such as `tier=db,env in (prod, staging),!canary`."""
    requirements = []
    for term in re.findall(_BETWEEN_COMMAS, f"{text},") if text.strip() else ():
        match = re.fullmatch(_TERM, term)
        if match is None or (match[1] and (match[3] or match[5])):
            raise BadValue(
                f"`{text}` is not a label selector", help="write it like `tier=database`"
            )
        negated, key, sign, value, word, values = match.groups()
        if sign or word:
            choices = (value,) if sign else tuple(item.strip() for item in values.split(","))
            requirements.append(Requirement(key, _OPERATORS[sign or word], choices))
        else:
            requirements.append(Requirement(key, "DoesNotExist" if negated else "Exists"))
    return tuple(requirements)
