"""Keep the inputs few enough for learners whose time or memory grows faster than their number."""

import numpy as np

from briareus.arrays import Floats
from briareus.learners.inputs import Inputs
from briareus.learners.least_squares import forward_selection, standardise

MAX_NUMERIC_INPUTS = 100
SCREENING_ROWS = 2000


def screened(inputs: Inputs, y: Floats) -> Inputs:
    """Every nominal input, and the numeric ones that add most to a sum of lines and V shapes."""
    numeric = inputs.numeric
    if len(numeric) <= MAX_NUMERIC_INPUTS:
        return inputs
    z = standardise(inputs.scaled[numeric, :SCREENING_ROWS])[0]
    z = standardise(np.vstack([z, np.abs(z), y[:SCREENING_ROWS]]))[0]
    useful = {numeric[i % len(numeric)] for i in forward_selection(z @ z.T, MAX_NUMERIC_INPUTS)}
    kept = [i for i, column in enumerate(inputs.columns) if column.nominal or i in useful]
    return Inputs([inputs.columns[i] for i in kept], inputs.raw[kept], inputs.scaled[kept], inputs.missing[kept])
