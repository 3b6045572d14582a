"""Numbers and lists as people write them."""

import json
import math
import re
from collections.abc import Sequence


def number(value: float, digits: int = 4) -> str:
    """`digits` significant digits, but never fewer than the whole part has, and no exponent for everyday sizes."""
    if value == 0:
        return "0"
    if "e" not in (plain := f"{value:.{digits}g}"):
        return plain
    if not 1e-5 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    text = f"{value:.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def exact(value: float) -> str:
    """Every digit that a cell of the user's could hold."""
    return number(value, 15)


def simplest_between(low: float, high: float) -> float:
    """The number with the fewest digits in [low, high), nearest the middle among those."""
    middle = low / 2 + high / 2
    if low <= 0 < high:
        return 0.0
    for digits in range(17):
        candidate = float(f"{middle:.{digits}e}")
        if low <= candidate < high:
            return candidate
    return low


def digits_to_restore(value: float) -> int:
    """How many significant digits `number` needs for its text to read back as `value`."""
    return next(digits for digits in (15, 16, 17) if float(number(value, digits)) == value)


def quoted(text: str) -> str:
    """A name or a label for a formula: in quotes, and on one line, unless it is a plain word."""
    if re.fullmatch(r"[^\W\d]\w*", text) and text not in ("and", "or", "is", "missing"):
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())


def listing(items: Sequence[str], conjunction: str = "and", most: int = 6) -> str:
    """ "a, b and c", cut short after `most` items."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}" if len(items) > 1 else "".join(items)


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"


def weighted_sum(constant: float, terms: Sequence[tuple[float, str]], digits: int = 4) -> str:
    """ "3 + 2 × a − b" from the constant and (coefficient, name) pairs."""
    parts = [(constant, number(abs(constant), digits))] if constant or not terms else []
    for coefficient, name in terms:
        size = number(abs(coefficient), digits)
        parts.append((coefficient, name if size == "1" else f"{size} × {name}"))
    text = " ".join(f"{'−' if value < 0 else '+'} {part}" for value, part in parts)
    return text[2:] if text[0] == "+" else f"−{text[2:]}"


def formula(constant: float, terms: Sequence[tuple[float, str]], spread: float) -> str:
    """A weighted sum whose results vary by `spread`, with the digits that it takes to work it by hand."""
    rounding_dust = abs(constant) < 1e-9 * spread
    return weighted_sum(0 if rounding_dust else constant, terms, digits_within(constant, spread))


def digits_within(value: float, spread: float) -> int:
    """Four significant digits, and more where `value` dwarfs `spread`, as years and timestamps do."""
    return 4 + int(math.log10(min(max(abs(value) / spread, 1), 1e11))) if spread else 15
