"""Briareus beside its peers. Run one as `python -m benchmarks.NAME --data FOLDER`; see docs/benchmarks.md."""

import os

# Before NumPy loads: every contestant gets one thread, unless a benchmark says otherwise.
for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"):
    os.environ.setdefault(_name, "1")
