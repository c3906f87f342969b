"""Shared fixtures: widget cleanup, and the browser and servers of the tests that are marked `browser`.

The browser fixtures have module scope, because Playwright runs an event loop that would disturb other tests.
Their helpers are in helpers/browser_utils.py.
"""

import os
import sys

import pytest


def get_open_widgets():
    """Return the open widgets by model ID, without importing ipywidgets."""
    module = sys.modules.get("ipywidgets.widgets.widget")
    return dict(module._instances) if module else {}


@pytest.fixture(autouse=True)
def close_widgets():
    """Close the widgets that a test creates. ipywidgets keeps each in a global registry until it is closed."""
    existing_widgets = get_open_widgets()
    yield
    for model_id, widget in get_open_widgets().items():
        if model_id not in existing_widgets:
            widget.close()


def skip_or_fail_without_browser(reason):
    if os.environ.get("VEMLIB_REQUIRE_BROWSER") == "1":
        pytest.fail(f"VEMLIB_REQUIRE_BROWSER is 1, but {reason}")
    pytest.skip(f"browser test skipped: {reason}")


@pytest.fixture(scope="module")
def chromium():
    try:
        from playwright.sync_api import Error, expect, sync_playwright
    except ImportError:
        skip_or_fail_without_browser("Playwright is not installed")
    from helpers import browser_utils

    expect.set_options(timeout=1000 * browser_utils.TIMEOUT_SECONDS)
    with sync_playwright() as playwright:
        try:
            browser = browser_utils.launch_chromium(playwright)
        except Error as error:
            skip_or_fail_without_browser(f"Chromium did not start ({error.message.splitlines()[0]})")
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    """A 1280×720 page. The test fails if the page sends a request to another host."""
    from helpers import browser_utils

    page, external_urls = browser_utils.create_page(chromium)
    yield page
    page.context.close()
    assert not external_urls, "the page would not work offline"


@pytest.fixture(scope="module")
def voila(chromium, tmp_path_factory):
    """The `browser_utils.Server` of `vemlib app`."""
    from helpers import browser_utils

    with browser_utils.run_dashboard(tmp_path_factory.mktemp("voila"), "--pool_size=1") as server:
        yield server


@pytest.fixture(scope="module")
def jupyterlab(chromium, tmp_path_factory):
    """The `browser_utils.Server` of `vemlib lab`, on a copy of the course. See `browser_utils.run_in_lab`."""
    from helpers import browser_utils

    with browser_utils.run_jupyterlab(tmp_path_factory.mktemp("lab")) as server:
        yield server
