"""Columns of words: nominal if their labels recur, and otherwise text."""

from collections import Counter, defaultdict

import numpy as np

from briareus import words
from briareus.arrays import Floats
from briareus.errors import InvalidOptions
from briareus.table.cells.labels import NO_LABEL, folded
from briareus.table.cells.values import is_coded, label_cell
from briareus.table.columns import Column
from briareus.table.inference.spellings import Spellings
from briareus.table.inference.typed import TYPE_GIVEN, Typed
from briareus.table.options import ColumnOptions

MAX_LEVELS = 1000
# Folding is not tried on a column with more spellings than this many for each level that it may have, nor on
# one whose cells nearly all differ.
_SPELLINGS_A_LEVEL = 20


def type_as_labels(column: Column, spellings: Spellings, given: ColumnOptions, why_codes: str | None = None) -> Typed:
    """`why_codes` says why a column of digits is not taken as numbers."""
    typed = Typed(column, of_digits=why_codes is not None)
    present = ~spellings.among(NO_LABEL | {code.strip().lower() for code in column.missing_codes})
    filled, distinct = spellings.count(present), spellings.distinct(present)
    reason = TYPE_GIVEN if given.type else why_codes
    typed.change(
        missing=len(spellings.cells) - filled,
        distinct=distinct,
        exact_labels=given.exact_labels,
        reason=reason or "its cells are names or free text, too varied to model",
    )
    wanted = given.type == "nominal" or (given.role in ("input", "output") and not given.type)
    if given.type == "text" or not (filled or wanted):
        return typed
    # A label must recur if anything is to be learned about it.
    most = MAX_LEVELS if wanted else min(MAX_LEVELS, max(filled / 3, min(10, filled / 2), 1))
    hopeless = distinct > _SPELLINGS_A_LEVEL * MAX_LEVELS or (not wanted and distinct > max(10, 0.9 * filled))
    variants = None if hopeless else _variants(spellings, typed.column)
    if variants is None or len(variants) > most:
        if wanted:
            raise InvalidOptions(
                f"The column {column.name!r} has more than {MAX_LEVELS:,} different labels, which is too many to "
                "model. Leave its type and role to be found, or group the labels."
            )
        return typed
    levels = [min(group, key=lambda text: (-group[text], text)) for _, group in sorted(variants.items())]
    typed.change(type="nominal", levels=levels, distinct=len(levels), reason=reason or "its cells are labels")
    typed.cells = label_cells(spellings, typed.column)
    typed.change(missing=int(np.count_nonzero(np.isnan(typed.cells))))
    if merged := min((sorted(group) for group in variants.values() if len(group) > 1), default=None):
        typed.note(
            "labels_merged",
            f"In {column.name}, spellings like {words.listing([repr(text[:40]) for text in merged])} count as one "
            "label. To keep them apart, set the column's option exact_labels.",
        )
    return typed


def label_cells(spellings: Spellings, column: Column) -> Floats:
    return spellings.spread(np.array([label_cell(text, column) for text in spellings.texts], dtype=np.float64))


def _variants(spellings: Spellings, column: Column) -> dict[str, Counter[str]]:
    """Each label's spellings, with their counts."""
    variants: dict[str, Counter[str]] = defaultdict(Counter)
    for text, count in zip(spellings.texts.to_list(), spellings.counts.tolist(), strict=True):
        if text.strip() and not is_coded(text, column.missing_codes):
            key, shown = (text, text) if column.exact_labels else (folded(text), text.strip())
            variants[key][shown] += count
    if column.exact_labels:
        return variants
    # Among codes like EU and AS, NA is North America or Namibia; among elements, Na is sodium.
    labels = variants.keys() - NO_LABEL
    if max(map(len, labels), default=0) == 2 and all(map(str.isalpha, labels)):
        labels.add("na")
    return {key: group for key, group in variants.items() if key in labels}
