"""Pages from the kept lists, across their ends, and from scans must be one and the same ranking."""

import polars as pl
import pytest

import briareus
from briareus.pipeline import plan
from briareus_store import row_results, worst_errors
from briareus_store.row_results import ErrorQuery
from tests.support.ledger import drain, reread, submit
from tests.support.tables import csv, manual, orders


@pytest.mark.parametrize("env", ["sqlite"], indirect=True)
def test_pages_agree_with_a_full_sort(database, monkeypatch):
    monkeypatch.setattr(worst_errors, "MOST", 7)
    monkeypatch.setattr(row_results, "CELLS_PER_BATCH", 3000)
    monkeypatch.setattr(plan, "CELLS_PER_BLOCK", 15_000)
    # Wrong labels tie at 1, and no output has every row.
    gaps = [pl.when(pl.row_index() % 11 > 0).then(name).alias(name) for name in ("region", "total", "weight")]
    content, options = csv(orders(9000).with_columns(gaps)), manual("qty", "price") | {"checks": {"enabled": False}}
    job = submit(database, content, **options)
    drain(database)
    job, local = reread(database, job), briareus.analyze(content, options)
    for column in None, "weight":
        ranked = local.errors(column)
        for least in 0, ranked["quantile_error"][4], ranked["quantile_error"][20]:
            expected = ranked.filter(pl.col("quantile_error") >= least).select("row", "key", "quantile_error")
            query, cursor = ErrorQuery.of(database, job, column, min_error=least), None
            for start in range(0, min(len(expected), 15), 3):
                found, total, cursor = query.page("worst", 3, cursor)
                assert (found[expected.columns].rows(), total) == (expected[start : start + 3].rows(), len(expected))
                assert (cursor is None) == (start + 3 >= len(expected))
    found, total, _ = ErrorQuery.of(database, job).page_of_rows("row", "max_quantile_error", 9000, None)
    by_row = local.errors().group_by("row", "key").agg(pl.col("quantile_error").median()).sort("row")
    assert total == len(by_row) < 9000
    assert found["row", "key"].rows() == by_row["row", "key"].rows()
    assert found["median_quantile_error"].to_list() == pytest.approx(by_row["quantile_error"].to_list())
