"""Record docs/dashboard.gif: screenshots of the real dashboard while its controls are moved.

python benchmarks/animation.py
"""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from helpers import browser_utils

OUTPUT_PATH = ROOT / "docs" / "dashboard.gif"
MAX_FILE_BYTES = 2_000_000


def operate_controls(page):
    """Change the controls one at a time, and after each change yield its frame's duration in milliseconds."""
    yield 1200
    track = browser_utils.locate_slider(page, "Iterations").bounding_box()
    page.mouse.move(track["x"] + track["width"] - 1, track["y"] + 2)
    page.mouse.down()
    for step in range(36):
        page.mouse.move(track["x"] + (track["width"] + 2) * (step / 35) ** 1.5 - 1, track["y"] + 2)
        yield 90 if step < 35 else 1200
    page.mouse.up()
    for label, fractions in [("K: noise units", [0.01, 5 / 12]), ("Data size", [0.57, 0.43, 0.29])]:
        for fraction in fractions:
            browser_utils.drag_slider(page, label, fraction)
            yield 900
    for label, option in [("Beside it", "Max. likelihood"), ("Show me", "Real data: a motorcycle crash")]:
        page.get_by_label(label).select_option(label=option)
        yield 2500


def main():
    expect.set_options(timeout=1000 * browser_utils.TIMEOUT_SECONDS)
    frames, durations = [], []
    with (
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as directory,
        browser_utils.run_dashboard(Path(directory)) as server,
    ):
        page, _ = browser_utils.create_page(browser_utils.launch_chromium(playwright))
        page.goto(server.url)
        page.locator(browser_utils.BAND_SELECTOR).first.wait_for()
        for duration in operate_controls(page):
            page.wait_for_timeout(600)
            expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
            page.wait_for_timeout(200)
            frames.append(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))
            durations.append(duration)
    # With one palette for all frames, the file stores only the pixels that change.
    palette_source = Image.new("RGB", (1280, 720 * 3))
    for row, frame in enumerate([frames[0], *frames[-2:]]):
        palette_source.paste(frame, (0, 720 * row))
    palette = palette_source.quantize(255, Image.Quantize.MEDIANCUT)
    first_frame, *other_frames = (
        frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames
    )
    first_frame.save(
        OUTPUT_PATH, save_all=True, append_images=other_frames, duration=durations, loop=0, optimize=True
    )
    size = OUTPUT_PATH.stat().st_size
    print(f"{OUTPUT_PATH}: {size / 1e6:.2f} MB")
    return size > MAX_FILE_BYTES


if __name__ == "__main__":
    sys.exit(main())
