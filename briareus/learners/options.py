"""Options of the model stage."""

from typing import Literal

from briareus.documents import OptionGroup


class ModelOptions(OptionGroup):
    learner: Literal["tree", "linear"] = "tree"
    splitter: Literal["exact", "secret"] = "exact"
    """How a tree finds splits: by least squares on both sides, or by the thesis's pseudo-classes."""
    pruner: Literal["balanced", "accuracy"] = "balanced"
    """`balanced` keeps a split only if it saves more bits than it takes; `accuracy`, if it predicts better."""
    validation: Literal["none", "four_fold"] = "none"
    """`four_fold` builds a tree on half the rows, prunes it on a quarter and keeps the best of four."""
    criterion: Literal["quantile", "bits"] = "quantile"
    """How an output's scaling is chosen. `bits` applies to integer outputs, and counts the model's size too."""
