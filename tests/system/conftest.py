import pytest
from playwright.sync_api import sync_playwright

from tests.support.servers import Installation, program


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """An embedded installation that is serving. Tests share it, each with users of its own."""
    installation = Installation(tmp_path_factory.mktemp("home"))
    with installation.serving():
        yield installation


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser):
    """Opens pages, each with cookies of its own. A script error or a CSP breach fails the test."""
    faults, contexts = [], []

    def open_one(**options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        return page

    yield open_one
    for context in contexts:
        context.close()
    assert not faults
