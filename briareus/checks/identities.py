"""Find sums and products that give a column, with simple numbers for coefficients."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, product
from typing import Literal, Self

import numpy as np

from briareus.arrays import Floats
from briareus.checks.amendments import completed
from briareus.checks.planes import choose_regressors, robust_plane
from briareus.checks.relation import Relation, as_term, possible_rates
from briareus.table.columns import Column

ROWS = 600
MIN_ROWS = 15
# Room for a tenth of the rows to be wrong, and some to spare.
MIN_SHARE = 0.85
# An inexact relation's noise is at most this share of its column's spread; it holds to so many deviations.
TIGHT, DEVIATIONS = 0.03, 4.0
# Any trend holds to within the rounding of a coarse enough column, so an exact relation's noise is bounded too.
COARSE = 0.06
MAX_TERMS, MAX_INEXACT_TERMS = 12, 3
# With no more distinct values than this, a column rounds to nearly any weighted sum that follows it.
FEW_VALUES = 12
_PAIRS_TRIED, _EQUIVALENTS_TRIED = 3, 9


@dataclass(frozen=True)
class IdentitySearch:
    """`columns` has the target first, and `cells` is (columns, rows)."""

    kind: Literal["sum", "product"]
    columns: list[Column]
    cells: Floats
    rates: dict[int, float] = field(default_factory=dict)
    """As in `Relation`, by place in `columns`, which then has a column once for each way that it may enter."""

    def with_rates(self) -> Self:
        """Offer each column that could be a fraction or a percentage as a discount and as a surcharge too."""
        places, rates = list(range(len(self.columns))), {}
        for place, cells in enumerate(self.cells[1:], 1):
            for rate in possible_rates(cells):
                rates[len(places)] = rate
                places.append(place)
        return replace(self, columns=[self.columns[i] for i in places], cells=self.cells[places], rates=rates)

    def relations(self) -> Iterator[Relation]:
        scaled = self.cells
        if self.kind == "product":
            factors = np.array([as_term(cells, self.rates.get(i, 0)) for i, cells in enumerate(self.cells)])
            scaled = np.log(np.where(factors > 0, factors, np.nan))
        scaled = scaled[:, ~np.isnan(scaled[0])][:, :ROWS]
        if scaled.shape[1] < MIN_ROWS or not _spread(scaled[0]):
            return
        for terms in dict.fromkeys([*_unit_pairs(scaled), *self._equivalents(_stepwise(scaled))]):
            if terms and (relation := self._relation(list(terms), scaled)):
                yield relation

    def _equivalents(self, terms: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
        """A column of two values fits as well whichever way it enters, so the search's choice says nothing."""
        ways = [
            [i for i, other in enumerate(self.columns) if other is column] if column.distinct == 2 else [term]
            for term, column in ((term, self.columns[term]) for term in terms)
        ]
        return islice(product(*ways), _EQUIVALENTS_TRIED)

    def _relation(self, terms: list[int], scaled: Floats) -> Relation | None:
        y, *others = scaled[[0, *terms]][:, ~np.isnan(scaled[terms]).any(axis=0)]
        if len(y) < MIN_ROWS + 3 * len(terms):
            return None
        x = np.array(others)
        coefficients = _slopes(x, y)
        if self.kind == "product":
            if np.abs(coefficients - np.rint(2 * coefficients) / 2).max() > 0.05 or np.abs(coefficients).max() > 4.1:
                return None
            coefficients = np.rint(2 * coefficients) / 2
        coefficients, constant = _simplest(x, y, coefficients, self.kind)
        noise = 1.48 * np.median(np.abs(y - coefficients @ x - constant))
        terms = [term for term, coefficient in zip(terms, coefficients, strict=True) if coefficient]
        if not terms or noise > COARSE * _spread(y):
            return None

        target, *sources = columns = [self.columns[i] for i in (0, *terms)]
        if target.distinct <= FEW_VALUES and np.count_nonzero(~np.isin(coefficients, (-1, 0, 1))) > 1:
            return None
        rates = {self.columns[term].name: self.rates[term] for term in terms if term in self.rates}
        if len({column.name for column in sources}) < len(sources):
            return None
        exact = Relation(
            kind=self.kind,
            columns=[column.name for column in columns],
            constant=float(f"{np.exp(constant):.12g}") if self.kind == "product" else constant,
            coefficients=coefficients[coefficients != 0].tolist(),
            rates=rates,
            tolerance=0.501 * target.step,
            relative_tolerance=_relative_rounding(self.cells[0], target.step),
            roundings=[0] * len(terms),
        )
        # Whole numbers are taken for counts, and a few distinct values for set rates; neither was ever rounded.
        roundings = [
            abs(rates.get(c.name, 1)) * c.step / 2 * (c.type != "integer" and c.distinct > FEW_VALUES) for c in sources
        ]
        rounded = exact.model_copy(update={"roundings": roundings})
        wide = {"relative_tolerance" if self.kind == "product" else "tolerance": DEVIATIONS * noise + 1e-12}
        cells = {column.name: line for column, line in zip(self.columns, self.cells, strict=True)}
        forms = [exact, rounded]
        if noise <= TIGHT * _spread(y) and len(terms) <= MAX_INEXACT_TERMS:
            wide["tolerance"] = max(wide.get("tolerance", 0), exact.tolerance)
            forms.append(rounded.model_copy(update={"exact": False, **wide}))
        broken = [form.broken(cells, {}) for form in forms]
        shares = [1 - np.nanmean(flags) for flags in broken]
        # Rules that hold without their sparse terms get those later, from the whole sample.
        unused = sorted(cells.keys() - exact.columns)
        if 0.5 < shares[0] < MIN_SHARE and (longer := completed(exact, broken[0], unused, cells, {})):
            forms[0], shares[0] = longer, 1 - np.nanmean(longer.broken(cells, {}))
        # The strictest form that leaves out no more than a few rows that a looser one takes in.
        return next(
            (f for f, share in zip(forms, shares, strict=True) if share >= max(MIN_SHARE, max(shares) - 0.005)), None
        )


