"""Time the dashboard in Chromium against a baseline: `interact` with inline matplotlib, on the same model.

python benchmarks/browser.py [sliders] [frames] [memory] [loads] [crowd]      (all of them by default)
"""

import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import nbformat
from playwright.sync_api import TimeoutError as PlaywrightTimeoutError
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from helpers import browser_utils

from vemlib.explore.dashboard import STAGES
from vemlib.explore.explorers.vem import METHOD_LABELS

# The baseline draws one panel, and the dashboard four. In both, the iterations slider replays snapshots.
BASELINE_CODE = """
from functools import lru_cache
import ipywidgets as w, matplotlib.pyplot as plt, vemlib
from vemlib.explore.controls import compute_log_spaced_steps
from vemlib.explore.drawing import Scene
from vemlib.explore.explorers.vem import METHOD_LABELS, vem

@lru_cache(1)
def run(H, K, size, method):
    scene, steps = Scene.of("williams", size, 0), set(compute_log_spaced_steps(5000))
    snapshots = []
    for fit in vemlib.learn(scene.train.x, scene.train.y, method, mean_units=H, noise_units=K):
        if fit.iteration in steps:
            snapshots.append(fit)
    return scene, [*snapshots, fit]

def show(H, K, frame, size, method):
    scene, fits = run(H, K, size, method)
    band, curve = scene.bands(fits[min(frame, len(fits) - 1)].predict)
    for lower, upper in zip(band.lower, band.upper):
        plt.fill_between(band.x, lower, upper, color="C0", alpha=0.2)
    plt.plot(curve.x, curve.y), plt.plot(scene.train.x, scene.train.y, "k."), plt.show()

frame, play = w.IntSlider(200, max=200, description="Iterations"), w.Play(200, max=200, interval=16)
w.jslink((play, "value"), (frame, "value"))
w.interact(
    show,
    H=w.IntSlider(8, max=20, description="H: mean units"),
    K=w.IntSlider(5, max=12, description="K: noise units"),
    frame=frame,
    size=w.SelectionSlider(options=vem.controls["size"].stops, value=256, description="Data size"),
    method=w.Dropdown(options={label: name for name, label in METHOD_LABELS.items()}, description="Method"),
)
play
"""

# Records the time of the last key press, and of each animation frame in which the band changes.
RECORD_PAINTS_SCRIPT = """selector => {
    const readBand = () => {
        const element = document.querySelector(selector);
        return element && (element.getAttribute("d") || element.src);
    };
    let last = readBand();
    window.painted = [];
    document.addEventListener("keydown", event => { window.pressed = event.timeStamp; painted = [] }, true);
    const frame = () => {
        const now = readBand();
        if (now && now !== last) { last = now; painted.push(performance.now()) }
        requestAnimationFrame(frame);
    };
    frame();
}"""
# Moves the mouse in every animation frame, as a user does. Playwright's mouse waits for a reply to each move.
DRAG_SCRIPT = """async ({x, y, width}) => {
    for (let step = 150; step >= 0; step--) {
        const at = {clientX: x + width * step / 150, clientY: y, buttons: 1, bubbles: true};
        document.body.dispatchEvent(new MouseEvent("mousemove", at));
        const native = document.activeElement;  // A native slider ignores synthetic mouse events.
        if (native.type === "range") {
            native.value = native.max * step / 150;
            native.dispatchEvent(new Event("input"));
        }
        await new Promise(requestAnimationFrame);
    }
}"""
SLIDER_LABELS = ["H: mean units", "K: noise units", "Data size"]
LOAD_TIMEOUT_SECONDS = 15


@dataclass
class Frontend:
    """The dashboard or the baseline: its Voilà server, its notebook code, and the CSS selector of its band."""

    browser: object
    server: browser_utils.Server
    code: str
    band_selector: str
    is_vemlib: bool

    @contextmanager
    def open_page(self):
        """Yield a blank browser page, and close it afterwards."""
        page, _ = browser_utils.create_page(self.browser)
        try:
            yield page
        finally:
            page.close(run_before_unload=True)  # The unload handler makes Voilà shut down the kernel.
            time.sleep(0.1)
            page.context.close()

    @contextmanager
    def open_loaded_page(self):
        """Yield a page that has loaded this frontend, once the server is idle."""
        with self.open_page() as page:
            for _ in range(3):  # The baseline sometimes hangs. `measure_loads` counts how often.
                page.goto(self.server.url)
                with suppress(PlaywrightTimeoutError):
                    self.start_recording(page, LOAD_TIMEOUT_SECONDS)
                    break
            wait_until_idle(self.server)
            yield page

    def start_recording(self, page, timeout_seconds):
        """Wait for the band to appear, then record the times at which it is repainted."""
        page.locator(self.band_selector).first.wait_for(timeout=1000 * timeout_seconds)
        page.evaluate(RECORD_PAINTS_SCRIPT, self.band_selector)


