"""Every variant of a table gives the same numbers, or an error message that names the cause."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vemlib.datasets import read_csv, read_table
from vemlib.io import decoding

CLEAN_CSV = "age,height\n1,75.5\n2.5,-88\n4,102.25\n"
GERMAN_CSV = CLEAN_CSV.replace(",", ";").replace(".", ",")
EQUIVALENT_TEXTS = {
    "clean": CLEAN_CSV,
    "windows": CLEAN_CSV.replace("\n", "\r\n"),
    "old mac": CLEAN_CSV.replace("\n", "\r"),
    "semicolons": CLEAN_CSV.replace(",", ";"),
    "decimal commas": GERMAN_CSV,
    "tabs": CLEAN_CSV.replace(",", "\t"),
    "tabs and decimal commas": GERMAN_CSV.replace(";", "\t"),
    "quoted decimal commas": 'age,height\n1,"75,5"\n"2,5",-88\n4,"102,25"\n',
    "byte-order mark": "\ufeff" + CLEAN_CSV,
    "title": "Growth of children\n\n" + CLEAN_CSV,
    "title with a comma": "Growth, by age\n" + CLEAN_CSV,
    "title with more commas than the header": "Growth, by age, in Leeds\n" + CLEAN_CSV,
    "title with commas over semicolons": "Growth, by age, 2020;\n;\n" + GERMAN_CSV,
    "export details": "Exported,2024-01-31\nRows,3\n" + CLEAN_CSV,
    "separator line": "sep=;\n" + GERMAN_CSV,
    "empty rows": "\n" + CLEAN_CSV.replace("\n", "\n\n  \n,\n"),
    "names in another case, with spaces": CLEAN_CSV.replace("age,height", " AGE , Height "),
    "separator at the end": CLEAN_CSV.replace("\n", ",\n"),
    "spaces and quotes": CLEAN_CSV.replace(",", ', "').replace("\n", '"\n'),
    "typographic minus and exponent": CLEAN_CSV.replace("-88", "−8.8E+1"),
    "index, notes and other order": ',height,note,age\n0,75.5,a;b,1\n1,-88,"c,\nd",2.5\n2,102.25,,4\n',
    "R's write.table": '"age" "height"\n"1" 1 75.5\n"2" 2.5 -88\n"3" 4 102.25\n',
    "np.savetxt": "# " + CLEAN_CSV,
    "np.savetxt with spaces": "# made by me\n# age,height\n1.0e+00 7.55e+01\n2.5e+00 -8.8e+01\n4 102.25\n",
    "units": CLEAN_CSV.replace("height\n", "height\nyears,cm\n"),
    "units for some": CLEAN_CSV.replace("height\n", "height\n,(furlongs)\n"),
    "dashes for units": CLEAN_CSV.replace("height\n", "height\n-,-\n"),
    "full-width digits": CLEAN_CSV.replace("75.5", "７５．５"),
    "long prose between tabs": "note\t"
    + CLEAN_CSV.replace(",", "\t").replace("\n", "\n" + "well, " * 99 + "\t", 3),
    "names of groups": "Child,\n" + CLEAN_CSV,
    "money and percentages": "age,height\n1%,$75.50\n2.5%,-$88.00\n4%,$102.25\n",
    "notes on some rows only": "age,height,note\n1,75.5\n2.5,-88,odd\n4,102.25\n",
}


def read_text(text, x="age", y="height", **options):
    """Return the data set that `read_csv` parses from the string `text`."""
    return read_csv(text.encode(), x, y, **options)


@pytest.mark.parametrize("text", EQUIVALENT_TEXTS.values(), ids=EQUIVALENT_TEXTS)
def test_equivalent_formats_give_the_same_numbers(text):
    for data in read_text(text), read_table(text.encode()).dataset("age", "height"):
        assert (data.x.tolist(), data.y.tolist(), data.left_out) == ([1, 2.5, 4], [75.5, -88, 102.25], 0)


@pytest.mark.parametrize("mark", ['"', '""""', "〃", "''"])
def test_ditto_mark_repeats_the_cell_above(mark):
    data = read_text(f"age,height,n\n1,70,1\n2,{mark},2\n3,{mark},3\n4,80,4\n")
    assert data.y.tolist() == [70, 70, 70, 80]


