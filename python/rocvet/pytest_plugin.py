"""Turns a rule file into one pytest test for each check::

    from rocvet.pytest_plugin import rule_tests

    test_capture = rule_tests("rules.toml")

The capture comes from ``pytest --rocvet-capture PATH``, or from a ``rocvet_capture`` fixture of your own.
"""

import inspect
import json
import os
import warnings
from collections.abc import Callable

import pytest

import rocvet
from rocvet._binary import Paths, StrPath, absolute, flags, run

__all__ = ["CheckWarning", "rule_tests"]


class CheckWarning(UserWarning):
    """A check found something off, but the numbers can still be used."""


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--rocvet-capture",
        action="append",
        default=[],
        metavar="PATH",
        help="the capture that rule tests check",
    )


@pytest.fixture(scope="session")
def rocvet_capture(pytestconfig: pytest.Config) -> Paths:
    """The capture that rule tests check. Override it to run the profiler first."""
    paths: list[str] = pytestconfig.getoption("--rocvet-capture")
    if not paths:
        pytest.fail("pass --rocvet-capture PATH, or define a rocvet_capture fixture", pytrace=False)
    return [pytestconfig.invocation_params.dir / path for path in paths]


def _judge(check: rocvet.Check) -> None:
    if check.status == "fail":
        pytest.fail(str(check), pytrace=False)
    if check.status == "skip" and check.required:
        pytest.fail(f"inconclusive: {check}", pytrace=False)
    if check.status == "skip":
        pytest.skip(check.message)
    if check.status == "warn":
        warnings.warn(str(check), CheckWarning, stacklevel=1)


def rule_tests(*rules: StrPath, defaults: bool = True) -> Callable[..., None]:
    """A test for each check of the rule files and, unless ``defaults`` is false, each default check.

    Assign it to a name that begins with ``test_``. Relative paths start at the calling file.
    """
    directory = os.path.dirname(inspect.stack(context=0)[1].filename)
    files = absolute(os.path.join(directory, file) for file in rules)
    ids = json.loads(run(["rule-ids", *flags(rules=files, no_defaults=not defaults)]))
    # One run of rocvet serves all the tests of a capture, unless the capture is made anew.
    reports: dict[tuple[str, ...], tuple[object, rocvet.Report]] = {}

    @pytest.mark.parametrize("check_id", ids)
    def test(rocvet_capture: Paths, check_id: str) -> None:
        paths = tuple(absolute(rocvet_capture))
        if paths not in reports or reports[paths][0] is not rocvet_capture:
            try:
                reports[paths] = rocvet_capture, rocvet.open(paths).check(files, defaults=defaults)
            except rocvet.RocvetError as error:
                raise pytest.fail.Exception(str(error), pytrace=False) from None
        _judge(reports[paths][1][check_id])

    return test