def wait_until_idle(server):
    """Wait until the server's kernels use almost no CPU, for example after preheating a kernel."""
    time.sleep(2.2)
    while True:
        kernels = server.list_kernels()
        with suppress(browser_utils.psutil.Error):
            before = sum(kernel.cpu_times().user for kernel in kernels)
            time.sleep(0.3)
            if sum(kernel.cpu_times().user for kernel in kernels) - before < 0.03:
                return


def wait_for_last_paint(page, milliseconds=200):
    """Wait until the band has been repainted, and then has not changed for `milliseconds`."""
    page.wait_for_function(
        f"painted.length && performance.now() - painted.at(-1) > {milliseconds}", polling=50
    )


def locate_slider_part(page, label, baseline_selector):
    """Return vemlib's slider with this `label`, or the part `baseline_selector` of the baseline's slider."""
    baseline_part = (
        page.locator(".widget-hslider")
        .filter(has=page.get_by_text(label, exact=True))
        .locator(baseline_selector)
    )
    return browser_utils.locate_slider(page, label).or_(baseline_part)


def locate_slider_handle(page, label):
    return locate_slider_part(page, label, ".noUi-handle")


def measure_slider_move(page, label, key):
    """Move a slider by one step, and return the milliseconds until the first and the last repaint."""
    locate_slider_handle(page, label).press(key)
    wait_for_last_paint(page)
    return page.evaluate("[painted[0] - pressed, painted.at(-1) - pressed]")


def measure_sliders(frontend):
    """Return table rows with the median latency of a slider move for each method."""
    first, finished = {}, {}
    with frontend.open_loaded_page() as page:
        for method, label in METHOD_LABELS.items():
            if method != "vem":  # `vem` is selected initially.
                page.evaluate("painted = []")
                page.get_by_label("Method").select_option(label=label)
                wait_for_last_paint(page)
            repetitions = 2 if frontend.is_vemlib and method.startswith("vem-") else 1
            keys = ["ArrowLeft", "ArrowRight"] * repetitions
            times = [measure_slider_move(page, name, key) for name in SLIDER_LABELS for key in keys]
            first[method], finished[method] = map(median, zip(*times, strict=True))
    rows = {f"Slider to the first fitted band, `{name}` (≤ 100 ms)": ms for name, ms in first.items()}
    rows |= {
        f"Slider to the finished band, `{name}` (≤ 100 ms)": finished[name]
        for name in ["vem-newton", "vem-full"]
    }
    return {row: f"{ms:,.0f} ms" for row, ms in rows.items()}


def measure_frame_rates(page, frontend):
    """Return the frames per second during playback, and while the iterations slider is dragged."""
    rate = "(painted.length - 1) / (painted.at(-1) - painted[0]) * 1000"
    locate_slider_handle(page, "Iterations").press("Home")
    wait_for_last_paint(page)
    page.evaluate("painted = []")
    play = (
        page.get_by_role("button", name="Play", exact=True)
        if frontend.is_vemlib
        else page.locator(".widget-play button")
    )
    play.first.click()
    wait_for_last_paint(page, 500)
    playback_rate = page.evaluate(rate)

    # Refit, so that no frame from playback is cached.
    locate_slider_handle(page, "K: noise units").press("ArrowRight")
    page.evaluate("painted = []")
    wait_for_last_paint(page, 500)
    track = locate_slider_part(page, "Iterations", ".noUi-base").bounding_box()
    middle = track["y"] + track["height"] / 2
    page.mouse.move(track["x"] + track["width"] - 1, middle)
    page.mouse.down()
    page.evaluate("painted = []")
    page.evaluate(DRAG_SCRIPT, track)
    page.mouse.move(track["x"], middle)
    page.mouse.up()
    wait_for_last_paint(page)
    return playback_rate, page.evaluate(rate)


def measure_frames(frontend):
    """Return table rows with the frame rates in Voilà and in JupyterLab."""
    with frontend.open_loaded_page() as page:
        rates = {"Voilà (≥ 50 frames/s)": measure_frame_rates(page, frontend)}
    with browser_utils.run_jupyterlab(frontend.server.directory) as lab, frontend.open_page() as page:
        page.set_viewport_size({"width": 1280, "height": 900})
        browser_utils.run_in_lab(page, lab, write_notebook(lab.directory / "lab.ipynb", frontend.code).name)
        frontend.start_recording(page, browser_utils.TIMEOUT_SECONDS)
        wait_until_idle(lab)
        rates["JupyterLab (≥ 25 frames/s)"] = measure_frame_rates(page, frontend)
    return {
        f"{action} in {host}": f"{rate:.0f} frames/s"
        for host, pair in rates.items()
        for action, rate in zip(["Play", "Scrubbing"], pair, strict=True)
    }


