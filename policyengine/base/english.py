"""Counts, lists and the names of types in English."""

from collections.abc import Iterable

JSON_TYPES = {
    "object": "a mapping",
    "array": "a list",
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "null": "empty",
}


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str], last: str = "and", most: int | None = 4) -> str:
    """Such as `a, b and c`. Past `most` items, the last place goes to a count of the rest."""
    names = list(items)
    if most is not None and len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} more"]
    return f"{', '.join(names[:-1])} {last} {names[-1]}" if len(names) > 1 else "".join(names)


def alternatives(choices: Iterable[object]) -> str:
    """Every choice in backticks, with `or` before the last."""
    return listed((f"`{choice}`" for choice in choices), "or", most=None)


def shortened(text: str, longest: int) -> str:
    return f"{text[:longest]}..." if len(text) > longest else text
