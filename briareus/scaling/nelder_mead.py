"""Nelder and Mead's simplex search. SciPy has it too, but takes longer to import than a small job takes to run."""

from collections.abc import Callable

from briareus.arrays import Floats


def minimise(cost: Callable[[Floats], float], simplex: Floats, tolerance: float, most_calls: int) -> Floats:
    """The best place met, once the corners' costs are within `tolerance`. `simplex` has a row for each corner."""
    corners: list[tuple[float, Floats]] = [(cost(place), place) for place in simplex]
    calls = len(corners)
    while True:
        corners.sort(key=lambda corner: corner[0])
        (least, best), (most, worst) = corners[0], corners[-1]
        if calls >= most_calls or most - least <= tolerance:
            return best
        centre = sum((place for _, place in corners[1:-1]), best) / (len(corners) - 1)
        reflected = 2 * centre - worst
        tried = [(cost(reflected), reflected)]
        if not least <= tried[0][0] < corners[-2][0]:
            # Twice as far if that was the best yet; else half as far, on the better side of the centre.
            stride = 2 if tried[0][0] < least else 0.5 if tried[0][0] < most else -0.5
            further = centre + stride * (centre - worst)
            tried.append((cost(further), further))
        calls += len(tried)
        corners[-1] = min(tried, key=lambda corner: corner[0])
        if corners[-1][0] >= most:
            shrunk = [(best + place) / 2 for place in (worst, *(place for _, place in corners[1:-1]))]
            corners[1:] = [(cost(place), place) for place in shrunk]
            calls += len(shrunk)
