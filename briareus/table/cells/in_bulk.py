"""Many cells at once, to the values that `parse_number` and `parse_date` give one by one.

Polars reads the plainest spellings. Python reads the rest, but only once for each shape of number, and once for
each day and each time of day.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from briareus.arrays import Bools, Floats, Ints
from briareus.table.cells.dates import DATE, DAY_MS, ORDERS, parse_date
from briareus.table.cells.numbers import AMBIGUOUS, NUMBER, Number, parse_number
from briareus.table.columns import DateOrder

# Below this many texts, Python is quicker than compiling a pattern in polars.
FEW = 500

# Its value is its digits over a power of ten, which floats divide exactly. So no exponent, time or unit like m2.
_SHAPELY = r"^[^\p{N}:]*[0-9](?:[^\p{N}\p{L}:]?[0-9]){0,14}[^\p{N}:]*$"
_ISO = r"^[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]{1,9})?(?:Z|\+00:00)?)?$"
_TIME_OF_DAY = r"(?:[Tt]|,? +)[0-9]{1,2}:[0-9]{2}.*$"


class Numbers(NamedTuple):
    """By text. The fields are those of `Number`."""

    values: Floats
    """NaN where there is no number."""
    point: Bools
    comma: Bools
    ambiguous: Bools
    units: dict[str, Ints]
    """The places of the texts that have each."""


def parse_numbers(texts: pl.Series, wanted: Bools) -> Numbers:
    texts = texts.str.strip_chars()
    values = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy(writable=True)
    plain = np.isfinite(values)
    point, comma, ambiguous = (plain.copy() for _ in range(3))
    if plain.any():
        point &= texts.str.contains(".", literal=True).to_numpy()
        comma &= texts.str.contains(",", literal=True).to_numpy()
        ambiguous &= texts.str.contains(AMBIGUOUS).to_numpy()
    units = defaultdict(list)
    for places, number, own in _other_numbers(texts, _like(texts, NUMBER, np.flatnonzero(wanted & ~plain))):
        values[places], ambiguous[places] = own, number.ambiguous
        point[places], comma[places] = number.mark == ".", number.mark == ","
        units[number.unit].append(places)
    return Numbers(values, point, comma, ambiguous, {unit: np.hstack(own) for unit, own in units.items() if unit})


def parse_dates(texts: pl.Series, wanted: Bools) -> dict[DateOrder, Floats]:
    """Days under each order, or NaN. If all are ISO dates, the orders share one array."""
    texts = texts.str.strip_chars()
    iso = _iso_days(texts)
    if not len(places := _like(texts, DATE, np.flatnonzero(wanted & np.isnan(iso)))):
        return dict.fromkeys(ORDERS, iso)
    rest = texts.gather(places)
    if len(rest) < FEW:
        moments = _moments(rest)
    else:
        # Each half is made whole by a time or a day that adds nothing.
        clocks = rest.str.extract(_TIME_OF_DAY, 0)
        days = rest.str.replace(_TIME_OF_DAY, " 0:00")
        moments = _moments(days) + _moments("1970-01-01" + clocks.fill_null(""))
    found = {order: iso.copy() for order in ORDERS}
    for order, own in zip(ORDERS, moments.T, strict=True):
        found[order][places] = own / DAY_MS
    return found


def _like(texts: pl.Series, pattern: str, places: Ints) -> Ints:
    """Those of `places` whose texts may match `pattern` once normalised; a quick sieve before Python parses them."""
    if len(places) < FEW:
        return places
    texts = texts.gather(places)
    if (texts.str.len_bytes() != texts.str.len_chars()).any():
        texts = texts.str.normalize("NFKC").str.replace_many(["−", "–", "’"], ["-", "-", "'"])
    return places.compress(texts.str.contains(pattern).to_numpy())


def _other_numbers(texts: pl.Series, places: Ints) -> Iterator[tuple[Ints | int, Number, Floats | float]]:
    """Places, how the numbers there are written, and their values."""
    if len(places) >= FEW:
        text, rest = pl.col("text"), texts.gather(places)
        shapely = rest.str.contains(_SHAPELY).to_numpy()
        shapes = (
            pl.DataFrame({"text": rest, "place": places})
            .filter(shapely)
            .select(
                "place",
                shape=text.str.replace_many(list("023456789"), ["1"]),
                leading_zero=text.str.contains("^[^0-9]*0[^0-9]*[0-9]"),
                digits=text.str.replace_all("[^0-9]+", "").cast(pl.Float64),
            )
        )
        for (shape, leading_zero), own in shapes.group_by("shape", "leading_zero"):
            if number := parse_number(shape.replace("1", "0", 1) if leading_zero else shape):
                ones = float("1" * (shape.count("1") - leading_zero))
                scale = math.copysign(10 ** round(math.log10(abs(ones / number.value))), number.value)
                yield own["place"].to_numpy(), number, own["digits"].to_numpy() / scale
        places = places[~shapely]
    for place, one in zip(places.tolist(), texts.gather(places) if len(places) else [], strict=True):
        if number := parse_number(one):
            yield place, number, number.value


def _moments(texts: pl.Series) -> Floats:
    """Milliseconds since 1970: a row for each text, and a column for each order."""
    distinct = texts.unique()
    days = [[readings.get(order, np.nan) for order in ORDERS] for readings in map(parse_date, distinct.to_list())]
    moments: Floats = np.rint(np.array(days) * DAY_MS)
    return moments.take(texts.cast(pl.Enum(distinct)).to_physical().to_numpy(), axis=0)


def _iso_days(texts: pl.Series) -> Floats:
    days = np.full(len(texts), np.nan)
    if (iso := texts.str.contains(_ISO)).any():
        text = pl.first()
        clock = text.str.slice(11).str.strip_suffix("Z").str.strip_suffix("+00:00").replace("", "00:00:00")
        moment = (text.str.slice(0, 10) + clock).str.to_datetime("%Y-%m-%d%H:%M:%S%.f", time_unit="ms", strict=False)
        moments = texts.filter(iso).to_frame().select(moment.dt.epoch("ms")).to_series()
        days[iso.to_numpy()] = moments.to_numpy() / DAY_MS
    return days
