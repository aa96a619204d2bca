"""JSON values, and paths into them."""

from typing import Any

Json = dict[str, Any]
Path = tuple[str | int, ...]


class ShapeError(Exception):
    """A field holds the wrong kind of value, so the object cannot be modelled."""

    def __init__(self, path: Path, expected: str) -> None:
        super().__init__(path, expected)
        self.path = path
        self.expected = expected

    def __str__(self) -> str:
        return f"`{dotted(self.path)}` must be {self.expected}"


def dig(value: Any, path: Path) -> Any:
    """The value at `path`, or None if there is none."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and 0 <= step < len(value):
            value = value[step]
        else:
            return None
    return value


def text_at(holder: object, *path: str) -> str:
    """For an object that has not been validated: empty unless there is text at the path."""
    found = dig(holder, path)
    return found if isinstance(found, str) else ""


def items_at(holder: object, *path: str) -> list[Json]:
    """Likewise, the mappings in the list at the path."""
    found = dig(holder, path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def indexed_at(holder: object, *path: str) -> list[tuple[int, Json]]:
    """The same, each with its index in the list."""
    found = dig(holder, path)
    if not isinstance(found, list):
        return []
    return [(index, item) for index, item in enumerate(found) if isinstance(item, dict)]


def mapping_at(holder: Json, key: str, path: Path) -> Json:
    """`holder[key]`, where `holder` lies at `path`. Null is empty, as it is to the server."""
    value = holder.get(key)
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise ShapeError((*path, key), "a mapping")
    return value


def mappings_at(holder: Json, key: str, path: Path) -> list[Json]:
    """Like `mapping_at`, for a list of mappings."""
    items = holder.get(key)
    if items is None:
        return []
    if not isinstance(items, list):
        raise ShapeError((*path, key), "a list")
    for index, item in enumerate(items):
        if item is not None and not isinstance(item, dict):
            raise ShapeError((*path, key, index), "a mapping")
    return [{} if item is None else item for item in items]


def pointer(path: Path) -> str:
    """The RFC 6901 spelling."""
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def pointer_steps(text: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in text.split("/")[1:]]


def from_pointer(text: str, value: object) -> Path:
    """A step is an index only where `value` has a list."""
    path: list[str | int] = []
    for step in pointer_steps(text):
        path.append(int(step) if isinstance(value, list) and step.isdecimal() else step)
        value = dig(value, (path[-1],))
    return tuple(path)


def prefixes(path: Path) -> list[Path]:
    """From its first step to all of it."""
    return [path[:length] for length in range(1, len(path) + 1)]


def dotted(path: Path) -> str:
    """The spelling that Kubernetes uses in its messages."""
    steps = (f".{step}" if str(step).isidentifier() else f"[{step}]" for step in path)
    return "".join(steps).removeprefix(".")
