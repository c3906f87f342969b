"""Test the upload page on an asyncio event loop, without a browser."""

import asyncio
import base64
import csv
import html
import io
import re
import threading

import numpy as np
import pytest
from helpers.housing_dataset import make_housing_table

import vemlib
from vemlib import datasets
from vemlib.explore.app.column_selection import MAX_FILE_BYTES, UploadedTable
from vemlib.explore.app.upload_page import UploadPage

DATA = datasets.williams(60)
# Semicolon-separated rows with decimal commas.
ROWS = [f"{x:.4f};{y:.4f}".replace(".", ",") for x, y in zip(DATA.x, DATA.y, strict=True)]
TIMEOUT_SECONDS = 120


@pytest.fixture(autouse=True)
def exclude_slow_models_from_comparison(monkeypatch):
    compare = vemlib.compare

    def compare_fast_models(x, y, models, **options):
        return compare(x, y, {"vem": None, "network": None} | models, **options)

    monkeypatch.setattr(vemlib, "compare", compare_fast_models)


async def wait_until_idle(page):
    for _ in range(3):  # the task that parses a file schedules the task that fits it
        await page.task.wait_until_idle()


def upload_text(text, *changes):
    """Upload `text` to a new page, apply each (widget name, value) of `changes` in turn, and return the idle page."""

    async def run():
        page = UploadPage()
        await asyncio.sleep(0)  # the page loads its example file first
        page.load_file('<i>".csv', text.encode())
        await wait_until_idle(page)
        for name, value in changes:
            widget = page.format_menus.get(name) or getattr(page, name)
            widget.value = value
            await wait_until_idle(page)
        return page

    return asyncio.run(run())


def decode_downloads(page):
    """Return the rows of the predictions file and the bytes of the image file."""
    table, image = map(base64.b64decode, re.findall(r'base64,([^"]*)', page.downloads.value))
    return list(csv.reader(io.StringIO(table.decode("utf-8-sig")), delimiter=";")), image


def parse_frame(frame, index=False):
    return UploadedTable.from_bytes("a.csv", frame.to_csv(index=index).encode())


def test_download_preserves_all_rows_and_escapes_names():
    page = upload_text("\n".join(["\ufeffMy study", "", " =A1+1 ; <b>$höhe_$ ", *ROWS, "", "1,5;", ";2,5"]))
    (header, *rows), image = decode_downloads(page)
    assert "predicts the 1 with no target" in page.display.picture.sentence
    assert header[:2] == ["'=A1+1", "<b>$höhe_$"]
    assert image.startswith(b"\x89PNG")
    assert [";".join(row[:2]) for row in rows] == [*ROWS, "1,5;", ";2,5"]
    assert all(all(row[2:]) for row in rows)
    assert "<i>" not in page.downloads.value
    assert "histogram" in page.comparison.value
    assert not page.status.value


@pytest.mark.statistical
def test_scores_and_download_match_default_fit_to_training_rows():
    page = upload_text("\n".join(["x;y", *ROWS]))
    (_, *rows), _ = decode_downloads(page)
    x, y, mean, _, low, _, high = np.char.replace([row[:-1] for row in rows], ",", ".").astype(float).T
    test, train = np.split(np.random.default_rng(0).permutation(60), [15])
    fit = vemlib.fit(x[train], y[train])
    assert np.allclose(x, DATA.x, atol=1e-4)
    assert {rows[index][-1] for index in test} == {"held out"}
    assert np.allclose([mean, low, high], [fit.predict(x).mean(), *fit.predict(x).interval(0.95)])
    expected_nlpd = vemlib.scores.nlpd(fit.predict(x[test]), y[test])
    assert page.display.picture.scores["Held-out NLPD"] == pytest.approx(expected_nlpd)


def test_ids_row_numbers_and_nearly_empty_columns_are_not_selected_by_default():
    frame = make_housing_table(50).assign(
        n=range(50), customer_id=range(900, 1000, 2), rare=[1.5, 2.5, 3.5] + [None] * 47, constant=1
    )
    file = parse_frame(frame, index=True)
    assert file.default_target == "price"
    assert file.select_default_inputs("price") == ["sold", "district", "kind", "size", "garden", "luck"]
    notes = [file.columns[name].note for name in ["n", "customer_id", "rare"]]
    assert notes == ["numbers; row numbers", "an id", "numbers; 47 missing; nearly empty"]