def measure_memory(frontend):
    """Return table rows with the kernel's resident memory before and after heavy use."""

    def format_resident_memory():
        return f"{max(kernel.memory_info().rss for kernel in frontend.server.list_kernels()) / 1e6:.0f} MB"

    with frontend.open_loaded_page() as page:
        initial_memory = format_resident_memory()
        page.get_by_label("Method").select_option(label=METHOD_LABELS["vem-newton"])
        for label in [*SLIDER_LABELS, "Iterations"] * 5:
            locate_slider_handle(page, label).focus()
            for key in (["ArrowLeft"] * 5 + ["ArrowRight"] * 5) * 5:
                page.keyboard.press(key)
                time.sleep(0.005)
        wait_until_idle(frontend.server)
        rows = {
            "Memory per visitor (≤ 220 MB)": initial_memory,
            "After 1,000 slider moves (≤ 220 MB)": format_resident_memory(),
        }
        if frontend.is_vemlib:
            for stage, names in STAGES.items():
                for index in range(len(names)):
                    browser_utils.open_page(page, stage, index)
            wait_until_idle(frontend.server)
            rows["After opening every page too (≤ 220 MB)"] = format_resident_memory()
        return rows


def is_responsive(page, frontend, timeout_seconds):
    """Return whether a page that is loading shows its band, and a new one when a slider moves."""
    try:
        frontend.start_recording(page, timeout_seconds)
        locate_slider_handle(page, "Iterations").press("Home")
        page.wait_for_function("painted.length > 0", timeout=1000 * timeout_seconds)
    except PlaywrightTimeoutError:
        return False
    return True


def measure_loads(frontend):
    """Return table rows with the load time, and the failures in consecutive loads without a browser cache.

    The server is idle before each of the first three loads. The other loads follow without a pause.
    """
    load_count = 30 if frontend.is_vemlib else 5
    seconds, failure_count = [], 0
    for load in range(load_count):
        if load < 3:
            wait_until_idle(frontend.server)
        with frontend.open_page() as page:
            page.goto(frontend.server.url, wait_until="commit")
            with suppress(PlaywrightTimeoutError):
                painted = f"document.querySelector({frontend.band_selector!r}) && performance.now()"
                seconds.append(
                    page.wait_for_function(painted, timeout=1000 * LOAD_TIMEOUT_SECONDS).json_value() / 1000
                )
            failure_count += not is_responsive(page, frontend, LOAD_TIMEOUT_SECONDS / 3)
    return {
        "Opening the page to the first band (≤ 2 s)": f"{median(seconds[:3]):.1f} s",
        "Loads in a row that hang or lose an update (none)": f"{failure_count} of {load_count}",
    }


def measure_concurrent_loads(frontend):
    """Return a table row with the number of failures when ten pages load simultaneously."""
    with ExitStack() as stack:
        pages = [stack.enter_context(frontend.open_page()) for _ in range(10)]
        for page in pages:
            page.evaluate("url => void setTimeout(() => location.assign(url))", frontend.server.url)
        wait_until_idle(frontend.server)
        deadline = time.monotonic() + 2 * LOAD_TIMEOUT_SECONDS
        failure_count = sum(
            not is_responsive(page, frontend, max(deadline - time.monotonic(), 3)) for page in pages
        )
    return {"Visitors at once who hang or lose an update (none)": f"{failure_count} of 10"}


def write_notebook(path, code):
    """Write a notebook whose only cell is `code`, and return `path`."""
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)], metadata=kernel), path)
    return path


BENCHMARKS = {
    "sliders": measure_sliders,
    "frames": measure_frames,
    "memory": measure_memory,
    "loads": measure_loads,
    "crowd": measure_concurrent_loads,
}


def run_benchmarks(benchmarks, frontend):
    """Run each of the `benchmarks` on `frontend`, and return the formatted results by row label."""
    results = {}
    for measure in benchmarks:
        start = time.monotonic()
        rows = measure(frontend)
        print(f"{time.monotonic() - start:.0f} s: {rows}", file=sys.stderr)
        results |= rows
    return results


def main():
    benchmarks = [BENCHMARKS[name] for name in sys.argv[1:] or BENCHMARKS]
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as temporary_directory:
        browser, directory = browser_utils.launch_chromium(playwright), Path(temporary_directory)
        baseline_path = write_notebook(directory / "baseline.ipynb", BASELINE_CODE)

        with browser_utils.run_dashboard(directory) as server:
            code = "from vemlib import explore\nexplore.vem()"
            frontend = Frontend(browser, server, code, ".vem-plot path.line[d]", is_vemlib=True)
            vemlib_results = run_benchmarks(benchmarks, frontend)

        arguments = ["-m", "voila", str(baseline_path), "--Voila.ip=127.0.0.1"]
        with browser_utils.run_server(arguments, directory) as server:
            frontend = Frontend(browser, server, BASELINE_CODE, ".widget-interact img", is_vemlib=False)
            baseline_results = run_benchmarks(benchmarks, frontend)

    print("| Measure (target) | vemlib | `interact` with inline matplotlib |\n|---|---|---|")
    for label, value in vemlib_results.items():
        print(f"| {label} | {value} | {baseline_results.get(label, '')} |")


if __name__ == "__main__":
    main()
