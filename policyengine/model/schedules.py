"""A CronJob's schedule and time zone. Each function gives what is wrong, or None."""

import re

_SHORTHANDS = ("@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FIELD = r"[\S\x1c-\x1f]+"
"""Python takes those four for white space, and Go does not."""
_FIELDS = (
    ("minute", 0, 59, ()),
    ("hour", 0, 23, ()),
    ("day of the month", 1, 31, ()),
    ("month", 1, 12, _MONTHS),
    ("day of the week", 0, 6, ("sun", "mon", "tue", "wed", "thu", "fri", "sat")),
)


def schedule_fault(text: str) -> str | None:
    # A rule judges a time zone, by the version.
    if text in _SHORTHANDS or text.startswith(("TZ=", "CRON_TZ=")):
        return None
    if text.startswith("@every "):
        is_duration = _is_duration(text.removeprefix("@every "))
        return None if is_duration else "has no duration such as `1h30m` after `@every`"
    fields = re.findall(_FIELD, text)
    if len(fields) != len(_FIELDS):
        return "is neither five fields nor a shorthand such as `@daily`"
    for field, (title, least, most, names) in zip(fields, _FIELDS, strict=True):
        for term in filter(None, field.split(",")):
            if not _is_range(term.lower(), least, most, names):
                return f"has `{term}` as the {title}, which runs from {least} to {most}"
    return None


def _is_duration(text: str) -> bool:
    from policyengine.base.durations import GO_LIMIT, parse_duration

    length = parse_duration(text)
    return length is not None and abs(length) < GO_LIMIT


def _number(text: str) -> int:
    """As Go reads it. `int` also takes `1_0`, and other scripts' digits."""
    if not re.fullmatch("[-+]?[0-9]+", text) or int(text) >= 2**63:
        raise ValueError(text)
    return int(text)


def _is_range(term: str, least: int, most: int, names: tuple[str, ...]) -> bool:
    span, slash, step = term.partition("/")
    ends = span.split("-")
    try:
        if slash and _number(step) < 1:
            return False
        if ends[0] in ("*", "?"):
            return True
        values = [least + names.index(end) if end in names else _number(end) for end in ends]
    except ValueError:
        return False
    return len(values) <= 2 and least <= values[0] <= values[-1] <= most


def time_zone_fault(text: str) -> str | None:
    """Where this machine has no database of zones, only the form of the name counts."""
    if text.lower() == "local":
        return "depends on the control plane's own setting"
    parts = text.split("/")
    is_name = all(re.fullmatch(r"(?!-|\.\.?$)[-+.\w]{1,14}", each, re.ASCII) for each in parts)
    if is_name and (_has_zone(text) or not _has_zone("Europe/Paris")):
        return None
    return "is not a time zone, such as `Europe/Paris` or `Etc/UTC`"


def _has_zone(name: str) -> bool:
    from zoneinfo import ZoneInfo

    try:
        ZoneInfo(name)
    except (KeyError, OSError, ValueError):
        return False
    return True
