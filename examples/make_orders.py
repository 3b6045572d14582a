"""Write orders.csv: 400 invented orders, three of them with a wrong cell. Run it from any folder."""

from pathlib import Path

import numpy as np
import polars as pl

ROWS = 400


def orders() -> pl.DataFrame:
    rng = np.random.default_rng(2027)
    service = rng.choice(["standard", "express"], ROWS, p=[0.7, 0.3])
    qty = rng.integers(1, 41, ROWS)
    price = rng.lognormal(3, 0.5, ROWS).round(2)
    total = (qty * price).round(2)
    weight = (0.4 * qty * rng.normal(1, 0.02, ROWS)).round(2)
    shipping = (np.where(service == "express", 12 + 1.5 * weight, 4 + 0.6 * weight) + rng.normal(0, 0.3, ROWS)).round(2)

    total[136] = round(total[136] * 10, 2)  # a moved decimal point
    qty[251] = (qty[251] + 19) % 40 + 1  # another order's quantity
    service[310] = "standard" if service[310] == "express" else "express"  # the wrong label
    order = [f"A{number:04}" for number in range(1, ROWS + 1)]
    columns = {
        "service": service,
        "qty": qty,
        "price": price,
        "total": total,
        "weight": weight,
        "shipping": shipping,
    }
    return pl.DataFrame({"order": order, **columns})


if __name__ == "__main__":
    orders().write_csv(Path(__file__).with_name("orders.csv"))