def test_paths_buffers_and_files_are_accepted(tmp_path):
    path, content = tmp_path / "größe (2).CSV", CLEAN_CSV.encode("utf-16")
    path.write_bytes(content)
    for source in [
        path,
        str(path),
        memoryview(content),
        io.BytesIO(content),
        io.StringIO("\ufeff" + CLEAN_CSV),
    ]:
        assert read_csv(source, "age", "height").y.tolist() == [75.5, -88, 102.25]


def test_unsupported_source_type_is_rejected():
    with pytest.raises(ValueError, match="source must be a path.*dict"):
        read_table({"age": [1], "height": [2]})


@pytest.mark.parametrize("encoding", ["utf-8", "windows-1252", "utf-16"])
def test_excel_encodings_are_detected(encoding):
    table = read_table("Temp °C;Größe\n1;2 €\n".encode(encoding))
    assert table.readings == {"Temp °C": "numbers", "Größe": "numbers, in €"}


def test_mismatched_encoding_is_rejected():
    content = CLEAN_CSV.replace("height", "Größe").encode("windows-1252")
    with pytest.raises(ValueError, match="not utf-8 text"):
        read_table(content, encoding="utf-8")
    assert read_csv(content, "age", "GRÖSSE", encoding="windows-1252").y_name == "Größe"


def test_column_names_are_preserved_and_deduplicated():
    table = read_table(b",who,=1+1,<b>y</b>,z,z,2020\n0,Ann,1,2,3,4,5\n1,Bo,6,7,8,9,10\n")
    assert table.names == ("(column 1)", "who", "=1+1", "<b>y</b>", "z (column 5)", "z (column 6)", "2020")
    assert set(table.names) - set(table.numeric_names) == {"who"}
    data = table.dataset(["2020", "=1+1"], "z (column 6)")
    assert (data.x.tolist(), data.y.tolist(), data.x_names) == ([[5, 1], [10, 6]], [4, 9], ("2020", "=1+1"))


def test_years_can_be_requested_as_column_names():
    assert read_text("country,2019,2020\nFI,1,2\nSE,3,4\n", "2019", "2020").y.tolist() == [2, 4]


def test_incomplete_rows_are_counted():
    text = "age,height,other\n,1,1\n1,2,\n3,NA,1\n\nn/a,NaN,1\n4\n5,6,?\n"
    with pytest.warns(UserWarning, match="left out 4 incomplete rows, and kept 2"):
        assert read_text(text).x.tolist() == [1, 5]
    assert read_table(text.encode()).dataset("age", "height").left_out == 4


@pytest.mark.parametrize(
    ("rows", "decimal", "expected"),
    [
        ('age,height\n1,"1,234.5"\n2,"2,000"', None, [1234.5, 2000]),
        ("age;height\n1;1.234,5\n2;2.000", None, [1234.5, 2000]),
        ("age;height\n1;1 234,5\n2;2\u00a0000", None, [1234.5, 2000]),
        ("age,height\n1,1.234\n2,2.000", None, [1.234, 2]),
        ('age,height,visits\n1,1.234,"1,2"\n2,2.000,3', None, [1.234, 2]),
        ("age;height\n1;1,234\n2;2,000", None, [1.234, 2]),
        ("age;height\n1;950\n2;1,200\n3;870\n4;1,450", None, [950, 1200, 870, 1450]),
        ("age;height\n1,5;1.234\n2;2.000", None, [1234, 2000]),
        ("age\theight\n1\t1.234\n2\t0.500", None, [1.234, 0.5]),
        ("age;height\n1;1.234\n2;2.000", ".", [1.234, 2]),
        ("age;height\n1;1.234\n2;2.000", ",", [1234, 2000]),
    ],
)
def test_thousands_separators_and_decimal_marks(rows, decimal, expected):
    assert read_text(rows, decimal=decimal).y.tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\n" + CLEAN_CSV + "5,about 110\n", "row 7 of column 'height' has 'about 110'"),
        ("age,height\nsmall,tall\n1,2\n", "row 2 of column 'age' has 'small'"),
        *[
            (CLEAN_CSV + f"5,{cell}\n", "row 5.*not a number")
            for cell in ["inf", "1_0", "10²", "5%", "1.2.3", "(4)"]
        ],
        (CLEAN_CSV + "5,1e999\n", "row 5.*limit"),
        ("age;height\n1;1.234\n2;5\n", "row 2.*decimal mark or a thousands separator"),
        ('age,height\n1,"1,234"\n', "row 2.*decimal mark or a thousands separator"),
        ("age;height\n1;2,5\n2;1.234\n", "row 3.*decimal mark or a thousands separator"),
        ("age;height\n1;2,5\n2;3.5\n", "row 3.*column's decimal mark"),
        ("age;height\n1,5;950\n2;1,200\n", "row 3.*decimal mark or a thousands separator"),
        ("age,height\n1,75,5\n2,80,1\n", "row 2 has 3 cells"),
        ("age\theight\n1\t75\tok\n2\t80\todd\n", "row 2 has 3 cells"),
        (CLEAN_CSV + "5,110,5\n", "row 5 has 3 cells but the header has 2"),
        ('age,height,note\n1,2,"open\n3,4,\n', "row 2.*quotation marks"),
        ("who,age,height\nAnn,1,2\nTotal,1,2\n", "row 3.*summary"),
        ("1,2\n3,4\n", "no header above row 1"),
        ("age|height\n1|2\n", "commas, semicolons, tabs or spaces"),
        ("age,weight\n1,2\n", "y must name one column.*'age', 'weight'"),
        ("Age,AGE,height\n1,2,3\n", "x must name one column, but 2"),
        ("age,height\n1,\n,2\n", "no row has a number in each"),
        ("age,height\n", "no rows"),
        (" \n", "empty"),
    ],
)
def test_invalid_table_error_names_the_cause(text, message):
    with pytest.raises(ValueError, match=message):
        read_text(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": 0}, "x must be a column's name"),
        ({"x": []}, "x must name at least one column"),
        ({"x": "height"}, "its own input"),
        ({"decimal": ";"}, "decimal"),
        ({"encoding": "plain"}, "encoding"),
    ],
)
def test_invalid_argument_error_names_the_parameter(options, message):
    with pytest.raises(ValueError, match=message):
        read_text(CLEAN_CSV, **options)


