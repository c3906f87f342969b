"""Convert a file to a data frame with categories, dates and missing values, and back to a file."""

import csv
import io
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vemlib.datasets import read_csv, read_frame, read_table
from vemlib.io import workbook

HOUSES = """Houses sold

id;sold;town;area;garden;price
;;;m²;;
007;31.01.2024;Köln;75,5;WAHR;2.818,33 €
012;01.02.2024;=1+1;;FALSCH;-950,00 €
013;;;48;WAHR;
020;02.03.2024;Köln;61;FALSCH;1.200,00 €
Summe;;;184,5;;3.068,33 €
""".encode("windows-1252")


def test_frame_has_every_row_and_column_type():
    table = read_table(HOUSES)
    expected = {
        "id": ["007", "012", "013", "020"],
        "sold": pd.to_datetime(["2024-01-31", "2024-02-01", None, "2024-03-02"]).as_unit("us"),
        "town": ["Köln", "=1+1", np.nan, "Köln"],
        "area": [75.5, np.nan, 48, 61],
        "garden": [True, False, True, False],
        "price": [2818.33, -950, np.nan, 1200],
    }
    pd.testing.assert_frame_equal(table.frame(), pd.DataFrame(expected))
    descriptions = ["text", "dates, day first", "text", "numbers, in m²", "True or False", "numbers, in €"]
    assert list(table.readings.values()) == descriptions
    assert table.notes == ("Row 9 ('Summe') summarises the rows above, and was left out.",)
    with pytest.warns(UserWarning, match="Summe"):
        assert list(read_frame(HOUSES, ["PRICE", "id"])) == ["price", "id"]
    with pytest.warns(UserWarning, match="Summe"):
        data = read_csv(HOUSES, "id", "garden")
    assert (data.x.tolist(), data.y.tolist()) == ([7, 12, 13, 20], [1, 0, 1, 0])


def test_to_csv_preserves_the_original_format():
    written = read_table(HOUSES).to_csv({"price": [1 / 3, -5.0, np.nan, 2.0], "@use": ["a", "+b", None, "c"]})
    assert written.decode().splitlines() == [
        "\ufeffid;sold;town;area;garden;price;price (2);'@use",
        ";;;m²;;;;",
        "007;31.01.2024;Köln;75,5;WAHR;2.818,33 €;0,3333333333333333;a",
        "012;01.02.2024;'=1+1;;FALSCH;-950,00 €;-5,0;'+b",
        "013;;;48;WAHR;;;",
        "020;02.03.2024;Köln;61;FALSCH;1.200,00 €;2,0;c",
        "Summe;;;184,5;;3.068,33 €;;",
    ]
    with pytest.raises(ValueError, match="1 values.*4 rows"):
        read_table(HOUSES).to_csv({"short": [1.0]})


def test_invalid_cell_affects_only_its_column():
    table = read_table(b'day,cost,size,n,ok\n01/02/2024,$5,"1,234",1,2\n03/04/2024,\xa36,"2,345",many,3\n')
    assert table.doubts == {"day": "dayfirst", "size": "decimal"}
    assert list(table.faults) == ["day", "cost", "size", "n"]
    assert "row 3 of column 'cost' has '£6'" in table.faults["cost"]
    assert not any("=" in message for message in table.faults.values())  # The upload page shows these.
    assert table.frame(["ok"])["ok"].tolist() == [2, 3]
    with pytest.raises(ValueError, match="row 2.*01/02/2024.*dayfirst=True"):
        table.frame()


def test_date_order_propagates_between_columns():
    frame = read_frame(b"a,b,y\n01/02/2024,01/31/2024,1\n")
    assert frame["a"][0] == pd.Timestamp("2024-01-02")


def test_serial_dates_produce_a_warning():
    with pytest.warns(UserWarning, match="'Sale date' was read as numbers"):
        assert read_frame(b"Sale date,price\n45306,45000\n").to_numpy().tolist() == [[45306, 45000]]


def test_only_a_selected_column_overrides_the_default_decimal_mark():
    table = read_table(b'a,b,c\n"75,5",1.234,1\n3,2.000,2\n')
    assert table.doubts == {"b": "decimal"}
    assert table.dataset("a", "b").y.tolist() == [1234, 2000]
    assert table.dataset("c", "b").y.tolist() == [1.234, 2]


