"""Hegland's block LASSO (section 5): as a bound on the components' total size loosens, inputs enter one by one."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from briareus.arrays import Floats, Ints
from briareus.documents import Document
from briareus.learners.splines.smoothing import ridge_fit

# Penalties, as shares of the one that keeps every block out.
PATH = np.logspace(0, -3, 46)
MAX_SWEEPS = 300


class LassoStep(Document):
    """A point on the path at which the set of inputs changes."""

    penalty: float
    """As a share of the least penalty that keeps every input out."""
    bound: float
    """The paper's t: the blocks' total size, in standard deviations of the output."""
    columns: list[str]
    bic: float
    """Of these inputs refitted without the bound. The lowest is chosen."""
    chosen: bool = False


def choose_blocks(
    gram: Floats, ridge: Floats, blocks: dict[tuple[str, ...], Ints], rows: float
) -> tuple[list[tuple[str, ...]], list[LassoStep]]:
    """The blocks to keep, and the path. `blocks` holds the regressors of each input, or pair of inputs."""
    names, places = list(blocks), list(blocks.values())
    penalised = gram + np.diag(np.append(ridge, 0))
    steps: list[tuple[list[tuple[str, ...]], LassoStep]] = []
    for penalty, sizes in zip(PATH, block_path(penalised, places, PATH), strict=True):
        active = [names[i] for i in np.flatnonzero(sizes)]
        if not steps or active != steps[-1][0]:
            kept = np.array([place for name in active for place in blocks[name]], int)
            _, _, error, freedom = ridge_fit(gram[np.ix_([*kept, -1], [*kept, -1])], ridge[kept])
            step = LassoStep(
                penalty=penalty,
                bound=sizes.sum() / math.sqrt(gram[-1, -1] or 1),
                columns=[" × ".join(name) for name in active],
                bic=rows * math.log(error / rows) + freedom * math.log(rows),
            )
            steps.append((active, step))
            # With much more freedom than this, a fit follows the noise and its BIC means nothing.
            if len(active) == len(names) or freedom >= rows / 2:
                break
    chosen, best = min(steps, key=lambda own: own[1].bic)
    return chosen, [step.model_copy(update={"chosen": step is best}) for _, step in steps]


def block_path(gram: Floats, blocks: Sequence[Ints], shares: Floats) -> Iterator[Floats]:
    """Each block's size at each penalty, by block coordinate descent.

    The paper measures a block by its coefficients, which depends on where the knots lie. We measure it by its own
    part of `gram`, which does not, and which gives each update a closed form.
    """
    whitening = np.zeros((len(gram) - 1, len(gram) - 1))
    for block in blocks:
        whitening[np.ix_(block, block)] = np.linalg.inv(np.linalg.cholesky(gram[np.ix_(block, block)]))
    products, pull = whitening @ gram[:-1, :-1] @ whitening.T, whitening @ gram[-1, :-1]
    rows_of = [products[block] for block in blocks]
    coefficients = np.zeros(len(pull))
    largest = max((float(np.linalg.norm(pull[block])) for block in blocks), default=0)
    for penalty in largest * shares:
        for _ in range(MAX_SWEEPS):
            before = coefficients.copy()
            for block, own in zip(blocks, rows_of, strict=True):
                free = coefficients[block] + pull[block] - own @ coefficients
                size = math.sqrt(free @ free)
                coefficients[block] = free * (1 - penalty / size) if size > penalty * (1 + 1e-9) else 0
            if np.abs(coefficients - before).max(initial=0) <= 1e-4 * penalty:
                break
        yield np.array([np.linalg.norm(coefficients[block]) for block in blocks])
