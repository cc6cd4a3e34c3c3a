"""Runs each Boost.Test suite."""

import os
import subprocess

import pytest

from tests.harness import BUILD, SEED

UNIT_TESTS = BUILD / "unit_tests"


def suites():
    listing = subprocess.run(
        [UNIT_TESTS, "--list_content"], capture_output=True, text=True, check=True).stderr
    return [line.rstrip("*") for line in listing.splitlines() if not line.startswith(" ")]


@pytest.mark.parametrize("suite", suites())
def test_suite(suite):
    environment = {**os.environ, "RC_PARAMS": f"seed={SEED}"}
    done = subprocess.run(
        [UNIT_TESTS, f"--run_test={suite}"], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
