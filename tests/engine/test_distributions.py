"""Each family's CDF, estimator and fit statistics against SciPy and the thesis's own cases."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from briareus.scaling import nelder_mead, normal_mixture, truncated_normal
from briareus.scaling.families import FAMILIES
from briareus.scaling.goodness import PoweredSketch
from briareus.scaling.sketch import Sketch
from briareus.scaling.transform import IDENTITY, Scaling

SHARES = (np.arange(200) + 0.5) / 200
SCIPY = {
    "normal": ([3, 2], stats.norm(3, 2)),
    "uniform": ([-1, 4], stats.uniform(-1, 5)),
    "exponential": ([2, 3], stats.expon(2, 3)),
    "pareto": ([2, 3], stats.pareto(3, scale=2)),
    "gamma": ([0, 2.5, 4], stats.gamma(2.5, scale=4)),
    "truncated_normal": ([1, 2, 0, 4], stats.truncnorm(-0.5, 1.5, 1, 2)),
    # With equal shapes it is Tukey's lambda distribution.
    "generalized_lambda": ([5, 2, 0.3, 0.3], stats.tukeylambda(0.3, 5, 2)),
}


@pytest.mark.parametrize("name", SCIPY)
def test_cdf_matches_scipy(name):
    parameters, reference = SCIPY[name]
    x = np.linspace(-10, 40, 500)
    # The generalized lambda's is interpolated.
    tolerance = 1e-4 if name == "generalized_lambda" else 1e-12
    assert_allclose(FAMILIES[name].cdf(x, np.array(parameters, float)), reference.cdf(x), atol=tolerance)


@pytest.mark.parametrize("name", SCIPY)
def test_estimator_recovers_the_parameters(name):
    parameters, reference = SCIPY[name]
    assert_allclose(FAMILIES[name].fit(reference.ppf(SHARES)), parameters, rtol=0.02, atol=0.01)


def test_generalized_lambda_tells_its_two_tails_apart():
    quantiles = 1 + 3 * ((SHARES**0.5 - 1) / 0.5 - ((1 - SHARES) ** -0.2 - 1) / -0.2)
    parameters = FAMILIES["generalized_lambda"].fit(quantiles)
    assert_allclose(parameters, [1, 3, 0.5, -0.2], atol=1e-9)
    assert_allclose(FAMILIES["generalized_lambda"].cdf(quantiles, parameters), SHARES, atol=1e-4)


def test_truncated_normal_keeps_its_digits_far_in_a_tail():
    x = np.linspace(9, 10, 50)
    assert_allclose(truncated_normal.cdf(x, np.array([0.0, 1, 9, 10])), stats.truncnorm(9, 10).cdf(x), atol=1e-12)


@pytest.mark.parametrize(("start", "stop"), [(0.6, 0.9), (0.2, 0.7), (0.1, 0.9)])
def test_truncated_normal_recovers_the_cases_of_appendix_a(start, stop):
    truth = [0, 1, *stats.norm.ppf([start, stop])]
    assert_allclose(truncated_normal.fit(stats.norm.ppf(start + SHARES * (stop - start))), truth, atol=0.01)

    # 5,000 draws from so narrow a slice leave the mean and spread loose, but not the curve.
    drawn = np.sort(stats.norm.ppf(np.random.default_rng(0).uniform(start, stop, 5000)))
    fitted = truncated_normal.fit(Sketch.of(drawn, 0, discrete=False).points)
    assert_allclose(fitted[2:], truth[2:], atol=0.01)
    assert_allclose(truncated_normal.cdf(drawn, fitted), stats.truncnorm(*truth[2:]).cdf(drawn), atol=0.015)


@pytest.mark.parametrize("name", ["truncated_normal", "normal_mixture", "truncated_normal_mixture"])
def test_a_plain_normal_needs_no_elaborate_family(name):
    assert FAMILIES[name].fit(stats.norm.ppf(SHARES)) is None


@pytest.mark.parametrize("truth", [[(0.3, -4, 1), (0.7, 2, 1.5)], [(0.25, 0, 1), (0.5, 10, 2), (0.25, 20, 0.5)]])
def test_normal_mixture_finds_its_components(truth):
    mixture = stats.Mixture([stats.Normal(mu=m, sigma=s) for _, m, s in truth], weights=[w for w, _, _ in truth])
    points = mixture.icdf(SHARES)
    assert_allclose(normal_mixture.fit(points).reshape(-1, 3), truth, atol=0.05)
    assert_allclose(normal_mixture.cdf(points, np.ravel(truth)), SHARES, atol=1e-9)


@pytest.mark.parametrize("second_starts_at", [1, 3], ids=["touching", "apart"])
def test_truncated_normal_mixture_finds_its_windows(second_starts_at):
    rng = np.random.default_rng(0)
    parts = stats.truncnorm(-1, 1), stats.truncnorm(0, 2, second_starts_at, 8)
    drawn = np.sort(np.r_[parts[0].rvs(6000, rng), parts[1].rvs(4000, rng)])
    fitted = truncated_normal.fit_mixture(Sketch.of(drawn, 0, discrete=False).points)
    assert_allclose(fitted.reshape(-1, 5)[:, 0], [0.6, 0.4], atol=0.02)
    truth = 0.6 * parts[0].cdf(drawn) + 0.4 * parts[1].cdf(drawn)
    assert_allclose(truncated_normal.mixture_cdf(drawn, fitted), truth, atol=0.02)


def test_anderson_darling_matches_scipy():
    x = np.sort(np.random.default_rng(0).normal(size=80))
    known = {"loc": 0.1, "scale": 1.2}
    expected = stats.goodness_of_fit(stats.norm, x, known_params=known, statistic="ad", n_mc_samples=2).statistic
    powered = PoweredSketch(Sketch.of(x, 0, discrete=False), IDENTITY)
    assert powered.judge("normal", np.array([0.1, 1.2])).a2 == pytest.approx(expected)


def test_nelder_mead_follows_a_curved_valley_and_scipys_steps():
    simplex = np.array([[-1.2, 1], [-1.1, 1], [-1.2, 1.1]])
    assert_allclose(nelder_mead.minimise(optimize.rosen, simplex, 1e-12, 1000), [1, 1], atol=1e-4)
    theirs = optimize.minimize(
        optimize.rosen, simplex[0], method="Nelder-Mead", options={"initial_simplex": simplex, "maxiter": 30}
    )
    assert_allclose(nelder_mead.minimise(optimize.rosen, simplex, 0, theirs.nfev), theirs.x)


def test_fit_statistics_match_scipy_in_the_users_units():
    x = np.sort(np.random.default_rng(1).lognormal(1, 0.5, 200))
    powered = PoweredSketch(Sketch.of(x, 0, discrete=False), Scaling(power=0, floor=0.01))
    candidate, reference = powered.judge("normal", np.array([1, 0.5])), stats.lognorm(0.5, scale=np.e)

    assert candidate.log_likelihood == pytest.approx(reference.logpdf(x).sum(), rel=1e-5)
    assert candidate.bic == pytest.approx(2 * np.log(200) - 2 * candidate.log_likelihood)
    counts = np.histogram(reference.cdf(x), bins=10, range=(0, 1))[0]
    assert candidate.chi2 == pytest.approx(stats.chisquare(counts).statistic)
    shares = np.linspace(0.01, 0.99, 197)
    qq = np.corrcoef(np.quantile(np.log(x), shares, method="hazen"), stats.norm.ppf(shares))[0, 1]
    # The fitted quantiles are interpolated.
    assert candidate.qq_correlation == pytest.approx(qq, abs=5e-4)


def test_a_poor_fit_does_not_survive():
    powered = PoweredSketch(Sketch.of(stats.expon.ppf(SHARES), 0, discrete=False), IDENTITY)
    assert powered.judge("normal", np.array([1.0, 1])) is None


def test_integers_get_the_discretised_likelihood_and_nelder_mead_raises_it():
    x = np.rint(stats.norm(10, 1.5).ppf(SHARES))
    powered, start = PoweredSketch(Sketch.of(x, 1, discrete=True), IDENTITY), np.array([10.4, 1.9])
    masses = stats.norm(*start).cdf(x + 0.5) - stats.norm(*start).cdf(x - 0.5)
    assert powered.log_likelihood("normal", start) == pytest.approx(np.log(masses).sum())
    assert_allclose(powered.refined("normal", start), [10, 1.5], atol=0.05)
