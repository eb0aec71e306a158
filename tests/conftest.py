"""Fixtures that every Python test may use."""

import os
import subprocess
import sys

# Before NumPy loads: the tests' tables are too small for BLAS or OpenMP threads to pay.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest


@pytest.fixture(scope="session")
def command():
    """Runs `featsmith` with the given arguments, and returns the finished process with its output as text.

    It fails the test on any exit status but `status`. Other keywords go to `subprocess.run`.
    """

    def run(*arguments, status=0, **keywords):
        line = [sys.executable, "-m", "featsmith", *map(str, arguments)]
        process = subprocess.run(line, capture_output=True, encoding="utf-8", check=False, **keywords)
        assert process.returncode == status, process.stderr
        return process

    return run
