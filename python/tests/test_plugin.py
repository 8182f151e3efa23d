RULES = """
[[check]]
id = "holds"
use = "dispatch-count"
equals = 22

[[check]]
id = "fails"
use = "dispatch-count"
equals = 23

[[check]]
id = "sees-nothing"
use = "graph-bubbles"
"""
TEST = """
from rocvet.pytest_plugin import rule_tests

test_capture = rule_tests("rules.toml", defaults=False)
"""


def run(pytester, rules, *arguments):
    pytester.makefile(".toml", rules=rules)
    pytester.makepyfile(TEST)
    return pytester.runpytest("-v", *arguments)


def test_each_check_is_a_test_and_inconclusive_does_not_pass(pytester, testdata):
    result = run(pytester, RULES, f"--rocvet-capture={testdata / 'stream-reuse'}")
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(
        ["*[[]holds] PASSED*", "*expected*23*found*22*", "inconclusive: sees-nothing*"]
    )


def test_nothing_passes_without_a_capture(pytester, tmp_path):
    run(pytester, RULES).assert_outcomes(errors=3)
    result = run(pytester, RULES, f"--rocvet-capture={tmp_path}")
    result.assert_outcomes(failed=3)
    result.stdout.fnmatch_lines(["*holds no captures*"])


def test_a_bad_rule_file_stops_collection(pytester):
    result = run(pytester, RULES.replace("equals", "equal"))
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(['*did you mean "equals"*'])