@pytest.mark.parametrize(
    ("name", "values"), [("Kundennummer", range(1001, 1051)), ("CUSTOMERID", [7, *range(7, 105, 2)])]
)
def test_id_in_last_column_is_neither_default_target_nor_default_input(name, values):
    file = parse_frame(make_housing_table(50)[["size", "price"]].assign(**{name: values}))
    assert file.default_target == "price"
    assert file.select_default_inputs("price") == ["size"]


def test_row_numbers_are_selected_if_there_is_no_other_input():
    file = parse_frame(make_housing_table(50).assign(n=range(50))[["n", "price"]])
    assert file.select_default_inputs(file.default_target) == ["n"]


@pytest.mark.statistical
def test_input_selection_persists_after_target_change():
    text = make_housing_table(60, missing_fraction=0).to_csv(index=False, sep=";")
    page = upload_text(text, ("columns", ["kind", "size"]), ("target", "size"))
    assert page.columns.value == ["kind", "price"]
    page = upload_text(text, ("columns", ["kind", "size"]), ("target", "size"), ("target", "price"))
    assert [panel.title for panel in page.effects.picture.panels] == ["size", "kind"]


@pytest.mark.statistical
def test_ambiguous_date_format_is_resolved_by_menu():
    rows = [f"0{index % 9 + 1}/0{index % 7 + 1}/2024;{row}" for index, row in enumerate(ROWS)]
    text = "\n".join(["day;x;y", *rows])
    page = upload_text(text)
    assert "'day' is not used" in html.unescape(page.notes.value)
    assert page.format_menus["dayfirst"].layout.display is None
    assert upload_text(text, ("columns", []), ("dayfirst", True)).columns.value == ["day"]
    page = upload_text(text, ("dayfirst", True))
    assert page.columns.value == ["day", "x"]
    assert "dayfirst=True" in page.display.picture.code
    assert not page.notes.value


def test_new_file_cancels_running_fit(monkeypatch):
    started, ended = threading.Event(), threading.Event()
    original_fit = vemlib.fit

    def fit_large_table_forever(x, y, progress, **options):
        if len(x) != 300:  # the training rows of long.csv
            return original_fit(x, y, progress=progress, **options)
        started.set()
        try:
            original_fit(x, y, "vem", iterations=10**9, progress=progress)
        finally:
            ended.set()

    async def run():
        page = UploadPage()
        await asyncio.sleep(0)
        page.load_file("long.csv", make_housing_table(400).to_csv().encode())
        while not (started.is_set() and "iterations so far" in page.status.value):
            await asyncio.sleep(0.01)
        page.load_file("short.csv", "\n".join(["x;y", *ROWS]).encode())
        await wait_until_idle(page)
        assert ended.is_set()
        assert "short-predictions" in page.downloads.value

    monkeypatch.setattr(vemlib, "fit", fit_large_table_forever)
    asyncio.run(asyncio.wait_for(run(), TIMEOUT_SECONDS))


@pytest.mark.parametrize(
    ("lines", "changes", "expected_message"),
    [
        (["x;y", *ROWS[:9], "1,0;oops", *ROWS[9:]], [], "row 11 of column"),
        (["x;y", *ROWS[:3]], [], "the file has 3 rows"),
        (["x;y", *ROWS[:3], *["1;"] * 9], [("target", "y")], "Only 3 rows have"),
        ([""], [], "empty"),
        (["x" * (MAX_FILE_BYTES + 1)], [], "limit of 10 MB"),
        (["x;y", *ROWS], [("columns", [])], "at least one other column"),
        (["x;y", *ROWS], [("likelihood", "lognormal")], "negative values"),
    ],
)
def test_error_is_displayed_and_clears_previous_results(lines, changes, expected_message):
    page = upload_text("\n".join(lines), *changes)
    assert expected_message in page.display.caption.value
    assert page.display.picture is None
    assert page.downloads.value == page.comparison.value == page.status.value == ""
