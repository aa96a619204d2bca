"""Exact resource amounts, read and printed as the API server does."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal

Notation = Literal["decimal", "binary", "exponent"]

NANO = 10**9
_MILLI = 10**6
MAX_EXPONENT = 1000
_MAX_LENGTH = 1000
_PAST_SUFFIXES = 10**21 * NANO
_BINARY_CAP = (2**63 - 1) * NANO
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_SUFFIXES = {power: suffix for suffix, power in _DECIMAL.items()}
_FORM = r"([+-]?)([0-9]*)(?:\.([0-9]*))?(?:[eE]([+-]?[0-9]+)|([A-Za-z]*))"
_EXPECTED = "a quantity is a number, with or without a suffix"


class QuantityError(ValueError):
    """Not a quantity. The message says why."""


class Quantity:
    """An immutable amount, held in billionths. Equal amounts are equal however they are spelt."""

    __slots__ = ("_text", "nano", "notation")

    def __init__(self, nano: int, notation: Notation = "decimal", text: str | None = None) -> None:
        self.nano = nano
        self.notation = notation
        self._text = text

    @staticmethod
    def of(units: int, notation: Notation = "decimal") -> Quantity:
        return Quantity(units * NANO, notation)

    @staticmethod
    def of_milli(thousandths: int) -> Quantity:
        return Quantity(thousandths * _MILLI)

    @property
    def value(self) -> int:
        """Whole units, rounded away from zero."""
        return _round_away(self.nano, NANO)

    @property
    def milli(self) -> int:
        """Thousandths, rounded away from zero."""
        return _round_away(self.nano, _MILLI)

    @property
    def is_whole(self) -> bool:
        return self.nano % NANO == 0

    @property
    def outgrows_suffixes(self) -> bool:
        """The server prints a multiple of 1000E with no suffix at all, so 1000E is stored as 1."""
        return self.notation == "decimal" and self.nano % _PAST_SUFFIXES == 0 and self.nano != 0

    def rounded(self) -> Quantity:
        """The amount that the server keeps in a resource list, spelt as it returns it."""
        if self.nano % _MILLI:
            return Quantity(self.milli * _MILLI, self.notation)
        if self.outgrows_suffixes:
            return Quantity(self.nano, self.notation, str(self).partition("e")[0])
        return self

    def __str__(self) -> str:
        if self._text is None:
            self._text = _canonical(self.nano, self.notation)
        return self._text

    def __repr__(self) -> str:
        return f"Quantity({str(self)!r})"

    def __hash__(self) -> int:
        return hash(self.nano)

    def __bool__(self) -> bool:
        return self.nano != 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quantity) and self.nano == other.nano

    def __lt__(self, other: Quantity) -> bool:
        return self.nano < other.nano

    def __le__(self, other: Quantity) -> bool:
        return self.nano <= other.nano

    def __gt__(self, other: Quantity) -> bool:
        return self.nano > other.nano

    def __ge__(self, other: Quantity) -> bool:
        return self.nano >= other.nano

    def __neg__(self) -> Quantity:
        return Quantity(-self.nano, self.notation)

    def __add__(self, other: Quantity) -> Quantity:
        return Quantity(self.nano + other.nano, self.notation if self.nano else other.notation)

    def __sub__(self, other: Quantity) -> Quantity:
        return self + -other

    def __mul__(self, other: Quantity) -> Quantity:
        notation = other.notation if self.notation == "decimal" else self.notation
        return Quantity(_round_away(self.nano * other.nano, NANO), notation)

    def __truediv__(self, other: Quantity) -> Quantity:
        notation = "decimal" if other.notation == "binary" else self.notation
        return Quantity(_round_away(self.nano * NANO, other.nano), notation)

    def __mod__(self, other: Quantity) -> Quantity:
        return Quantity(self.nano % other.nano, self.notation)


ZERO = Quantity(0)


def parse_quantity(written: object) -> Quantity:
    """Read a JSON string or number."""
    if isinstance(written, bool) or not isinstance(written, (str, int, float)):
        raise QuantityError(_EXPECTED)
    return _parse(written)


@lru_cache(maxsize=4096, typed=True)
def _parse(written: str | float) -> Quantity:
    if isinstance(written, float) and written.is_integer() and abs(written) < 1e21:
        written = int(written)  # As kubectl sends it.
    text = str(written).strip(" ")
    if len(text) > _MAX_LENGTH:
        raise QuantityError(f"its length is past the limit of {_MAX_LENGTH}")
    match = re.fullmatch(_FORM, text) if text else None
    if match is None:
        raise QuantityError(_EXPECTED)
    sign, whole, fraction, exponent, suffix = match.groups("")
    digits, power = int(f"0{whole}{fraction}"), -len(fraction)
    width = len(whole.lstrip("0") or "0") + len(fraction)
    # The server has a short cut for amounts that surely fit in 64 bits. Only there may the digits
    # be missing, and only there is a spelling that looks canonical returned untouched.
    notation: Notation
    if suffix in _BINARY:
        notation, bits = "binary", _BINARY[suffix]
        short = not fraction and width + bits * 3 // 10 <= 14
        untouched = short and digits % 8 != 0
        digits <<= bits
    else:
        notation = "exponent" if exponent else "decimal"
        power += _power_of_ten(exponent, suffix)
        short = width <= 18 and power >= -9
        untouched = short and power % 3 == 0 and digits % 1000 != 0 and whole.strip("0") != ""
    if not (short or whole or fraction):
        raise QuantityError(_EXPECTED)
    nano = digits * 10 ** (power + 9) if power >= -9 else _round_away(digits, 10 ** (-9 - power))
    if notation == "binary":
        nano = min(nano, _BINARY_CAP)
    return Quantity(-nano if sign == "-" else nano, notation, text if untouched else None)


def _power_of_ten(exponent: str, suffix: str) -> int:
    if suffix not in _DECIMAL:
        raise QuantityError(f"`{suffix}` is not a suffix that Kubernetes knows")
    if exponent and abs(int(exponent)) > MAX_EXPONENT:
        raise QuantityError(f"its exponent is past the limit of {MAX_EXPONENT}")
    return int(exponent) if exponent else _DECIMAL[suffix]


def _round_away(dividend: int, divisor: int) -> int:
    size = -(-abs(dividend) // abs(divisor))
    return size if (dividend < 0) == (divisor < 0) else -size


def _canonical(nano: int, notation: Notation) -> str:
    if nano == 0:
        return "0"
    if notation == "binary" and nano % NANO == 0 and abs(nano) >= 1024 * NANO:
        units = nano // NANO
        for suffix, bits in reversed(_BINARY.items()):
            if units % (1 << bits) == 0:
                return f"{units >> bits}{suffix}"
        return str(units)
    power = -9
    while nano % 1000 == 0:
        nano, power = nano // 1000, power + 3
    if power and (notation == "exponent" or power not in _SUFFIXES):
        return f"{nano}e{power}"
    return f"{nano}{_SUFFIXES[power]}"
