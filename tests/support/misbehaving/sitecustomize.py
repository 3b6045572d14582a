"""With this folder on PYTHONPATH, a job's seed can make its select step misbehave, in the real workers."""

import os
import signal
import time
from pathlib import Path

KILLS_ITS_PROCESS, SPINS_IN_A_KERNEL, QUOTES_ITS_CELLS, WAITS_FOR_A_FILE, PANICS = 901, 902, 903, 904, 905


def _spin(x):
    while x != 0:
        x = x * 3 % 7
    return x


def _install():
    import numba
    import polars as pl

    from briareus.pipeline.steps import STEPS

    select = STEPS["select"]

    def misbehave(workspace, part):
        seed, folder = workspace.options.seed, Path(os.environ["MISBEHAVING_FOLDER"])
        spin = numba.njit("int64(int64)", nogil=True)(_spin) if seed == SPINS_IN_A_KERNEL else None
        (folder / f"{seed}.{os.getpid()}").touch()
        if seed == KILLS_ITS_PROCESS:
            os.kill(os.getpid(), signal.SIGKILL)
        if spin:
            spin(1)
        if seed == QUOTES_ITS_CELLS:
            raise ValueError(workspace.source())
        if seed == PANICS:
            pl.Series([2**62]).cast(pl.Datetime("ms")).to_list()
        while seed == WAITS_FOR_A_FILE and not (folder / "go").exists():
            time.sleep(0.05)
        select(workspace, part)

    STEPS["select"] = misbehave


if __name__ == "sitecustomize":
    _install()
