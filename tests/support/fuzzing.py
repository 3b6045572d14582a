"""Damage exported models at random, and use those that import accepts.

It runs as a program of its own, with the kernels as plain Python, where reading outside an array raises instead of
returning whatever lies there. `python -m tests.support.fuzzing TRIALS SEED FILE…` prints each fault that it finds.
"""

import base64
import collections
import functools
import json
import random
import signal
import sys
import warnings
from pathlib import Path

import numba
import numpy as np

from tests.support.tables import orders

ODD_NUMBERS = (-1, -2, 0, 1, 2, 7, 1000, 2**31, -(2**62))
ODD_FLOATS = (0.0, -1.0, 1e308, -1e308, 1e-308, np.nan, np.inf)
SECONDS_A_TRIAL = 20


class Unsafe(BaseException):
    """Not an Exception, so that no check can mistake it for its own refusal."""


def _as_python(*_, **__):
    def decorate(kernel):
        @functools.wraps(kernel)
        def checked(*arguments, **named):
            try:
                return kernel(*arguments, **named)
            except IndexError as error:
                raise Unsafe(f"{kernel.__name__} went out of bounds") from error

        return checked

    return decorate


def _time_out(*_):
    raise Unsafe("it never ended")


def _places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield value, key, (*path, key if isinstance(key, str) else "*")
        yield from _places(child, (*path, key if isinstance(key, str) else "*"))


def _damaged(value, rng):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return rng.choice((*ODD_NUMBERS, value + 1, value - 1))
    if isinstance(value, float):
        return rng.choice(ODD_FLOATS)
    if isinstance(value, list):
        return rng.choice(([], value[1:], value[:-1], value + value[-1:], value[::-1]))
    if isinstance(value, dict):
        return rng.choice((None, dict(list(value.items())[1:])))
    try:
        words = np.frombuffer(base64.b64decode(value, validate=True), "<i8").copy()
        place = rng.randrange(len(words))
    except (ValueError, TypeError):
        return rng.choice(("", "qty", "region", "order", "log", None, 0))
    words[place] = rng.choice(
        (rng.choice(ODD_NUMBERS), words[place] + 1, np.float64(rng.choice(ODD_FLOATS)).view("<i8"))
    )
    return base64.b64encode(rng.choice((words, words, words[1:], words[:0], np.tile(words, 2))).tobytes()).decode()


def main(trials, seed, *files):
    numba.njit = _as_python
    from briareus.errors import BriareusError
    from briareus.exports.model_file import ModelFile
    from briareus.scoring import score_records

    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, _time_out)
    rng, texts, outcomes = random.Random(seed), [Path(file).read_text() for file in files], collections.Counter()
    records = [*orders(3, seed=9).to_dicts(), {"qty": 4, "price": 10, "total": 900, "region": "new"}, {"qty": -1e9}]
    for _ in range(int(trials)):
        document, kinds = json.loads(rng.choice(texts)), collections.defaultdict(list)
        # Each kind of field is as likely as any other, however many of it there are.
        for holder, key, kind in _places(document["fitted"]):
            kinds[kind].append((holder, key))
        kind = rng.choice(list(kinds))
        holder, key = rng.choice(kinds[kind])
        holder[key] = _damaged(holder[key], rng)
        for report, model in zip(document["results"]["models"], document["fitted"]["models"] or [], strict=False):
            report["formula"] = model and model.get("formula")
        signal.alarm(SECONDS_A_TRIAL)
        try:
            score_records(ModelFile.parse(json.dumps(document).encode()).fitted, records, expect_missing=True)
            outcomes["accepted"] += 1
        except BriareusError:
            outcomes["refused"] += 1
        except (Exception, Unsafe) as error:
            outcomes[f"{'.'.join(kind)}: {error!r}"[:200]] += 1
    print(json.dumps(outcomes, indent=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
