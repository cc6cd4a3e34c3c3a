"""Runs each Boost.Test suite, and those that use a ScratchStore on both kinds of store."""

import os
import re
import subprocess

import pytest

from tests.harness import BUILD, ROOT, SEED

UNIT_TESTS = BUILD / "unit_tests"


def suites():
    listing = subprocess.run(
        [UNIT_TESTS, "--list_content"], capture_output=True, text=True, check=True).stderr
    return [line.rstrip("*") for line in listing.splitlines() if not line.startswith(" ")]


def store_suites():
    sources = (path.read_text() for path in sorted((ROOT / "tests/unit").glob("*.cpp")))
    return [suite for source in sources if "ScratchStore" in source
            for suite in re.findall(r"_TEST_SUITE\((\w+)", source)]


def run_suite(suite, **variables):
    environment = {**os.environ, "RC_PARAMS": f"seed={SEED}", **variables}
    done = subprocess.run(
        [UNIT_TESTS, f"--run_test={suite}"], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("suite", suites())
def test_suite(suite):
    run_suite(suite)


@pytest.mark.parametrize("suite", store_suites())
def test_suite_on_postgresql(suite, postgres):
    run_suite(suite, DELTAGATE_TEST_POSTGRES=postgres.database())
