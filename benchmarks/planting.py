"""Real tables with wrong cells planted in them, and the peers that look for those."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from benchmarks.harness import load

MAX_ROWS = 5000
# Each table, and its columns that only number the rows or hold a class code.
TABLES = {
    "abalone": [],
    "baseball": [],
    "building": ["record_id"],
    "dj30": [],
    "housing": [],
    "thesis/page_blocks": ["class"],
    "wind": [],
    "auto_mpg": [],
    "bike_sharing_hourly": ["instant"],
    "california_housing": [],
    "computer_activity": [],
    "concrete": [],
    "power_plant": [],
    "wine_quality_white": [],
}


def clean(data, name):
    """The table's complete, numeric part, which every peer can take."""
    table = load(data, name).drop(columns=TABLES[name]).select_dtypes("number").dropna()
    rows = np.random.default_rng(0).permutation(len(table))[:MAX_ROWS]
    return table.iloc[rows].reset_index(drop=True).astype(float)


def spoil(table, kind, seed):
    """One wrong cell in every fiftieth row, and a mask of those cells.

    A swap takes another row's value from at least a quarter of the column away; a slip moves the decimal point.
    """
    rng, cells = np.random.default_rng(seed), table.to_numpy()
    spoilt, ranks = cells.copy(), rankdata(cells, axis=0) / len(cells)
    varied = np.flatnonzero(table.nunique() >= 10)
    for row in rng.permutation(len(cells))[: max(10, len(cells) // 50)]:
        if kind == "swap":
            column = rng.choice(varied)
            spoilt[row, column] = rng.choice(cells[np.abs(ranks[:, column] - ranks[row, column]) >= 0.25, column])
        else:
            column = rng.choice(varied[cells[row, varied] != 0])
            spoilt[row, column] = round(cells[row, column] * rng.choice([0.1, 10]), 10)
    return pd.DataFrame(spoilt, columns=table.columns), spoilt != cells


def lightgbm_per_column(table):
    """Each cell's out-of-fold residual, over its column's typical one."""
    from lightgbm import LGBMRegressor

    cells, fold = table.to_numpy(), np.arange(len(table)) % 3
    residuals = np.empty(cells.shape)
    for column, target in enumerate(cells.T):
        others = np.delete(cells, column, axis=1)
        for held in (fold == k for k in range(3)):
            model = LGBMRegressor(n_estimators=100, n_jobs=1, verbose=-1).fit(others[~held], target[~held])
            residuals[held, column] = target[held] - model.predict(others[held])
    return _standardised(residuals)


def forest_per_column(table):
    """outForest's method on scikit-learn: each cell's out-of-bag residual."""
    from sklearn.ensemble import RandomForestRegressor

    cells, residuals = table.to_numpy(), []
    for column, target in enumerate(cells.T):
        forest = RandomForestRegressor(50, max_features=1 / 3, min_samples_leaf=5, oob_score=True, random_state=0)
        residuals.append(target - forest.fit(np.delete(cells, column, axis=1), target).oob_prediction_)
    return _standardised(np.transpose(residuals))


def _standardised(residuals):
    return np.abs(residuals) / (np.sqrt(np.mean(residuals**2, axis=0)) + 1e-300)


def outlier_tree(table):
    """It scores only the cells that it flags, so a ranking undersells it."""
    from outliertree import OutlierTree

    found = OutlierTree(nthreads=1).fit(table, outliers_print=0, return_outliers=True)
    scores = np.zeros(table.shape)
    for row in np.flatnonzero(found["outlier_score"].notna()):
        column = table.columns.get_loc(found["suspicious_value"].iloc[row]["column"])
        scores[row, column] = 1 - np.log(found["outlier_score"].iloc[row] + 1e-300)
    return scores


def _ranks(table):
    return rankdata(table, axis=0) / len(table)


def fifth_neighbour(table):
    from sklearn.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=5).fit(_ranks(table)).kneighbors()[0][:, -1]


def local_outlier_factor(table):
    from sklearn.neighbors import LocalOutlierFactor

    return -LocalOutlierFactor().fit((table - table.mean()) / (table.std() + 1e-300)).negative_outlier_factor_


def isolation_forest(table):
    from sklearn.ensemble import IsolationForest

    return -IsolationForest(random_state=0).fit(table).score_samples(table)


# Each gives a score for every cell, or else for every row.
PEERS = {
    "LightGBM per column": lightgbm_per_column,
    "Random forest per column": forest_per_column,
    "OutlierTree": outlier_tree,
    "5th neighbour on ranks": fifth_neighbour,
    "Local outlier factor": local_outlier_factor,
    "IsolationForest": isolation_forest,
}
