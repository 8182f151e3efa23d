"""The whole validation of a stream-reuse test: one pytest test for each check."""

from pathlib import Path

import pytest

from rocvet.pytest_plugin import rule_tests

TESTDATA = Path(__file__).parents[2] / "testdata"


@pytest.fixture(scope="module")
def rocvet_capture() -> Path:
    """A real test would run rocprofv3 here, and return its output directory."""
    return TESTDATA / "stream-reuse"


test_stream_reuse = rule_tests(TESTDATA / "stream-reuse.toml")
