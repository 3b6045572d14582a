"""What a column's name says."""

import re

from briareus.table.labels import folded

_ID = re.compile(r"(?:^| )(?:id|uuid|key)$")
_CODE = re.compile(r"(?:^|(?<!\bof) )(?:code|zip|zipcode|postcode|plz|phone|sku|isbn|ean|ssn)$")
_COUNTER = re.compile(r"(?:^| )(?:no|nr|num|number|index|row|serial)$|^unnamed \d+$")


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
