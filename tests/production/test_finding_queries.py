"""Worded findings and blocks of runners-up must answer as one list."""

import briareus
from briareus.pipeline import plan
from briareus_store.findings import FindingQuery
from tests.support.ledger import drain, reread, submit
from tests.support.tables import csv, edited, orders, with_bad_order


def test_every_filter_and_page_agrees_with_the_python_call(database, monkeypatch):
    monkeypatch.setattr(plan, "CELLS_PER_BLOCK", 15_000)
    content = csv(edited(with_bad_order(orders(9000)), 8000, weight=99.0))
    job = submit(database, content)
    drain(database)
    job, every = reread(database, job), briareus.analyze(content).findings("all")
    middle, late = every[len(every) // 2], next(own for own in reversed(every) if own.row > 8192)
    cases = [
        ({}, lambda own: True),
        ({"min_score": middle.score}, lambda own: own.score >= middle.score),
        ({"column": "weight"}, lambda own: own.column == "weight"),
        ({"row": late.row}, lambda own: own.row == late.row),
        ({"row": 8000}, lambda own: own.row == 8000),
        ({"min_deviations": {"total": 5}}, lambda own: own.column != "total" or own.deviation >= 5),
    ]
    for filters, holds in cases:
        query, found, cursor = FindingQuery(database, job, **{"min_score": None} | filters), [], None
        while cursor or not found:
            page, cursor = query.page(97, cursor)
            assert page
            found += page
        assert found == list(filter(holds, every))
        assert query.total() == len(found)
