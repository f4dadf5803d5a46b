import tempfile

import hypothesis
import pytest

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
hypothesis.settings.load_profile("seeded")


SHARED_TEMPORARY_FOLDER = tempfile.gettempdir()


@pytest.fixture(autouse=True)
def shared_temporary_folder():
    """A command that runs in this process moves it into a private home, which PostgreSQL's own
    user cannot enter."""
    yield
    tempfile.tempdir = SHARED_TEMPORARY_FOLDER


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Count a skipped test as a failure.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skips are not allowed: {report.longrepr}"
    return report


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The longest file starts first, so that no process is left to finish it alone."""
    items.sort(key=lambda item: item.path.name != "test_rest_job.py")
