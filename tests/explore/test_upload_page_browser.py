"""The upload page, tested end to end in Chromium."""

import numpy as np
import pandas as pd
import pytest
from helpers.browser_actions import expect, locate_caption, open_url
from helpers.housing_dataset import make_housing_table

pytestmark = pytest.mark.browser


def upload_file(page, path):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload a table").click()
    chooser.value.set_files(path)


def test_download_preserves_table_and_matches_displayed_code(page, voila, tmp_path, monkeypatch):
    table = make_housing_table(120).rename(columns={"luck": "<i>$°C$</i>"})
    table = table.assign(id=table.id.map("{:05}".format), price=table.price.map("{:,.2f} €".format))
    table.loc[::17, "price"] = None
    table.to_csv(tmp_path / "mine.csv", index=False, encoding="cp1252")
    open_url(page, voila, "?demo=your-data")
    upload_file(page, tmp_path / "mine.csv")
    expect(locate_caption(page).first).to_contain_text("predicts the 8 with no target")
    expect(page.get_by_role("checkbox", name="id an id")).to_be_disabled()
    page.get_by_role("checkbox", name="garden").uncheck()
    page.get_by_role("link", name="Dark").click()
    expect(page.locator(".vem-dashboard")).not_to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.get_by_role("rowheader", name="histogram")).to_be_visible()
    expect(page.locator(".vem-heading b", has_text="<i>$°C$</i>")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download predictions").click()
    assert download.value.suggested_filename == "mine-predictions.csv"
    downloaded = pd.read_csv(download.value.path(), dtype=dict.fromkeys(table, str), encoding="utf-8-sig")
    assert downloaded[list(table)].equals(pd.read_csv(tmp_path / "mine.csv", dtype=str, encoding="cp1252"))

    monkeypatch.chdir(tmp_path)
    printed = []
    namespace = {"print": printed.append}
    exec(page.locator(".vem-report .vem-code").first.text_content(), namespace)
    assert "garden" not in namespace["table"]
    assert list(np.flatnonzero(downloaded["used for"] == "held out")) == sorted(namespace["held_out"])
    for column, variable in [("mean", "mean"), ("sd", "sd"), ("2.5%", "low"), ("97.5%", "high")]:
        np.testing.assert_allclose(downloaded[f"predicted {column}"], namespace[variable], rtol=1e-7)
    assert page.locator(".vem-comparison :is(th, td)").all_text_contents() == sum(
        printed[-1]._format_rows(), []
    )

    page.set_viewport_size({"width": 390, "height": 844})
    for box in page.locator(".vem-pages, .vem-report").element_handles():
        page.wait_for_function("box => box.scrollWidth <= box.clientWidth + 1", arg=box)


def test_oversized_file_is_rejected_before_transfer(page, voila, tmp_path):
    sent_frame_sizes = []
    page.on(
        "websocket", lambda socket: socket.on("framesent", lambda frame: sent_frame_sizes.append(len(frame)))
    )
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(300_000_000)
    open_url(page, voila, "?demo=your-data")
    upload_file(page, tmp_path / "large.csv")
    expect(page.get_by_role("alert")).to_contain_text("limit of 10 MB")
    expect(page.get_by_role("link", name="Download predictions")).to_have_count(0)
    assert 0 < sum(sent_frame_sizes) < 100_000
    make_housing_table(40).to_excel(tmp_path / "small.xlsx", index=False)
    upload_file(page, tmp_path / "small.xlsx")
    expect(locate_caption(page).first).to_contain_text("Learnt from 30 rows")
