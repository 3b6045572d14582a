from dataclasses import fields

from briareus.checks.reasons import Finding
from briareus_store import finding_rows, findings
from tests.support.ledger import submit


def test_findings_come_back_exactly(database):
    job, blank = submit(database), {field.name: None for field in fields(Finding)}
    common = {"line": 5, "column": "tötal", "reason": "100% 'odd' \\ %s ? \"≈\"\n"}
    numbers = {"value": 0.1 + 0.2, "expected": -1e-308, "low": 5e-324, "high": 1.7e308, "deviation": float("inf")}
    written = [
        Finding(**blank | common | numbers | {"row": 1, "score": 9.0, "flagged": True, "alternatives": ["a", '"']}),
        Finding(**blank | common | {"row": 2, "score": 1 / 3, "flagged": False, "alternatives": [], "value": "7"}),
    ]
    with database.write() as connection:
        finding_rows.add(connection, job.id, {"tötal": 0}, written)
    assert findings.FindingQuery(database, job, None).page(10, None) == (written, None)
