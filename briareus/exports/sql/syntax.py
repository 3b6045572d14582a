"""PostgreSQL's spelling of names, values and intermediate results. Users' text enters only through here."""

from collections import defaultdict
from collections.abc import Iterable
from textwrap import indent
from typing import Literal, get_args

# In order. Each may use the values of those before it.
Stage = Literal[
    "given", "cells", "filled", "powered", "placed", "scaled", "rules", "output_placed", "output", "unscaled"
]


def identifier(name: str) -> str:
    doubled = name.replace('"', '""')
    return f'"{doubled}"' if name.isprintable() else f'U&"{_escaped(doubled, "+{:06X}")}"'


def literal(text: str) -> str:
    """The same string whatever `standard_conforming_strings` is. PostgreSQL's text cannot hold NUL."""
    doubled = text.replace("'", "''").replace("\0", "\ufffd")
    return f"'{doubled}'" if text.isprintable() and "\\" not in text else f"E'{_escaped(doubled, 'U{:08X}')}'"


def _escaped(text: str, form: str) -> str:
    return "".join(c if c.isprintable() else "\\" + form.format(ord(c)) for c in text.replace("\\", "\\\\"))


def number(value: float) -> str:
    """Every digit, so that PostgreSQL reads back the same double."""
    return repr(float(value)).removesuffix(".0")


def among(value: str, options: Iterable[str]) -> str:
    listed = ", ".join(options)
    return f"{value} IN ({listed})" if listed else "false"


def clamp(value: str, low: float, high: float) -> str:
    """`value` must not be null, which would come out as `low`."""
    return f"least(greatest({value}, {number(low)}), {number(high)})"


def weighted_sum(constant: float, terms: Iterable[tuple[float, str]]) -> str:
    """Added in the order given, as the engine does."""
    signed = (f" {'-' if weight < 0 else '+'} {number(abs(weight))} * {value}" for weight, value in terms)
    return number(constant) + "".join(signed)


class Expression:
    """A scalar subquery that names its intermediate values, so that each is written once and computed once."""

    def __init__(self) -> None:
        self._stages: dict[Stage, dict[str, str]] = defaultdict(dict)

    def let(self, stage: Stage, value: str) -> str:
        """The value's name. Only `given` may mention the user's columns: there, no name of ours can hide one."""
        named = self._stages[stage]
        return named.setdefault(value, f"{stage}_{len(named) + 1}")

    def giving(self, result: str) -> str:
        steps, source = [], ""
        for stage in filter(self._stages.__contains__, get_args(Stage)):
            values = ",\n".join(f"{value} AS {name}" for value, name in self._stages[stage].items())
            # OFFSET 0 stops the planner from pasting a value into each place that uses it.
            steps.append(f"{stage} AS (SELECT{' *,' if source else ''}\n{indent(values, '  ')}{source} OFFSET 0)")
            source = f"\n  FROM {stage}"
        return "(WITH " + ",\n".join(steps) + f"\nSELECT {result}{source})" if steps else f"({result})"
