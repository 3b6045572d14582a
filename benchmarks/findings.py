"""How well and how fast wrong cells are found, beside the peers; and how quiet clean tables are."""

import warnings
from collections import defaultdict
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.neighbors import NearestNeighbors

import briareus
from benchmarks import planting
from benchmarks.clean_tables import SHAPES
from benchmarks.harness import geometric_mean, parser, print_table, related, timed


def ours(table):
    """Each cell's score from the whole default job, and the score from which a cell is flagged."""
    analysis = briareus.analyze(table, threads=1)
    scores = np.full(table.shape, -99.0)
    for finding in analysis.findings("all"):
        scores[finding.row - 1, table.columns.get_loc(finding.column)] = finding.score
    return scores, analysis.results.summary.threshold


def planted(arguments):
    precision, seconds, flags = defaultdict(lambda: defaultdict(list)), defaultdict(list), defaultdict(list)
    for name in planting.TABLES:
        clean = planting.clean(arguments.data, name)
        scores, threshold = ours(clean)
        flags["Rows flagged in the unspoilt tables"].append(np.mean(scores.max(axis=1) >= threshold))
        for kind, seed in ((kind, seed) for kind in ("swap", "slip") for seed in range(arguments.seeds)):
            table, wrong = planting.spoil(clean, kind, seed)
            (scores, threshold), taken = timed(partial(ours, table))
            runs = {"Briareus": (scores, taken)} | {
                peer: timed(partial(run, table)) for peer, run in planting.PEERS.items()
            }
            for who, (own, taken) in runs.items():
                by_cell = average_precision_score(wrong.ravel(), own.ravel()) if own.ndim == 2 else np.nan
                precision[who][f"{kind}: cell"].append(by_cell)
                by_row = own.max(axis=1) if own.ndim == 2 else own
                precision[who][f"{kind}: row"].append(average_precision_score(wrong.any(axis=1), by_row))
                seconds[who].append(taken)
            flagged = scores >= threshold
            flags[f"Recall of the flags, {kind}"].append(flagged[wrong].mean())
            flags[f"Precision of the flags, {kind}"] += [wrong[flagged].mean()] if flagged.any() else []
    rows = [
        {"": who}
        | {measure: np.mean(values) for measure, values in own.items()}
        | {"time against ours": geometric_mean(np.divide(seconds[who], seconds["Briareus"]))}
        for who, own in precision.items()
    ]
    print_table("Mean average precision on planted errors", rows)
    print_table("The default flags, mean over the tables", [{"": k, "share": np.mean(v)} for k, v in flags.items()])


def quiet(arguments):
    rows = []
    for name, shape in SHAPES.items():
        noisy, inside = 0, []
        for seed in range(arguments.draws):
            rng = np.random.default_rng(1000 + seed)
            analysis = briareus.analyze(shape(rng, 500), threads=1)
            noisy += bool(analysis.findings())
            new = pd.DataFrame(shape(rng, 100)).dropna(subset="x1")
            records = new.drop(columns="x1").astype(object).where(new.notna(), None).to_dict("records")
            for cell, scored in zip(new["x1"], analysis.score(records, expect_missing=True), strict=True):
                inside += [own["low"] <= cell <= own["high"] for own in scored["expected"] if own["column"] == "x1"]
        rows.append({"shape": name, f"tables with a flag, of {arguments.draws}": noisy, "coverage": np.mean(inside)})
    print_table("Clean generated tables of 500 rows, and the share of new cells within their 99% range", rows)


def rare_classes(arguments):
    rows = []
    for path in sorted(arguments.data.rglob("outliers/*.csv")):
        table = pd.read_csv(path)
        label = table.pop("is_outlier")
        scored = briareus.analyze(table, threads=1).score(table.to_dict("records"))
        scores = {"Briareus": [result["score"] for result in scored]}
        scores["IsolationForest"] = planting.isolation_forest(table)
        neighbours = NearestNeighbors(n_neighbors=5).fit((table - table.mean()) / (table.std() + 1e-300))
        scores["5th neighbour, standardised"] = neighbours.kneighbors()[0][:, -1]
        rows.append({who: roc_auc_score(label, own) for who, own in scores.items()})
    print_table(f"Mean row AUC on {len(rows)} tables whose labels mark rare classes", [dict(pd.DataFrame(rows).mean())])


def speed(arguments):
    rows = []
    races = [(5000, "LightGBM per column"), (100_000, "OutlierTree"), *[(1_000_000, "OutlierTree")] * arguments.large]
    for size, peer in races:
        table, repeats = related(size), 3 if size < 1_000_000 else 1
        own = timed(partial(briareus.analyze, table, threads=1), repeats)[1]
        theirs = timed(partial(planting.PEERS[peer], table), repeats)[1]
        rows.append({"rows × 10": size, "peer": peer, "its seconds": theirs, "ours": own, "times faster": theirs / own})
    print_table("The whole default job, in CPU seconds on one thread", rows)


PARTS = {part.__name__: part for part in (planted, quiet, rare_classes, speed)}

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options.add_argument("--seeds", type=int, default=1)
    options.add_argument("--draws", type=int, default=50)
    options.add_argument("--large", action="store_true", help="also race at a million rows")
    chosen = options.parse_args()
    warnings.simplefilter("ignore")
    briareus.analyze(related(3000))
    for part in chosen.only:
        PARTS[part](chosen)
