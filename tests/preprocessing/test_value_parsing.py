"""Infer the format of a column of text, and parse its cells."""

import pickle
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vemlib.preprocessing.parsing.type_inference import ColumnKind, infer_column_format

HYPOTHESIS_SETTINGS = settings(derandomize=True, deadline=None, max_examples=60)
NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "description", "values"),
    [
        (["$1,234.00", "-$5", "$-6", "($7.50)", "8", "None"], "numbers, in $", [1234, -5, -6, -7.5, 8, NAN]),
        (["$1,234", "$2,500"], "numbers, in $", [1234, 2500]),
        (["2818,33 €", "1.200\u00a0€"], "numbers, in €", [2818.33, 1200]),
        (["CHF 1'234.50", "CHF 2"], "numbers, in CHF", [1234.5, 2]),
        (["₹1,23,456", "₹900"], "numbers, in ₹", [123456, 900]),
        (["12%", "7.5 %", "0", "0.5", "1%"], "percentages", [12, 7.5, 0, NAN, 1]),
        (["75 kg", "80.5kg"], "numbers, in kg", [75, 80.5]),
        (["950", "1,200", "870", "1,450"], "numbers", [950, 1200, 870, 1450]),
        (["12.50-", "−3", " 4 ", "ask"], "numbers", [-12.5, -3, 4, NAN]),
        (["True", "FALSE", "", "wahr"], "True or False", [1, 0, NAN, 1]),
    ],
)
def test_numbers_and_booleans_are_parsed(cells, description, values):
    column_format = infer_column_format(cells)
    assert (column_format.description, column_format.ambiguity) == (description, None)
    np.testing.assert_equal(column_format.parse(cells), values)


@pytest.mark.parametrize(
    "cells",
    [
        ["00501", "10001"],
        ["12345678901234567890", "12345678901234567891"],
        ["None", "Some", "All"],
        ["NA", "DE", "FR", "US"],
        ["Na", "K", "Cl"],
        ["1st", "2nd", "3rd"],
        ["1.2.10", "1.3.11"],
        ["2010-11", "2011-12", "2012-13"],
        ["24-01-15", "24-02-03"],
        ["yes", "no"],
    ],
)
def test_codes_and_labels_remain_text(cells):
    column_format = infer_column_format(cells)
    assert (column_format.kind, column_format.parse(cells).tolist()) == (ColumnKind.TEXT, cells)


def test_missing_markers_in_a_text_column():
    cells = ["M", "F", "NA", " ", "", " NA ", "None", "0"]
    assert infer_column_format(cells).parse(cells).tolist() == ["M", "F", None, None, None, None, "None", "0"]


@pytest.mark.parametrize(
    ("cells", "options", "first_value"),
    [
        (["1,234", "5,678"], {"decimal": ","}, 1.234),
        (["1.200 €", "2.500 €"], {"decimal": ","}, 1200),
        (["01/02/2024", "03/04/2024"], {"dayfirst": False}, np.datetime64("2024-01-02")),
    ],
)
def test_ambiguity_names_the_option_that_resolves_it(cells, options, first_value):
    assert infer_column_format(cells).ambiguity in options
    resolved = infer_column_format(cells, **options)
    assert (resolved.ambiguity, resolved.parse(cells)[0]) == (None, first_value)


def test_new_cells_are_parsed_in_the_inferred_format():
    column_format = pickle.loads(pickle.dumps(infer_column_format(["31/01/2024"])))
    assert column_format.parse(["01/02/2024", "soon"]).tolist() == [datetime(2024, 2, 1), None]
    assert infer_column_format(["1,5"]).parse(["1.200"]) == 1200
    assert column_format.parse([]).shape == (0,)


@HYPOTHESIS_SETTINGS
@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=5),
    st.sampled_from(["{}", "${}", "{} €", "{}%", "{} kr"]),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_formatted_amounts_round_trip(cents, template, marks):
    cells = [
        template.format(f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks))) for amount in cents
    ]
    column_format = infer_column_format(cells)
    assert (column_format.ambiguity, column_format.parse(cells).tolist()) == (
        None,
        [amount / 100 for amount in cents],
    )


@HYPOTHESIS_SETTINGS
@given(
    st.lists(st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=4),
    st.sampled_from(
        ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d.%m.%Y", "%d.%m.%y", "%d-%m-%Y"]
        + ["%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%A, %d %B %Y"]
    ),
    st.sampled_from(["", " %H:%M", " %I:%M:%S %p"]),
)
def test_formatted_dates_round_trip_or_are_ambiguous(times, date_format, time_format):
    cells = [time.strftime(date_format + time_format) for time in times]
    column_format = infer_column_format(cells)
    if column_format.ambiguity:
        assert all(time.day <= 12 for time in times)
        column_format = infer_column_format(cells, dayfirst=date_format.startswith("%d"))
    assert column_format.parse(cells).tolist() == [
        datetime.strptime(cell, date_format + time_format) for cell in cells
    ]
