"""Locators, actions and assertions that the browser tests of the dashboard share."""

import nbformat

from helpers import browser_utils


def expect(locator):
    """Call Playwright's `expect`. It is imported lazily, so that tests are skipped if Playwright is missing."""
    from playwright.sync_api import expect

    return expect(locator)


def locate_caption(page):
    return page.locator(".vem-explorer:visible .vem-caption")


def locate_button(page, name):
    return page.get_by_role("button", name=name, exact=True).first


def locate_readout(page, label):
    """Return the element that displays the value of the slider with this label."""
    return browser_utils.locate_slider(page, label).locator("xpath=../b")


def open_url(page, server, relative_url=""):
    """Load a page of `server`, and wait until it displays a plot."""
    page.goto(server.url + relative_url)
    page.locator(browser_utils.BAND_SELECTOR).first.wait_for()


def assert_band_changes(page, action):
    """Call `action`, and wait until the path of the predictive band differs from what it was before."""
    band = page.locator(browser_utils.BAND_SELECTOR).first
    previous_path = band.get_attribute("d")
    action()
    expect(band).not_to_have_attribute("d", previous_path)


def run_new_notebook(page, server, file_name, cell_sources):
    """Write a notebook of code cells to the directory of a JupyterLab `server`, and start running it."""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code in cell_sources])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, server.directory / file_name)
    browser_utils.run_in_lab(page, server, file_name)
