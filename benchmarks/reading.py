"""Reading and typing a table in each format, beside polars' bare reader; untidy text files; and single records."""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.harness import print_table, related, timed
from benchmarks.matrix.measuring import in_new_process, measured
from benchmarks.matrix.tables import FORMATS, generated
from briareus.table.limits import Limits
from briareus.table.options import ReadingOptions
from briareus.table.reading import read_table
from briareus.table.records import read_records

TABLES = {
    "numbers": lambda rows, columns: pl.from_pandas(related(rows, columns)),
    "mixed": lambda rows, columns: generated(rows, columns).make(),
}
SHAPES = [(500, 10), (5_000, 10), (500, 500), (100_000, 10), (1_000_000, 10)]
LARGE_SHAPES = [(5_000, 500), (100_000, 50), (100_000, 500), (1_000_000, 50)]
BARE_READERS = {
    "csv": pl.read_csv,
    "csv.gz": pl.read_csv,
    "parquet": pl.read_parquet,
    "jsonl": pl.read_ndjson,
    "json": pl.read_json,
    "xlsx": pl.read_excel,
}
# Beyond these many cells, writing a workbook takes minutes, and polars runs short of memory for an array of JSON.
MOST_CELLS = {"xlsx": 1_000_000, "json": 10_000_000}
# Below this, the peak is that of the libraries.
PEAK_FROM_CELLS = 10_000_000


def read(content):
    return read_table(content, ReadingOptions(), {}, Limits())


def peak(path):
    """For a new process. It counts the libraries and the file's bytes too."""
    return measured(lambda: read(path.read_bytes()), repeats=1)[1].megabytes


def in_each_format(name, rows, columns):
    table, cells = TABLES[name](rows, columns), rows * columns
    for form in (form for form in FORMATS if cells <= MOST_CELLS.get(form, cells)):
        with TemporaryDirectory() as folder:
            FORMATS[form](table, path := Path(folder, f"table.{form}"))
            content = path.read_bytes()
            own, bare = (timed(partial(reader, content), 3)[1] for reader in (read, BARE_READERS[form]))
            yield {
                "Table": f"{rows:,} × {columns}",
                "Format": form,
                "MB": len(content) / 1e6,
                "CPU s": own,
                "polars, CPU s": bare,
                "Ratio": own / bare,
                "Peak MB": in_new_process(peak, path) if cells >= PEAK_FROM_CELLS else float("nan"),
            }


def untidy_forms(table):
    plain, floats = table.write_csv(), pl.col(pl.Float64)
    moments = pl.col("day").cast(pl.Datetime("ms")) + pl.duration(seconds=pl.int_range(pl.len()) % 86_400)
    yield "Clean", plain
    yield "A totals row", plain + "Total" + "," * (table.width - 1) + "\n"
    yield "A short line", plain + "1,2\n"
    yield "A loose quote", plain + '5" pipe,2\n'
    yield "Semicolons and decimal commas", table.write_csv(separator=";", decimal_comma=True)
    yield "Currency signs", table.with_columns((floats.cast(pl.String) + " €").name.keep()).write_csv()
    yield "US dates and times", table.with_columns(moments).write_csv(datetime_format="%m/%d/%Y %I:%M:%S %p")


def records(name):
    table = TABLES[name](2_000, 10)
    columns = read(table.write_csv().encode()).columns
    batch = table.with_columns(pl.col(pl.Date).cast(pl.String)).to_dicts()
    one = timed(lambda: [read_records([record], columns) for record in batch], 3)[1]
    together = timed(lambda: read_records(batch, columns), 3)[1]
    return {"Table": name, "Alone, µs": one / len(batch) * 1e6, "In a batch, µs": together / len(batch) * 1e6}


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--large", action="store_true", help="also read tables of up to 50 million cells")
    shapes = SHAPES + LARGE_SHAPES * arguments.parse_args().large
    for name in TABLES:
        print_table(f"Each format: {name}", [row for shape in shapes for row in in_each_format(name, *shape)])
    forms = untidy_forms(TABLES["mixed"](100_000, 10))
    print_table(
        "100,000 × 10 as an untidy CSV",
        [{"Form": form, "CPU s": timed(partial(read, text.encode()), 3)[1]} for form, text in forms],
    )
    print_table("One record of ten columns", [records(name) for name in TABLES])


if __name__ == "__main__":
    main()
