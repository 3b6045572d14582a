"""Columns' names: made from headings, matched loosely, and read for hints."""

import re
from collections.abc import Iterable

from briareus.documents import Notice
from briareus.table.cells.labels import folded
from briareus.table.grid import storable

_ID = re.compile(r"(?:^| )(?:id|uuid|key)$")
_CODE = re.compile(r"(?:^|(?<!\bof) )(?:code|zip|zipcode|postcode|plz|phone|sku|isbn|ean|ssn)$")
_COUNTER = re.compile(r"(?:^| )(?:no|nr|num|number|index|row|serial)$|^unnamed \d+$")


def column_name(heading: str) -> str:
    return " ".join(storable(heading).replace("\ufeff", "").split())


def unique_names(headings: Iterable[str]) -> tuple[list[str], list[Notice]]:
    """A blank heading is named after its place, and a repeated one is numbered."""
    wanted = [column_name(heading) for heading in headings]
    reserved, notices = set(wanted), []
    names: dict[str, None] = {}
    for place, heading in enumerate(wanted, 1):
        name = stem = heading or f"column_{place}"
        copy = 1
        while name in names or (name != heading and name in reserved):
            copy += 1
            name = f"{stem}_{copy}"
        if heading and name != heading:
            message = f"The header repeats {heading!r}, so column {place} is named {name!r}."
            notices.append(Notice(code="duplicate_header", column=name, message=message))
        names[name] = None
    return list(names), notices


def bare_name(name: str) -> str:
    """What `unit_price`, `Unit Price` and `unitPrice` share."""
    return re.sub(r"[ _]", "", folded(name))


def is_named_as_id(name: str) -> bool:
    return _ID.search(_words(name)) is not None


def is_named_as_code(name: str) -> bool:
    """As `customerID` and `zip_code` are, and `lines_of_code` is not."""
    return is_named_as_id(name) or _CODE.search(_words(name)) is not None


def is_named_as_counter(name: str) -> bool:
    """A weaker hint, since `mach_number` and `price_index` have it too."""
    return _COUNTER.search(_words(name)) is not None


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