def test_rows_beyond_the_sample_are_validated():
    first_rows = "code,size,y\n" + "".join(f"{10_000 + row},{row}.5,{row}\n" for row in range(3000))
    table = read_table(f"{first_rows}00501,inf,1\n".encode())
    assert (table.readings["code"], list(table.faults)) == ("text", ["size"])
    with pytest.raises(ValueError, match="row 3002 has 4 cells"):
        read_table(f"{first_rows}1,2,3,4\n".encode())
    with pytest.raises(ValueError, match="row 3002.*quotation marks"):
        read_table(f'{first_rows}1,2,"open\n1,2,"again\n'.encode())


ROWS = st.tuples(
    st.floats(-1e9, 1e9) | st.just(np.nan),
    st.integers(-999, 999),
    st.text('ab ,;"\n', min_size=1, max_size=4).map("x{}x".format),
    st.booleans(),
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(ROWS, max_size=2), st.sampled_from([",.", ";,", "\t.", " ."]))
def test_pandas_output_round_trips(rows, marks):
    frame = pd.DataFrame([(0.5, 1, "x", True), *rows], columns=["size", "count", "note", "ok"])
    separator, decimal = marks
    text = frame.to_csv(index=False, sep=separator, decimal=decimal, na_rep="NA")
    table = read_table(text.encode())
    pd.testing.assert_frame_equal(table.frame(), frame, check_dtype=False, check_exact=True)
    rewritten = io.StringIO(table.to_csv({}).decode("utf-8-sig"), newline="")
    original = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
    assert list(csv.reader(rewritten, delimiter=separator.replace(" ", ","))) == original


def make_workbook(**sheets):
    """Return an .xlsx file with the given rows in each sheet. The columns "share" and "zip" get a number format."""
    excel_workbook, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = excel_workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in sheet[1]:
            if number_format := {"share": "0%", "zip": "00000"}.get(cell.value):
                for column_cell in sheet[cell.column_letter]:
                    column_cell.number_format = number_format
    excel_workbook.save(file)
    return file.getvalue()


@pytest.mark.parametrize("decimal", [None, ","])
def test_workbook_cells_are_read_as_displayed(decimal):
    rows = [["zip", "day", "size", "share", "ok"], [501, datetime(2024, 2, 1), 1.234, 0.07, True]]
    table = read_table(make_workbook(Data=rows), decimal=decimal)
    assert table.frame().iloc[0].tolist() == ["00501", pd.Timestamp("2024-02-01"), 1.234, 7, True]
    assert (table.notes, table.readings["share"]) == ((), "percentages")


def test_sheet_selection_is_reported():
    content = make_workbook(About=[["Our data"]], Old=[["x", "y"], [1, 2]], New=[["x", "y"], [3, 4]])
    with pytest.warns(UserWarning, match="'About', 'Old', 'New'. Only 'Old' was read"):
        assert read_csv(content, "x", "y").y == 2
    assert read_csv(content, "x", "y", sheet="New").y == 4
    with pytest.raises(ValueError, match="sheet must be one of.*'New'"):
        read_table(content, sheet="Newer")
    with pytest.raises(ValueError, match="not a workbook"):
        read_table(b"x,y\n1,2\n", sheet="New")


def test_invalid_workbook_is_rejected(monkeypatch):
    content, zip_file = make_workbook(Data=[["x", "y"], [1, 2]]), io.BytesIO()
    with zipfile.ZipFile(zip_file, "w") as archive:
        archive.writestr("table.csv", "x,y\n1,2\n")
    for invalid_content in content[:500], zip_file.getvalue(), b"\xd0\xcf\x11\xe0" + bytes(100):
        with pytest.raises(ValueError, match="not an .xlsx workbook"):
            read_table(invalid_content)
    monkeypatch.setattr(workbook, "MAX_UNCOMPRESSED_BYTES", 1000)
    with pytest.raises(ValueError, match="uncompressed, above the limit of 1,000"):
        read_table(content)
