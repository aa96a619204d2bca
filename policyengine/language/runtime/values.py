"""Values in rules: read from JSON, compared, shown and written back.

Absent values are None and numbers are quantities. `written` is the rule's own text for a value.
"""

from __future__ import annotations

from typing import Any

from policyengine.base.errors import BadValue, Error
from policyengine.base.quantity import Quantity, QuantityError, parse_quantity

_LISTS = (list, tuple)


def show(value: Any) -> str:
    if isinstance(value, str):
        return str(value)
    if value is None:
        return "unset"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Quantity):
        # The canonical form of port 8000 is 8k.
        return str(value.value if _is_count(value) else value)
    if type(value) in (list, tuple):
        return ", ".join(map(show, value)) or "none"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {show(item)}" for key, item in value.items()) + "}"
    if isinstance(value, int | float) or "__str__" in vars(type(value)):
        return str(value)
    return str(getattr(value, "name", "set"))


def _is_count(number: Quantity) -> bool:
    return number.is_whole and number.notation == "decimal" and not _in_millions(number.value)


def _in_millions(number: int) -> bool:
    return number != 0 and number % 10**6 == 0


def attribute(holder: Any, name: str) -> Any:
    return None if holder is None else getattr(holder, name)


def either(value: Any, otherwise: Any) -> Any:
    return otherwise if value is None else value


def lookup(holder: Any, key: str | None, written: str) -> Any:
    if isinstance(holder, dict):
        return holder.get(key)
    if holder is None:
        return None
    raise Error(f"`{written}` must be a mapping")


def item(items: Any, position: Quantity) -> Any:
    inside = items is not None and position.is_whole and -len(items) <= position.value < len(items)
    return items[position.value] if inside else None


def as_text(value: Any, written: str) -> Any:
    if value is None or isinstance(value, str):
        return value
    raise Error(f"`{written}` must be text")


def spelt(value: Any) -> Any:
    """An int-or-string, or a list of them, as text."""
    if isinstance(value, _LISTS):
        return list(map(spelt, value))
    return None if value is None else show(value)


def as_boolean(value: Any, written: str) -> Any:
    if value is None or isinstance(value, bool):
        return value
    raise Error(f"`{written}` must be true or false")


def as_number(value: Any, written: str) -> Any:
    if value is None or isinstance(value, Quantity):
        return value
    try:
        return parse_quantity(value)
    except QuantityError:
        timed = isinstance(value, str) and value.endswith(("s", "m", "h"))
        hint = f"read a length of time with `duration({written})`" if timed else None
        raise Error(f"`{written}` must be a number or a quantity", help=hint) from None


def as_list(value: Any, written: str, convert: Any = None) -> Any:
    if value is not None and not isinstance(value, _LISTS):
        raise Error(f"`{written}` must be a list")
    if value is None or convert is None:
        return value
    return [convert(entry, f"{written}[]") for entry in value if entry is not None]


def as_mapping(value: Any, written: str) -> Any:
    if value is None or isinstance(value, dict):
        return value
    raise Error(f"`{written}` must be a mapping")


def as_choice(value: Any, written: str, choices: tuple[str, ...]) -> Any:
    if value is None or value in choices:
        return value
    raise Error(f"`{written}` must be one of {', '.join(choices)}")


def as_json(value: Any, form: str | None = "quantity") -> Any:
    """`form` is that of the target's numbers, if it is known."""
    if isinstance(value, Quantity):
        if form == "quantity" or (form is None and not _is_count(value)):
            return show(value)
        if form == "integer" and not value.is_whole:
            raise BadValue(f"{value} is not a whole number")
        return value.value if value.is_whole else value.nano / 10**9
    if isinstance(value, _LISTS):
        return [as_json(entry, form) for entry in value]
    if isinstance(value, dict):
        return {key: as_json(entry, form) for key, entry in value.items()}
    return str(value) if isinstance(value, str) else value


def same(one: Any, other: Any) -> bool:
    """Equality where either side may be absent or untyped."""
    if one is None or other is None or isinstance(one, bool) != isinstance(other, bool):
        return False
    if isinstance(one, Quantity) != isinstance(other, Quantity):
        try:
            return bool(as_number(one, "") == as_number(other, ""))
        except Error:
            return False
    if isinstance(one, _LISTS) and isinstance(other, _LISTS):
        return len(one) == len(other) and all(map(same, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(
            value is other[key] or same(value, other[key]) for key, value in one.items()
        )
    return bool(one == other)


def contains(holder: Any, value: Any) -> bool:
    """`in` where either side may be absent or untyped."""
    if isinstance(holder, _LISTS):
        return any(same(value, entry) for entry in holder)
    return isinstance(holder, str | dict) and isinstance(value, str) and value in holder


def entries(value: Any, written: str) -> Any:
    """What `for` goes through in an untyped value. A null is no item."""
    return value if isinstance(value, dict) else as_list(value, written, lambda entry, _: entry)


def keys(value: Any, written: str) -> Any:
    """What `for key, value` goes through: a list's positions, or a map without its nulls."""
    if isinstance(value, _LISTS):
        return list(map(Quantity.of, range(len(value))))
    return {key: v for key, v in (as_mapping(value, written) or {}).items() if v is not None}
