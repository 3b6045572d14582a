"""Fractal dimensions against sets whose dimension is known, and the two searches that use them."""

from collections import Counter

import numpy as np
import pytest

from briareus.selection.dimension import LEVELS, boxes_of, by_box_counting, by_tug_of_war, count_pairs
from briareus.selection.fractal import Projections, hill_climb, reduce_dimension

U, V, W = np.random.default_rng(0).random((3, 3000))


def sierpinski(points=3000):
    corners = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])
    visits = corners[np.random.default_rng(0).integers(0, 3, (points, 30))]
    return (0.5 ** np.arange(1, 31) @ visits).T


def boxes(columns):
    return np.array([boxes_of(column) for column in columns])


KNOWN = {
    "line": ([U, 5 - 2 * U, 1e9 * U], 1),
    "plane": ([U, V, U + V], 2),
    "cube": ([U, V, W], 3),
    "sierpinski": (sierpinski(), np.log(3) / np.log(2)),
    "rounded line": ([np.floor(U * 50)], 1),
}
# A plane at a fine scale, two points at a coarse one.
CLUMPS = [(U > 0.5) + V / 100, (U > 0.5) + W / 100]


@pytest.mark.parametrize("seed", range(4))
def test_pair_counts_match_a_dictionary_of_boxes(seed):
    rng = np.random.default_rng(seed)
    held = boxes(rng.beta(0.3, 0.6, (seed + 1, 300)).round(2))
    expected = [
        sum(count * (count - 1) for count in Counter(map(tuple, held.T >> (LEVELS - level))).values())
        for level in range(LEVELS + 1)
    ]
    assert count_pairs(held).tolist() == expected


@pytest.mark.parametrize("shape", KNOWN)
def test_box_counting_finds_a_known_dimension(shape):
    found = by_box_counting(boxes(KNOWN[shape][0]))
    assert found.self_similar
    assert found.value == pytest.approx(KNOWN[shape][1], abs=0.07)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", KNOWN)
def test_tug_of_war_finds_a_known_dimension(shape, seed):
    found = by_tug_of_war(boxes(KNOWN[shape][0]), seed)
    assert found.self_similar
    # Each count is an estimate, good to about 7%.
    assert found.value == pytest.approx(KNOWN[shape][1], abs=0.2)


def test_tug_of_war_estimates_the_counts_themselves():
    held = boxes([U, V])
    estimated = by_tug_of_war(held, 0).log2_pairs[:5]
    assert estimated == pytest.approx(np.log2(count_pairs(held)[:5]), abs=0.5)


def test_a_set_with_two_scales_is_not_self_similar():
    assert not by_box_counting(boxes(CLUMPS)).self_similar
    assert not by_tug_of_war(boxes(CLUMPS), 0).self_similar


def projections(**columns):
    versions = {(name, i): boxes_of(values) for name, own in columns.items() for i, values in enumerate(own)}
    return Projections(versions, by_box_counting), list(versions)


def test_hill_climb_takes_one_even_version_of_each_independent_column():
    space, versions = projections(u=[U**12, U], copy=[(1 - U) ** 12], v=[V, V**12])
    chosen, steps = hill_climb(space, (), versions, min_gain=0.7, most=9, states=3)
    assert sorted(chosen) == [("u", 1), ("v", 0)]
    assert [step.fractal_dimension for step in steps] == pytest.approx([1, 2], abs=0.05)


def test_hill_climb_passes_over_what_is_not_self_similar():
    space, versions = projections(clumps=CLUMPS[:1])
    assert hill_climb(space, (), versions, min_gain=0, most=9, states=3) == ((), [])
    assert space.self_similar == [False]


def test_more_states_escape_a_greedy_first_step():
    # The most even column overlaps both of the others, which are independent of each other.
    space, versions = projections(mixed=[np.argsort(np.argsort(np.maximum(U, V)))], u=[U**1.2], v=[V**1.2])
    greedy, wide = (hill_climb(space, (), versions, 0.7, 2, states)[0] for states in (1, 3))
    assert ("mixed", 0) in greedy
    assert sorted(wide) == [("u", 0), ("v", 0)]


def test_fdr_drops_columns_until_each_holds_a_dimension():
    space, versions = projections(u=[U], twice_u=[2 * U], v=[V], v_squared=[V**2], w=[W])
    kept, steps = reduce_dimension(space, (("u", 0),), versions[1:], max_loss=0.7, most=9)
    assert [name[0] for name, _ in kept] == ["u", "v", "w"]
    assert "twice_u" in [step.column for step in steps]
    assert len(reduce_dimension(space, (), versions, max_loss=0.7, most=2)[0]) == 2