@pytest.mark.parametrize(
    ("row", "repeat_count"),
    [
        (b"1", decoding.MAX_FILE_BYTES),
        (b"1,2\n", decoding.MAX_ROW_COUNT),
        (b"1," * 99 + b"1\n", decoding.MAX_CELL_COUNT // 100),
    ],
    ids=["bytes", "rows", "cells"],
)
def test_table_above_a_size_limit_is_rejected(row, repeat_count):
    with pytest.raises(ValueError, match="above the limit"):
        read_table(b"a,b\n" + row * repeat_count)


@pytest.mark.parametrize("note", ["\n,\n", ";\n,\n"])
def test_multiline_cell_that_starts_and_ends_with_a_delimiter(note):
    assert read_text(f'age,note,height\n1,"{note}",2\n').y.tolist() == [2]


NOTES = st.text('ab ,;"\n\t1', max_size=6)
NUMBERS = (
    st.floats(-1e100, 1e100) | st.integers(-(10**7), 10**7).map(lambda n: n / 1000) | st.integers(-99, 99)
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.tuples(NUMBERS, NUMBERS, NOTES), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(".,"),
)
def test_csv_writer_output_round_trips_or_is_reported_as_ambiguous(rows, separator, mark):
    file = io.StringIO()
    written = [[repr(x).replace(".", mark), note, repr(y).replace(".", mark)] for x, y, note in rows]
    csv.writer(file, delimiter=separator).writerows([["age", "note", "height"], *written])
    try:
        data = read_text(file.getvalue())
    except ValueError as error:
        assert "thousands separator" in str(error)
        data = read_text(file.getvalue(), decimal=mark)
    assert list(zip(data.x, data.y, strict=True)) == [row[:2] for row in rows]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text('ab12.,;\t\n\r" -e\0', max_size=40))
def test_arbitrary_text_gives_a_table_or_a_value_error(text):
    try:
        table = read_table(text.encode())
    except ValueError as error:
        assert any(word in str(error) for word in ["row", "table", "empty"])
    else:
        assert {len(column) for column in table.columns.values()} == {len(table.row_numbers)}


@pytest.mark.parametrize(
    "encoding", ["latin-1", "utf-8-sig", "utf_8", "cp850", "mac_roman", "utf-16-be", "utf-32"]
)
def test_any_python_codec_can_be_specified(encoding):
    content = CLEAN_CSV.replace("age", "Größe").encode(encoding)
    assert read_csv(content, "Größe", "height", encoding=encoding).x.tolist() == [1, 2.5, 4]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_byte_order_mark_overrides_the_specified_encoding(encoding):
    content = ("\ufeff" + CLEAN_CSV.replace("age", "Größe")).encode(encoding)
    assert read_table(content, encoding="windows-1252").names == ("Größe", "height")
