import os
import subprocess
import sys
from pathlib import Path


def test_odd_tables_give_finite_results_and_no_kernel_leaves_its_arrays(tmp_path):
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.support.odd_tables", "0", "60"]
    done = subprocess.run(
        command, env=os.environ | checked, cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert done.returncode == 0, f"seed {done.stdout.split()[-1:]}: {done.stderr}"
