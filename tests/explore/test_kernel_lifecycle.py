"""Browser tests of URL state, accessibility, loss of the kernel, and the static image in a saved notebook."""

import re

import pytest
from helpers import browser_utils, dom_snapshot
from helpers.browser_actions import expect, locate_button, locate_caption, open_url, run_new_notebook

pytestmark = pytest.mark.browser

HEARTBEAT_INTERVAL_MS = 2500  # as in page.js


def test_settings_and_theme_persist_across_reload_history_and_theme_switch(page, voila):
    open_url(page, voila, "?demo=curve_fitting&degree=7&seed=3&edits=0.5:2")
    expect(locate_caption(page)).to_contain_text("On 11 points, degree 7")
    browser_utils.locate_slider(page, "M: degree").press("ArrowLeft")
    expect(page).to_have_url(re.compile("degree=6"))
    page.get_by_role("link", name="Dark").click()
    expect(page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
    expect(locate_caption(page)).to_contain_text("On 11 points, degree 6")
    page.get_by_role("combobox", name="Show me").select_option(label="Degree 9 hits every point")
    expect(page).to_have_url(re.compile(r"\?demo=overfit&theme=dark$"))
    browser_utils.open_page(page, "Collapse")
    expect(page.get_by_role("link", name="Lesson 6")).to_have_attribute("href", re.compile("06_.*theme=dark"))
    for sentence in ["On 10 points, degree 9", "On 11 points, degree 6"]:
        page.go_back()
        expect(locate_caption(page)).to_contain_text(sentence)
    page.go_forward()
    expect(locate_caption(page)).to_contain_text("On 10 points, degree 9")
    page.reload()
    expect(locate_caption(page)).to_contain_text("On 10 points, degree 9")


def test_invalid_url_or_seed_displays_error_message(page, voila):
    open_url(page, voila, "?demo=tails&rule=<b>best</b>")
    expect(page.get_by_role("alert")).to_contain_text(
        "rule must be one of 'hermite', 'paper', not '<b>best</b>'"
    )
    seed = page.get_by_role("spinbutton", name="Seed")
    seed.clear()
    seed.press_sequentially("2.7\n")
    expect(locate_caption(page)).to_contain_text("the seed must be a whole number of at least 0, not 2.7")


def test_sliders_have_accessible_names_and_one_tab_stop_and_code_expands(page, voila):
    open_url(page, voila)
    locate_button(page, "Step").focus()
    for name in ["H: mean units", "K: noise units", "Iterations", "Data size"]:
        page.keyboard.press("Tab")
        expect(page.get_by_role("slider", name=name)).to_be_focused()
    expect(page.locator(".vem-code")).to_be_hidden()
    locate_button(page, "The same in Python").click()
    expect(page.locator(".vem-code:visible")).to_contain_text("iterations=5000, restarts=1")


@pytest.mark.parametrize("failure", ["server stops", "kernel dies", "kernel is culled"])
def test_lost_kernel_displays_notice_with_reload_button(page, tmp_path, failure):
    page.clock.install()
    with browser_utils.run_dashboard(tmp_path, "--pool_size=1") as server:
        open_url(page, server, "?demo=overfit")
        expect(locate_caption(page)).to_contain_text("degree 9")
        if failure == "kernel dies":
            for kernel in server.list_kernels():
                kernel.kill()
        elif failure == "kernel is culled":  # Voilà's own request ends a kernel just as the culler does
            with page.expect_response(re.compile("api/shutdown")):
                page.evaluate("dispatchEvent(new Event('beforeunload'))")
        else:
            server.process.kill()
            server.process.wait()
        page.clock.run_for(15_000)  # advance the page's mock clock, so that machine load has no effect
        assert "lost its connection" in page.locator(".vem-offline").inner_text(timeout=100)
        if failure == "kernel is culled":
            locate_button(page, "Reload").click()
            expect(page.locator(".vem-offline")).to_have_count(0)
            expect(locate_caption(page)).to_contain_text("degree 9")


def test_responsive_kernel_displays_no_notice(page, voila):
    replies = []

    def record_reply(frame):
        if "heartbeat-reply" in str(frame):
            replies.append(frame)

    page.on("websocket", lambda socket: socket.on("framereceived", record_reply))
    page.clock.install()
    open_url(page, voila, "?demo=overfit")
    for expected_count in range(1, 6):  # more heartbeats than the page allows to be missed
        page.clock.run_for(HEARTBEAT_INTERVAL_MS)
        browser_utils.wait_until(
            page, lambda count=expected_count: len(replies) >= count, "a heartbeat reply"
        )
    expect(page.locator(".vem-offline")).to_have_count(0)


def test_saved_notebook_shows_static_image_after_kernel_restart(page, jupyterlab):
    run_new_notebook(page, jupyterlab, "saved.ipynb", ["from vemlib import explore\nexplore.curve_fitting()"])
    static_image = page.locator("img.vem-still")
    expect(locate_caption(page)).to_contain_text("degree 3")
    expect(static_image).to_be_attached()
    expect(static_image).to_be_hidden()
    assert dom_snapshot.take_snapshot(page)["clipped"] == []

    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(page.locator(".vem-explorer.jupyter-widgets-disconnected")).to_be_visible()
    page.reload()
    expect(page.get_by_text("model not found")).to_be_attached()
    expect(page.get_by_text("model not found")).to_be_hidden()
    expect(static_image).to_be_visible()
