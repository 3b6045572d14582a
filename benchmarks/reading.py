"""Reading and typing a table, against a bare `polars.read_csv`; other forms of it; and records for scoring."""

import argparse
import gzip
import io
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.harness import print_table, related, timed
from briareus.table.limits import Limits
from briareus.table.options import ReadingOptions
from briareus.table.reading import read_table
from briareus.table.records import read_records

# Of ten columns, this many rows make a CSV of 100 MB.
ROWS_IN_100_MB = 1_600_000


def read(content):
    return read_table(content, ReadingOptions(), {}, Limits())


def numbers(rows, columns=10):
    return pl.from_pandas(related(rows, columns))


def mixed(rows):
    """A key, a date, two columns of labels and six of numbers."""
    rng = np.random.default_rng(0)
    return numbers(rows, 6).with_columns(
        order=pl.format("A{}", pl.int_range(pl.len()) + 1_000_000),
        day=pl.Series(rng.integers(19_000, 20_500, rows)).cast(pl.Date),
        region=pl.Series(["north", "south", "east", "west"]).gather(rng.integers(0, 4, rows)),
        product=pl.format("item {}", pl.Series(rng.integers(0, 200, rows))),
    )


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def against_polars(name, table):
    content = saved(table.write_csv)
    row = {"Table": name, "Rows": table.height, "MB": len(content) / 1e6}
    for label, clock in (("CPU", time.process_time), ("wall", time.perf_counter)):
        bare, own = (timed(lambda f=f: f(content), 3, clock)[1] for f in (pl.read_csv, read))
        row |= {f"polars, {label} s": bare, f"Briareus, {label} s": own, f"Ratio, {label}": own / bare}
    return row


def forms(table):
    plain = saved(table.write_csv)
    money = pl.format("${}", pl.col("total"))
    yield "CSV", plain
    yield "CSV, gzipped", gzip.compress(plain, 1)
    yield "CSV with a totals row", plain + b"Total" + b"," * (table.width - 1) + b"\n"
    yield "CSV with a short line, read line by line", plain + b"1,2\n"
    yield "CSV with semicolons and decimal commas", table.write_csv(separator=";", decimal_comma=True).encode()
    yield (
        "CSV with currency signs and US dates",
        table.with_columns(total=money).write_csv(date_format="%m/%d/%Y").encode(),
    )
    yield "Parquet", saved(table.write_parquet)
    yield "JSON lines", saved(table.write_ndjson)
    yield "xlsx", saved(table.write_excel)


def peak_of_reading(path):
    """In a new process: seconds, and the most memory held in MB, with the interpreter and the file's bytes."""
    _, seconds = timed(lambda: read(path.read_bytes()))
    # ru_maxrss would include the parent's memory, which Linux carries across exec.
    status = Path("/proc/self/status")
    peak = status.read_text().split("VmHWM:")[1].split()[0] if status.exists() else None
    return seconds, int(peak) / 1e3 if peak else resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def memory(name, table):
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        table.write_csv(path := Path(folder, "table.csv"))
        seconds, peak = pool.submit(peak_of_reading, path).result()
    size = table.height * table.width * 8 / 1e6
    return {
        "Table": f"{table.height:,} × {table.width}, {name}",
        "As float64, MB": size,
        "CPU s": seconds,
        "Peak MB": peak,
    }


def records(name, table):
    columns = read(saved(table.write_csv)).columns
    batch = table.with_columns(pl.col(pl.Date).cast(pl.String)).to_dicts()
    one = timed(lambda: [read_records([record], columns) for record in batch], 3)[1]
    together = timed(lambda: read_records(batch, columns), 3)[1]
    return {"Table": name, "Alone, µs": one / len(batch) * 1e6, "In a batch, µs": together / len(batch) * 1e6}


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--large", action="store_true", help="also read 10,000,000 rows")
    large = arguments.parse_args().large
    kinds = {"numbers": numbers, "mixed": mixed}
    sizes = (400, 5_000, ROWS_IN_100_MB)
    print_table("A clean CSV", [against_polars(name, make(rows)) for name, make in kinds.items() for rows in sizes])
    print_table(
        "100,000 mixed rows in other forms",
        [{"Form": name, "CPU s": timed(lambda c=content: read(c))[1]} for name, content in forms(mixed(100_000))],
    )
    heights = (1_000_000, 10_000_000) if large else (1_000_000,)
    tall = [memory(name, make(rows)) for rows in heights for name, make in kinds.items()]
    print_table("Memory of a process that reads a CSV", [*tall, memory("numbers", numbers(5_000, 500))])
    print_table("One record of ten columns", [records(name, make(2_000)) for name, make in kinds.items()])


if __name__ == "__main__":
    main()
