"""A pytest plugin for CI's steps: none may skip its own tests, or need repeat another's."""

from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption(
        "--may-skip",
        metavar="WORD,...",
        help="fail the run if a test is skipped for a reason that has none of these words",
    )
    parser.addoption(
        "--passed",
        metavar="FILE",
        type=Path,
        help="leave out the tests that this file lists, and add to it those that pass",
    )


def pytest_configure(config):
    config.pluginmanager.register(Step(config))


class Step:
    def __init__(self, config):
        self.config, self.passed, self.skipped, self.faults = config, [], {}, []

    def entry(self, test):
        return f"{self.config.getoption('engine', None)} {test.nodeid!a}\n"

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        if (path := self.config.option.passed) and path.exists():
            done = set(path.read_text().splitlines(keepends=True))
            self.config.hook.pytest_deselected(items=[i for i in items if self.entry(i) in done])
            items[:] = [item for item in items if self.entry(item) not in done]

    def pytest_collectreport(self, report):
        if report.skipped and not hasattr(report, "wasxfail"):
            self.skipped.setdefault(report.longrepr[-1], []).append(report.nodeid)

    def pytest_runtest_logreport(self, report):
        self.pytest_collectreport(report)
        if report.passed and report.when == "call":
            self.passed.append(self.entry(report))

    def pytest_sessionfinish(self, session):
        option = self.config.option
        if option.passed:
            with option.passed.open("a") as file:
                file.writelines(self.passed)
        if option.may_skip is not None:
            words = list(filter(None, option.may_skip.split(",")))
            self.faults += [
                f"{len(tests)} that should run here, such as {tests[0]}: {reason}"
                for reason, tests in self.skipped.items()
                if not any(word in reason for word in words)
            ]
        if session.exitstatus == pytest.ExitCode.OK:
            asked = option.markexpr or option.may_skip is not None
            if asked and self.skipped and not self.passed and not option.collectonly:
                self.faults.append("Every test that was asked for was skipped.")
            if self.faults:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        for fault in self.faults:
            terminalreporter.line(f"FAILED {fault}", red=True)
