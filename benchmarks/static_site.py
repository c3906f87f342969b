"""Time the built site in Chromium, and its build.

python benchmarks/static_site.py [browser] [rebuild] [build]      (the first two by default; run `make book` first)
"""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from report import print_table, time_call

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from helpers import browser_utils
from helpers.http_server import READY_SELECTOR, serve_site

from vemlib.course.authoring.site.paths import BUILD_DIRECTORY, ROOT, SITE_DIRECTORY

NETWORK_CONDITIONS = {
    "offline": False,
    "latency": 40,
    "downloadThroughput": 10e6 / 8,
    "uploadThroughput": 1e6 / 8,
}
# Records the end of the frame in which the first band is painted.
FIRST_PAINT_SCRIPT = f"""new MutationObserver((_, observer) => {{
    if (!document.querySelector('{READY_SELECTOR}')) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => {{
        const files = [...performance.getEntriesByType("navigation"), ...performance.getEntriesByType("resource")];
        window.firstPaint = [performance.now() / 1000, files.reduce((sum, file) => sum + file.transferSize, 0) / 1e6];
    }}));
}}).observe(document, {{subtree: true, attributeFilter: ["aria-busy"]}})"""
# Moves a slider at the start of a frame, as the browser does, and times it until that frame is laid out and painted.
SLIDER_LATENCY_SCRIPT = """async input => {
    const times = [];
    for (let move = 1; move <= 60; move++) {
        await new Promise(requestAnimationFrame);
        const start = performance.now();
        input.value = (Number(input.value) + 1) % (Number(input.max) + 1);
        input.dispatchEvent(new Event("input"));
        const {port1, port2} = new MessageChannel();
        await new Promise(done => { port1.onmessage = done; port2.postMessage(0) });
        times.push(performance.now() - start);
    }
    return times;
}"""
# Returns the number of animation frames per second in which playback shows a new iteration.
PLAYBACK_RATE_SCRIPT = """async input => {
    const button = document.querySelector(".vem-primary"), changes = [];
    button.click();
    for (let last = input.value; button.closest(".vem-player").player.animationRequest; last = input.value) {
        const now = await new Promise(requestAnimationFrame);
        if (input.value !== last) changes.push(now);
    }
    return 1000 * (changes.length - 1) / (changes.at(-1) - changes[0]);
}"""
IDLE_FRAME_RATE_SCRIPT = """async () => {
    const start = await new Promise(requestAnimationFrame);
    for (let frame = 1; frame < 120; frame++) await new Promise(requestAnimationFrame);
    return 120000 / (await new Promise(requestAnimationFrame) - start);
}"""


def measure_cold_load(browser, url):
    """Return the seconds and the megabytes until the first band is painted, with an empty cache."""
    page, _ = browser_utils.create_page(browser)
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    session.send("Network.emulateNetworkConditions", NETWORK_CONDITIONS)
    page.add_init_script(FIRST_PAINT_SCRIPT)
    page.goto(url)
    seconds, megabytes = page.wait_for_function("window.firstPaint").json_value()
    page.context.close()
    return seconds, megabytes


def measure_browser():
    """Yield table rows with the load time, the slider latency, the frame rate and the size of the site."""
    with serve_site() as url, sync_playwright() as playwright:
        browser = browser_utils.launch_chromium(playwright)
        seconds, megabytes = np.median([measure_cold_load(browser, url) for _ in range(5)], axis=0)
        yield [
            "First band, cold, at 10 Mbit/s and 40 ms (≤ 1.5 s, ≤ 1.5 MB)",
            f"{seconds:.2f} s, {megabytes:.2f} MB",
        ]
        page, _ = browser_utils.create_page(browser)
        page.goto(url)
        page.locator(READY_SELECTOR).scroll_into_view_if_needed()
        for label in ["H: mean units", "K: noise units", "Data size", "Iterations"]:
            browser_utils.locate_slider(page, label).focus()  # Focus loads the slider's precomputed runs.
            page.wait_for_timeout(1500)
            median, percentile_95 = np.percentile(
                browser_utils.locate_slider(page, label).evaluate(SLIDER_LATENCY_SCRIPT), [50, 95]
            )
            yield [f"{label}, to the band (≤ 16 ms)", f"{median:.1f} ms; 95% within {percentile_95:.1f} ms"]
        browser_utils.locate_slider(page, "Iterations").press("End")
        rate = np.median(
            [browser_utils.locate_slider(page, "Iterations").evaluate(PLAYBACK_RATE_SCRIPT) for _ in range(3)]
        )
        yield [
            "Play (60 frames/s)",
            f"{rate:.1f} frames/s; an idle page has {page.evaluate(IDLE_FRAME_RATE_SCRIPT):.1f}",
        ]
    yield [
        "The whole site (≤ 100 MB)",
        f"{sum(path.stat().st_size for path in SITE_DIRECTORY.rglob('*')) / 1e6:.0f} MB",
    ]


def time_make_target(target):
    """Run `make target`, and return the formatted duration."""
    return (
        f"{time_call(subprocess.run, ['make', target], cwd=ROOT, check=True, capture_output=True)[1]:.0f} s"
    )


def measure_rebuild():
    """Yield table rows with the time of an incremental build after one lesson has changed."""
    time_make_target("site")
    (BUILD_DIRECTORY / "source/notebooks/08_vem_step_by_step.ipynb").write_text(
        "{}", encoding="utf-8"
    )  # Simulate an edit.
    yield ["`make site`, after one lesson's text changed (seconds)", time_make_target("site")]
    yield ["`make book`, after that", time_make_target("book")]


def measure_clean_build():
    """Delete the built site, and yield a table row with the time to build it again."""
    for directory in (SITE_DIRECTORY, BUILD_DIRECTORY):
        shutil.rmtree(directory, ignore_errors=True)
    yield ["`make site`, from nothing (≤ 10 minutes)", time_make_target("site")]


if __name__ == "__main__":
    benchmarks = {"browser": measure_browser, "rebuild": measure_rebuild, "build": measure_clean_build}
    selected_names = sys.argv[1:] or ["browser", "rebuild"]
    print_table(
        "The site",
        ["Measure (target)", "Result"],
        (row for name in selected_names for row in benchmarks[name]()),
    )
