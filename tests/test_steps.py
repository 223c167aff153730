"""A step of CI fails if it skips its own tests, and repeats none that has passed."""

import pytest

TESTS = """
import pytest

def test_plain(): pass

@pytest.mark.rare
def test_absent(): pytest.importorskip("an_absent_library")

@pytest.mark.xfail
def test_known(): assert False
"""


@pytest.fixture
def run(pytester):
    pytester.makeini("[pytest]\nmarkers = rare")
    pytester.makepyfile(test_some=TESTS)
    options = ["-p", "tests.steps", "--disable-plugin-autoload"]
    return lambda *more: pytester.runpytest_inprocess(*options, *more)


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ([], 0),
        (["--may-skip=GPU,an_absent_library"], 0),
        (["--may-skip=GPU"], 1),
        (["--may-skip="], 1),
        (["-m", "rare"], 1),
        (["-k", "absent", "--may-skip=an_absent_library"], 1),
    ],
)
def test_which_skips_fail_a_run(run, options, status):
    assert run(*options).ret == status


def test_a_module_that_is_skipped_whole_is_named(run, pytester):
    pytester.makepyfile(test_other="import pytest; pytest.importorskip('another_absent_one')")
    done = run("--may-skip=an_absent_library")
    assert done.ret == 1
    done.stdout.fnmatch_lines(["FAILED 1 that should run here*test_other.py*another_absent_one*"])


def test_only_what_has_passed_is_left_out(run):
    run("--passed=passed.txt").assert_outcomes(passed=1, skipped=1, xfailed=1)
    run("--passed=passed.txt").assert_outcomes(deselected=1, skipped=1, xfailed=1)
