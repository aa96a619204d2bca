"""Durations in Go's notation, such as `1h30m`."""

import re
from collections.abc import Mapping

SECOND = 10**9
GO_UNITS = {"ns": 1, "us": 10**3, "\u00b5s": 10**3, "\u03bcs": 10**3, "ms": 10**6, "s": SECOND}
GO_UNITS |= {"m": 60 * SECOND, "h": 3600 * SECOND}
GO_LIMIT = 2**63
"""Go refuses this many nanoseconds, about 292 years, or more."""

_NUMBER = r"(?=\.?[0-9])0*+([0-9]{0,20})(?:\.([0-9]{0,20}+)[0-9]*)?"


def parse_duration(text: str, units: Mapping[str, int] = GO_UNITS) -> int | None:
    """In nanoseconds, even past `GO_LIMIT`. None if it is no duration."""
    term = rf"{_NUMBER}({'|'.join(units)})"
    if not re.fullmatch(rf"[+-]?(?:0|(?:{term})+)", text):
        return None
    total: int = sum(
        int(f"0{whole}{fraction}") * units[unit] // 10 ** len(fraction)
        for whole, fraction, unit in re.findall(term, text)
    )
    return -total if text[0] == "-" else total
