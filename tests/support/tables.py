"""Seeded tables with known structure."""

import numpy as np
import polars as pl

BAD_ROW = 137


def orders(rows=400, seed=0):
    """total ≈ qty × price and weight ≈ 0.4 × qty; the region means nothing."""
    rng = np.random.default_rng(seed)
    qty, price = rng.integers(1, 41, rows), rng.uniform(5, 50, rows).round(2)
    return pl.DataFrame(
        {
            "order": [f"A{number:04}" for number in range(1, rows + 1)],
            "region": rng.choice(["north", "south", "east", "west"], rows),
            "qty": qty,
            "price": price,
            "total": (qty * price * rng.uniform(0.99, 1.01, rows)).round(2),
            "weight": (0.4 * qty * rng.uniform(0.98, 1.02, rows)).round(3),
        }
    )


def edited(table, row, **cells):
    """A copy with new cells in one row, counted from 1."""
    here = pl.int_range(pl.len()) == row - 1
    return table.with_columns(pl.when(here).then(pl.lit(v)).otherwise(k).alias(k) for k, v in cells.items())


def with_bad_order(table=None, row=BAD_ROW):
    """Each value is ordinary alone; only the total is wrong for the others."""
    return edited(orders() if table is None else table, row, qty=4, price=10.0, weight=1.6, total=900.0)


def manual(*inputs, **options):
    return {"selection": {"method": "manual"}, "columns": {name: {"role": "input"} for name in inputs}, **options}


def csv(table):
    return table.write_csv().encode()
