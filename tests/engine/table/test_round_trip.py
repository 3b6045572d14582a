"""Generated tables, saved in generated dialects, come back cell for cell."""

import csv
import gzip
import io
from datetime import datetime, timedelta
from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from briareus.errors import BriareusError
from briareus.table.formats.delimited import text_files
from briareus.table.reading import original_cells
from tests.engine.table.support import arguments, read, values

LABELS = ["São Paulo", "a, b", 'say "hi"', "semi;colon", "two\nlines", "tab\there", "bar|none"]

dialects = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "marks": st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\xa0", ","), ("'", ".")]),
        "dress": st.sampled_from(["{}", "${}", "{} €", "{}%"]),
        "negative": st.sampled_from(["-{}", "({})", "{}-"]),
        "date": st.sampled_from(["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d %b %Y %H:%M"]),
        "gap": st.sampled_from(["", "N/A", "null"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "line_end": st.sampled_from(["\n", "\r\n"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "titles": st.lists(st.sampled_from([["Sales, by town; 2026"], []]), max_size=3),
        "empty_row": st.none() | st.integers(0, 30),
        "gzip": st.booleans(),
    }
)


def made_table(kinds, rows, rng):
    """The first row settles the decimal mark and the order of dates, and has no gaps."""
    makers = {
        "amount": lambda: [1234.56, *rng.normal(0, 5000, rows).round(2).tolist()],
        "count": lambda: [7, *rng.integers(0, 90_000, rows).tolist()],
        "label": lambda: [LABELS[0], *rng.choice(LABELS, rows).tolist()],
        "moment": lambda: [datetime(2026, 1, 25) + timedelta(minutes=int(n)) for n in [0, *rng.integers(0, 1e6, rows)]],
    }
    return {
        f"{kind} {place}": [
            None if row and place and rng.random() < 0.1 else cell for row, cell in enumerate(makers[kind]())
        ]
        for place, kind in enumerate(["amount", *kinds])
    }


def spelled(cell, dialect):
    if cell is None or isinstance(cell, str):
        return cell or dialect["gap"]
    if isinstance(cell, datetime):
        return cell.strftime(dialect["date"])
    digits = f"{abs(cell):,}".translate(dict(zip(map(ord, ",."), dialect["marks"], strict=True)))
    text = dialect["dress"].format(digits)
    return dialect["negative"].format(text) if cell < 0 else text


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.sampled_from(["amount", "count", "label", "moment"]), min_size=1, max_size=5),
    st.integers(30, 260),
    dialects,
    st.integers(0, 2**32),
)
def test_a_table_survives_any_dialect(kinds, rows, dialect, seed):
    table = made_table(kinds, rows, np.random.default_rng(seed))
    records = [[spelled(cell, dialect) for cell in row] for row in zip(*table.values(), strict=True)]
    if dialect["empty_row"] is not None:
        records.insert(dialect["empty_row"], [])
    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=dialect["separator"], quoting=dialect["quoting"], lineterminator=dialect["line_end"]
    )
    writer.writerows([*dialect["titles"], list(table), *records])
    content = text.getvalue().encode(dialect["encoding"])

    found = read(gzip.compress(content) if dialect["gzip"] else content)

    assert {name: values(found, name) for name in found.rows.cells} == {
        name: [cell.isoformat() if isinstance(cell, datetime) else cell for cell in cells]
        for name, cells in table.items()
    }
    assert found.rows.lines.tolist() == [line for line, row in enumerate(records, len(dialect["titles"]) + 2) if row]


def outcome(text):
    try:
        table = read(text)
        # Only `csv` drops the spaces after a separator, which no type or label takes notice of.
        cells = [[(cell or "").lstrip() for cell in row] for row in original_cells(*arguments(text)).rows()]
        return cells, table.rows.lines.tolist(), table.columns, table.notices
    except BriareusError as error:
        return str(error)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.sampled_from([",", ",", "\n", "\r\n", '"', '""', " ", "a", "1", "2.5", "NA"]), max_size=12),
    st.booleans(),
)
def test_polars_and_the_csv_module_read_any_text_alike(pieces, at_the_end):
    rows = "".join(f"r{n},{n % 7},{n}.5\n" for n in range(205))
    text = f"a,b,c\n{rows}{''.join(pieces)}" + ("" if at_the_end else "\nr,1,2.5\n")
    with mock.patch.object(text_files, "read_quickly", return_value=None):
        expected = outcome(text)
    assert outcome(text) == expected
