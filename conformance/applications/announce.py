"""A pytest plugin through which ferrule-conformance lists tests, picks them and learns their outcomes.

A test is a function with all of its parameters, but for those in this directory, where each parameter is a test.
"""

import os
from pathlib import Path

import pytest

# pytest redirects the usual descriptors while a test runs.
RUNNER = os.fdopen(os.dup(1), "w", buffering=1)


def name(node_id: str) -> str:
    function, bracket, parameters = node_id.partition("[")
    file, _, rest = function.rpartition("/")[2].partition("::")
    if file.startswith("try_"):
        return rest.removeprefix("test_") + bracket + parameters
    return f"{Path(file).stem}::{rest}"


def tell(word: str, text: str) -> None:
    print(f"\n@{word} {text}", file=RUNNER)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.option.collectonly:
        for test in dict.fromkeys(name(item.nodeid) for item in items):
            tell("test", test)
    else:
        wanted = os.environ["FERRULE_TEST_NAMES"].splitlines()
        items[:] = sorted((item for item in items if name(item.nodeid) in wanted), key=lambda item: name(item.nodeid))


def pytest_runtest_logstart(nodeid: str) -> None:
    tell("start", name(nodeid))


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.failed:
        print(f"\n{report.nodeid}\n{report.longreprtext}\n{report.capstderr}", file=RUNNER)
        crash = getattr(report.longrepr, "reprcrash", None)
        tell("failed", " ".join(crash.message.split()) if crash else "")
    elif report.skipped:
        tell("skipped", report.longrepr[2] if isinstance(report.longrepr, tuple) else "it is expected to fail")
    elif report.when == "call":
        tell("passed", "")


def pytest_sessionfinish() -> None:
    tell("end", "")
