"""The experiments of Wu's thesis again, beside its figures, which the data folder holds as published.json."""

import json
from functools import partial

import numpy as np

import briareus
from benchmarks.harness import geometric_mean, load, parser, print_table, timed
from briareus.models.comparison import compare
from briareus.precompile import precompile

# The thesis models these as 0/1 columns, and gives no quantile errors for them.
CLASSES = {"liver": "selector", "page_blocks": "class"}


def run(table, options):
    analysis, seconds = timed(partial(briareus.analyze, table.to_csv(index=False).encode(), options, threads=1))
    return analysis.results.models, seconds


def as_published(data, name, roles):
    """The columns that the thesis used, and the options that type them as it did."""
    table = load(data, name).drop(columns=roles["ignored"] + roles["label_columns"])
    kinds = dict.fromkeys(roles["integer"], "integer") | dict.fromkeys(roles["nominal"], "nominal")
    if name in CLASSES:
        kinds[CLASSES[name]] = "nominal"
    return table, {column: {"type": kinds.get(column)} for column in table}


def manual(columns, inputs, scaled=True, **model):
    roles = {name: own | {"role": "input" if name in inputs else "output"} for name, own in columns.items()}
    # The thesis has no check stage.
    stages = {"scaling": {"enabled": scaled}, "selection": {"method": "manual"}, "checks": {"enabled": False}}
    return {"columns": roles, "model": model, **stages}


def same_inputs(data, published, splitter):
    for kind in ("unscaled", "scaled"):
        rows, ratios = [], []
        for name, entry in published.items():
            table, columns = as_published(data, name, entry["roles"])
            theirs = entry[kind]["outputs"]
            models, seconds = run(table, manual(columns, entry[kind]["inputs"], kind == "scaled", splitter=splitter))
            shared = [m for m in models if theirs.get(m.column, {}).get("sum_sq_quantile_error") is not None]
            error = np.mean([model.sum_sq_quantile_error for model in shared])
            their_error = np.mean([theirs[model.column]["sum_sq_quantile_error"] for model in shared])
            stand_in = entry["match"] == "stand-in"
            ratios += [] if stand_in else [error / their_error]
            rows.append(
                {
                    "Table": f"{name} (stand-in)" if stand_in else name,
                    "Error": error,
                    "Held out": np.mean([model.held_out.mean_sq_quantile_error * model.rows for model in shared]),
                    "Thesis's error": their_error,
                    "Nodes": sum(model.nodes for model in shared),
                    "Thesis's nodes": sum(theirs[model.column]["nodes"] for model in shared),
                    "CPU s": seconds,
                    "Thesis's s": entry[kind]["cpu_seconds"]["total"],
                }
            )
        print_table(f"The thesis's inputs, {kind}: the outputs' mean sum of squared quantile errors", rows)
        print(f"\nGeometric mean without the stand-ins: {geometric_mean(ratios):.2f} of the thesis's error.")


def scaled_against_unscaled(data, published, their_tally):
    tally = {size: np.zeros(3, int) for size in ("fewer", "same", "more")}
    for name, entry in published.items():
        table, columns = as_published(data, name, entry["roles"])
        jobs = [run(table, manual(columns, entry["scaled"]["inputs"], scaled))[0] for scaled in (True, False)]
        for line in compare(*jobs).tally:
            tally[line.size] += line.better, line.same, line.worse
    rows = [
        {"Nodes with scaling": size}
        | dict(zip(("Better", "Same", "Worse"), counts, strict=True))
        | {"Table 6.1": ", ".join(map(str, their_tally[f"{size}_nodes"].values()))}
        for size, counts in tally.items()
    ]
    print_table("Outputs by the effect of scaling, with the same inputs on both sides", rows)


def default_jobs(data, published):
    rows = [
        {
            "Table": name,
            "CPU s": run(as_published(data, name, entry["roles"])[0], {})[1],
            "Table 5.18, s": entry["scaled"]["cpu_seconds"]["total"],
        }
        for name, entry in published.items()
    ]
    print_table("The default job", rows)
    ours, theirs = (sum(row[name] for row in rows) for name in ("CPU s", "Table 5.18, s"))
    print(f"\nIn all {ours:.1f} s against {theirs:,.0f} s on a Xeon of 2005: {theirs / ours:,.0f} times faster.")


def supervised(data, figures, name, output):
    """The model of `output` from all other columns with the `accuracy` pruner, unscaled and then scaled."""
    table, columns = as_published(data, name, figures["datasets"][name]["roles"])
    for scaled in (False, True):
        options = manual(columns, set(table) - {output}, scaled, pruner="accuracy")
        yield scaled, run(table, options)[0][0]


def appendix(data, figures, title, entries, figure, measure):
    rows = []
    for name, entry in entries.items():
        runs = {run["scaled"]: run for run in entry["runs"] if run["pruner"] == "accuracy_only"}
        for scaled, model in supervised(data, figures, name, entry["output"]):
            all_rows, held_out = measure(model)
            rows.append(
                {
                    "Table": f"{name}, {'scaled' if scaled else 'unscaled'}",
                    "All rows": f"{all_rows:.4g}",
                    "Held out": f"{held_out:.4g}",
                    "Thesis": f"{runs[scaled][figure]:.4g}",
                    "Nodes": model.nodes,
                    "Thesis's nodes": runs[scaled]["nodes"],
                }
            )
    print_table(title, rows)


def appendices(data, figures):
    def squared_error(model):
        return model.mean_squared_error, model.held_out.mean_squared_error

    def percent_right(model):
        # A wrong label's error is 1 and a right one's 0.
        return 100 * model.classification.accuracy, 100 * (1 - model.held_out.mean_sq_quantile_error)

    entries = {name: figures["appendix_d4"][name] for name in ("abalone", "housing")}
    appendix(data, figures, "Appendix D.4: mean squared error", entries, "mean_squared_error", squared_error)
    entries = {name: figures["appendix_f"][name] for name in CLASSES}
    appendix(data, figures, "Appendix F: percent classified right", entries, "accuracy_percent", percent_right)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--splitter", choices=["exact", "secret"], default="exact", help="for the first two tables")
    given = arguments.parse_args()
    figures = json.loads(next(given.data.rglob("published.json")).read_text())
    precompile()
    same_inputs(given.data, figures["datasets"], given.splitter)
    scaled_against_unscaled(given.data, figures["datasets"], figures["table_6_1"])
    default_jobs(given.data, figures["datasets"])
    appendices(given.data, figures)


if __name__ == "__main__":
    main()
