from briareus.checks.findings import Finding
from briareus_store import findings, tables
from briareus_store.inserting import insert_records
from tests.support.ledger import submit


def test_findings_come_back_exactly_and_once(database):
    job, blank = submit(database), dict.fromkeys(Finding._fields)
    common = {"line": 5, "column": "tötal", "reason": "100% 'odd' \\ %s ? \"≈\"\n"}
    numbers = {"value": 0.1 + 0.2, "expected": -1e-308, "low": 5e-324, "high": 1.7e308, "deviation": float("inf")}
    written = [
        Finding(**blank | common | numbers | {"row": 1, "score": 9.0, "flagged": True, "alternatives": ["a", "b"]}),
        Finding(**blank | common | {"row": 2, "score": 1 / 3, "flagged": False, "alternatives": [], "value": "7"}),
    ]
    for _ in range(2):
        with database.write() as connection:
            insert_records(connection, job.id, [(tables.findings, findings.record(own, 0)) for own in written])
    assert findings.FindingQuery(database, job.id, None).page(10, None) == (written, None)