def _relative_rounding(cells: Floats, step: float) -> float:
    """How far a cell may be off for its size, where large values were cut to a few significant digits."""
    if not step:
        return 1e-6
    for digits in range(4, 9):
        units = np.abs(cells[np.abs(cells) >= step * 10**digits])
        units = units / 10 ** (np.floor(np.log10(units)) + 1 - digits)
        if len(units) >= 3 and np.allclose(units, np.rint(units), rtol=0, atol=1e-5):
            return float(5 / 10**digits)
    return 1e-12


def _spread(values: Floats) -> float:
    """A standard deviation that wrong cells do not inflate."""
    ordered = np.sort(values)
    return float(ordered[len(values) * 85 // 100] - ordered[len(values) * 15 // 100]) / 2


def _unit_pairs(scaled: Floats) -> list[tuple[int, ...]]:
    """The pairs of columns whose sum or difference best follows the target. Stepwise search can miss them."""
    first, second = np.triu_indices(len(scaled) - 1, 1)
    y, a, b = scaled[0, :48], scaled[1 + first, :48], scaled[1 + second, :48]
    gaps = np.sort(np.array([y - a - b, y - a + b, y + a - b]), axis=2)
    counts = np.count_nonzero(~np.isnan(gaps), axis=2, keepdims=True)
    widths = np.take_along_axis(gaps, counts * 3 // 4, 2) - np.take_along_axis(gaps, counts // 4, 2)
    widths = np.fmin(np.where(counts > 8, widths, np.inf), np.inf).min(axis=(0, 2), initial=np.inf)
    best = [i for i in np.argsort(widths)[:_PAIRS_TRIED] if widths[i] <= 5 * TIGHT * _spread(scaled[0])]
    return [(int(1 + first[i]), int(1 + second[i])) for i in best]


def _stepwise(scaled: Floats) -> tuple[int, ...]:
    """Forward selection on the rows that the last choice suits; then the terms that matter."""
    centred = _standardised(scaled)
    rows = np.flatnonzero(np.abs(centred[0]) < 8)
    for _ in range(3):
        x = centred[1:, rows]
        terms = 1 + np.array(choose_regressors(np.where(np.abs(x) < 20, x, np.nan), centred[0, rows], MAX_TERMS), int)
        rows = np.flatnonzero(~np.isnan(centred[terms]).any(axis=0))
        x, y = centred[terms][:, rows], centred[0, rows]
        plane = robust_plane(x, y, 1e-9, (np.abs(x) < 20).all(axis=0) & (np.abs(y) < 8))
        rows = rows[np.abs(plane.residuals(x, y)) <= 3 * plane.noise]
    if plane.noise > 10 * TIGHT:
        return ()
    # A term matters if leaving it out would at least double the noise's variance.
    while len(terms):
        x = centred[terms][:, rows]
        alone = 1 / np.linalg.inv(np.atleast_2d(np.cov(x)) + 1e-12 * np.eye(len(x))).diagonal()
        worth = robust_plane(x, centred[0, rows], 1e-9).coefficients[1:] ** 2 * alone
        if worth.min() > plane.noise**2:
            break
        terms = np.delete(terms, worth.argmin())
    return tuple(sorted(terms.tolist()))


def _standardised(scaled: Floats) -> Floats:
    ordered, counts = np.sort(scaled, axis=1), np.count_nonzero(~np.isnan(scaled), axis=1)
    low, middle, high, last = (
        ordered[np.arange(len(scaled)), counts * share // 1000] for share in (150, 500, 850, 990)
    )
    spread = np.where(high > low, (high - low) / 2, np.where(last > low, last - low, 1))
    return np.asarray((scaled - middle[:, None]) / spread[:, None])


def _slopes(x: Floats, y: Floats) -> Floats:
    both = np.vstack([x, y])
    z = _standardised(both)
    spread = np.ptp(both, axis=1) / np.maximum(np.ptp(z, axis=1), 1e-300)
    slopes = robust_plane(z[:-1], z[-1], 1e-12, np.abs(z).max(axis=0) < 20).coefficients[1:]
    return np.asarray(slopes * spread[-1] / np.where(spread[:-1] > 0, spread[:-1], np.inf))


def _simplest(x: Floats, y: Floats, coefficients: Floats, kind: str) -> tuple[Floats, float]:
    """Each coefficient, and then the constant, with as few digits as leave the fit about as good."""

    def misfit(residuals: Floats) -> float:
        return float(np.partition(np.abs(residuals), len(y) * 4 // 5)[len(y) * 4 // 5])

    def centred_misfit(trial: Floats) -> float:
        residuals = y - trial @ x
        return misfit(residuals - np.median(residuals))

    allowed = 1.15 * centred_misfit(coefficients) + 1e-12 * np.abs(y).max()
    # Large terms that cancel fit worse with either one rounded alone.
    if centred_misfit(np.rint(coefficients)) <= allowed:
        coefficients = np.rint(coefficients)
    for i in range(len(coefficients) if kind == "sum" else 0):
        for digits in range(-1, 12):
            trial = coefficients.copy()
            trial[i] = float(f"{coefficients[i]:.{digits}e}") if digits >= 0 else 0
            if centred_misfit(trial) <= allowed:
                coefficients = trial
                break
    residuals = y - coefficients @ x
    middle = float(np.median(residuals))
    shown = np.exp(np.clip(middle, -700, 700)) if kind == "product" else middle
    simple = [float(f"{shown:.{digits}e}") for digits in range(12)]
    constants = [0.0, *(np.log(simple).tolist() if kind == "product" else simple)]
    return coefficients, next((c for c in constants if misfit(residuals - c) <= allowed), middle)
