"""The learners in whole jobs: `auto` against the tree, the LAV study on US states, and Hegland's largest table."""

import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import harness
from briareus import analyze
from briareus.table.limits import Limits
from briareus.table.options import ReadingOptions
from briareus.table.reading import read_like
from tests.support import servers
from tests.support.client import Client

# The checks use trees whatever the learner, and have benchmarks of their own.
NO_CHECKS = {"checks": {"enabled": False}}
# The paper's outputs were one normal column and three skewed ones. Here every numeric column takes its turn.
NOT_NORMAL = 0.05


def league(data):
    rows = []
    for path in sorted([*data.glob("thesis/*.csv"), *data.glob("tables/*.csv")], key=lambda path: path.stem):
        table = pl.read_csv(path, infer_schema=False).sample(fraction=1, shuffle=True, seed=0)
        train, test = (
            part.write_csv().encode() for part in (table[: len(table) * 3 // 4], table[len(table) * 3 // 4 :])
        )
        errors, seconds = {}, {}
        for learner in ("tree", "auto"):
            options = NO_CHECKS | {"model": {"learner": learner}}
            analysis, seconds[learner] = harness.timed(lambda: analyze(train, options, threads=1))  # noqa: B023
            held_out = read_like(test, ReadingOptions(), {}, Limits(), analysis.fitted.columns).rows
            errors[learner] = np.mean([np.nanmean(own**2) for own in analysis.fitted.apply(held_out).errors.values()])
        chosen = Counter(model.learner for model in analysis.results.models)
        rows.append(
            {
                "table": path.stem,
                "tree": errors["tree"],
                "auto": errors["auto"],
                "auto over tree": errors["auto"] / errors["tree"],
                "tree seconds": seconds["tree"],
                "auto seconds": seconds["auto"],
                "chosen": ", ".join(f"{name} {count}" for name, count in chosen.most_common()),
            }
        )
    harness.print_table("Mean squared quantile error over the outputs, on a quarter of the rows that no job saw", rows)
    ratios = [row["auto over tree"] for row in rows]
    print(
        f"\nGeometric mean {harness.geometric_mean(ratios):.3f}; lower on {sum(r < 1 for r in ratios)} of {len(rows)}."
    )


def study(data):
    options = NO_CHECKS | {
        "columns": {"Region": {"role": "ignore"}},
        "scaling": {"enabled": False},
        "selection": {"method": "manual"},
        "model": {"learner": "lav", "study": {"splits": 30}},
    }
    studies = analyze(harness.find(data, "us_states"), options).results.studies
    rows = [
        {"output": own.column, "subsets": own.subsets, "skewness": own.skewness, "p(normal)": own.normality_p_value}
        | _measures([own.comparisons[1]])
        for own in sorted(studies, key=lambda own: own.normality_p_value)
    ]
    harness.print_table("LAV over least squares: the top 2% of fits, averaged over 30 halvings of the states", rows)
    rows = []
    for label, normal in (("not normal", False), ("normal", True)):
        group = [own for own in studies if (own.normality_p_value >= NOT_NORMAL) == normal]
        for tops in zip(*(own.comparisons for own in group), strict=True):
            wins = sum(own.lav_mean_absolute_deviation < own.least_squares_mean_absolute_deviation for own in tops)
            head = {"outputs": label, "top %": tops[0].top_percent, "LAV's MAD is lower": f"{wins} of {len(tops)}"}
            rows.append(head | _measures(tops))
    harness.print_table("The same, averaged over the outputs", rows)


def _measures(tops):
    return {
        "MAD ratio": np.mean(
            [own.lav_mean_absolute_deviation / own.least_squares_mean_absolute_deviation for own in tops]
        ),
        "share closer": np.mean([own.share_lav_closer for own in tops]),
        "RMSE ratio": np.mean([own.relative_efficiency for own in tops]),
        "deviation ratio": np.mean([own.lav_error_deviation / own.least_squares_error_deviation for own in tops]),
    }


def large(_):
    """1,500,000 rows and 17 attributes, through the embedded service with two workers."""
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(17, 1_500_000)).round(4)
    y = sum(np.sin((1 + i / 3) * own) for i, own in enumerate(x[:12])) + rng.normal(size=x.shape[1])
    content = pl.DataFrame({f"x{i}": own for i, own in enumerate(x)} | {"y": y.round(4)}).write_csv().encode()
    options = NO_CHECKS | {
        "selection": {"method": "manual"},
        "columns": {f"x{i}": {"role": "input"} for i in range(17)},
    }
    rows = []
    with tempfile.TemporaryDirectory() as folder, servers.embedded(Path(folder)) as service, Client(service.url) as api:
        for method in ("direct", "backfitting"):
            options["model"] = {"learner": "additive", "additive": {"method": method}}
            api.analyze(content[: content.index(b"\n", 100_000)], options)  # compiles the kernels
            job, seconds = harness.timed(lambda: api.analyze(content, options), clock=time.perf_counter)
            (model,) = api.items(job, "models")
            fitted = model["formula"]["predictors"][0]["rows"]
            error = f"{model['mean_squared_error']:.4f}"
            rows.append({"method": method, "rows fitted": fitted, "seconds": seconds, "squared error (noise 1)": error})
    harness.print_table(f"An additive model on {len(content) / 1e6:.0f} MB, from upload to results, by the clock", rows)


PARTS = {"auto": league, "study": study, "large": large}

if __name__ == "__main__":
    parser = harness.parser(__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    arguments = parser.parse_args()
    for part in arguments.only:
        PARTS[part](arguments.data)
