"""Every method accepts a data frame, and missing cells and unseen levels widen its prediction intervals."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers.housing_dataset import make_housing_table
from hypothesis import given, settings
from hypothesis import strategies as st

import vemlib
from vemlib import baselines, predictive, scores
from vemlib.methods import METHODS
from vemlib.preprocessing.column_encoders import ExclusionReason
from vemlib.preprocessing.parsing.type_inference import ColumnKind
from vemlib.preprocessing.table_encoder import TableEncoder
from vemlib.sklearn import VEMRegressor

TRAIN, TEST = make_housing_table(300), make_housing_table(1000, seed=1)


@pytest.fixture(scope="module")
def fit():
    return vemlib.fit(TRAIN, "price")


def predict_quantiles(model, x):
    """Return the predicted 10%, 50% and 90% quantiles, with shape (3, T)."""
    return model.predict(x).ppf([[0.1], [0.5], [0.9]])


def test_fit_is_calibrated_and_near_the_true_nlpd(fit):
    complete = TEST.dropna()
    prediction = fit.predict(complete)
    true_nlpd = np.log(
        complete.price * np.where(complete.kind == "flat", 0.05, 0.15) * np.sqrt(2 * np.pi * np.e)
    ).mean()
    assert (
        scores.nlpd(prediction, complete.price) < true_nlpd + 0.12
        and 0.92 < scores.coverage(prediction, complete.price) < 0.98
    )
    assert dict(fit.encoder.excluded_columns) == {"id": ExclusionReason.IDENTIFIER}
    assert fit.encoder.target_columns == ("price",)


@pytest.mark.parametrize("method", [name for name in METHODS if METHODS[name].is_single_run])
def test_every_method_accepts_a_frame_and_widens_intervals_for_unknown_values(method):
    options = {"iterations": 300 if method == "vem" else 8, "mean_units": 2, "noise_units": 0}
    fit = vemlib.fit(TRAIN, TRAIN.price, method, validation=(TEST, TEST.price), **options)
    rows = TEST.dropna()[:20]
    complete_std = fit.predict(rows).std()
    assert (fit.predict(rows.assign(size=None)).std() > 1.2 * complete_std).all()
    assert (fit.predict(rows.assign(district="Moon")).std() > 1.2 * complete_std).all()
    assert fit.validation_nlpd == scores.nlpd(fit.predict(TEST), TEST.price)


def test_columns_are_matched_by_name_with_any_compatible_dtype(fit):
    rows = TEST[:30]
    expected = predict_quantiles(fit, rows)
    for equivalent in [
        rows.iloc[:, ::-1].drop(columns=["id", "price"]).assign(more="x"),
        rows.convert_dtypes(),
        rows.astype({"district": "category", "garden": int}),
        rows.assign(sold=rows.sold.dt.strftime("%Y-%m-%d"), district=" " + rows.district.str.upper()),
        rows.assign(sold=rows.sold.dt.date),
        rows.astype(str),
        rows.to_dict("list"),
        rows.to_numpy(),
        rows.drop(columns="price").to_numpy(),
    ]:
        np.testing.assert_allclose(predict_quantiles(fit, equivalent), expected)
    np.testing.assert_allclose(predict_quantiles(pickle.loads(pickle.dumps(fit)), rows), expected)
    assert rows["size"].isna().any()
    for row in rows.index[
        rows["size"].isna() | (rows.index < 2)
    ]:  # A missing cell in a single row has no dtype.
        np.testing.assert_allclose(predict_quantiles(fit, rows.loc[row])[:, 0], expected[:, row])


def test_formatted_dates_and_amounts_are_parsed(fit):
    text = TRAIN.assign(
        sold=TRAIN.sold.dt.strftime("%d.%m.%Y"), size=TRAIN["size"].map("${:,.2f}".format, "ignore")
    )
    np.testing.assert_allclose(
        TableEncoder.from_table(text, "price")[1], TableEncoder.from_table(TRAIN, "price")[1]
    )


@pytest.mark.parametrize("missing_count", [0, 3, 15, 60])
def test_missing_input_gives_the_variance_of_its_conditional_distribution(missing_count):
    rng = np.random.default_rng(missing_count)
    a, independent, noise = rng.normal(size=(3, 1400))
    y = 3 * (b := 0.6 * a + 0.8 * independent) + a + 0.3 * noise
    table = pd.DataFrame(
        {"a": a, "b": np.where((np.arange(1400) < missing_count) | (np.arange(1400) >= 400), np.nan, b)}
    )
    prediction = vemlib.fit(table[:400], y[:400]).predict(table[400:])
    assert np.median(prediction.std()) == pytest.approx(np.hypot(2.4, 0.3), rel=0.2)
    assert scores.coverage(prediction, y[400:]) > 0.9


def test_imputation_gives_a_point_estimate_the_default_quadrature_rule():
    encoder, _ = TableEncoder.from_table(TRAIN[["luck"]], TRAIN.price)
    prediction = encoder.predict(
        np.array([[np.nan]]), lambda features: predictive.gaussian(features[:, 0], 1)
    )
    np.testing.assert_array_equal(prediction.rule, predictive.gauss_hermite())


def test_informative_missingness_is_learnt():
    rng = np.random.default_rng(0)
    pool = np.where(rng.random(120) < 0.9, rng.uniform(20, 60, 120), np.nan)
    y = np.nan_to_num(pool) + rng.normal(0, 1, 120)
    prediction = vemlib.fit(pd.DataFrame({"pool": pool}), y).predict({"pool": [None]})
    assert np.isnan(pool).sum() < 20 and abs(prediction.median()[0]) < 2


@pytest.mark.parametrize(("level_count", "row_count"), [(12, 300), (150, 300), (600, 3000)])
def test_high_cardinality_effects_are_learnt_and_unseen_level_gets_their_variance(level_count, row_count):
    rng = np.random.default_rng(level_count)
    effects, x = rng.normal(0, 2, 2 * level_count), rng.normal(size=2 * row_count)
    level = rng.integers(0, level_count, 2 * row_count)
    y = x + effects[level] + rng.normal(0, 0.5, 2 * row_count)
    table = pd.DataFrame(
        {"x": x, "zip": [f"z{index}" for index in level], "name": [f"n{t}" for t in range(2 * row_count)]}
    )
    fit = vemlib.fit(table[:row_count], y[:row_count])
    prediction = fit.predict(table[row_count:])
    assert 0.92 < scores.coverage(prediction, y[row_count:]) < 0.985 and np.median(prediction.std()) < 0.8
    assert fit.predict({"x": 0, "zip": "new"}).std()[0] == pytest.approx(
        np.hypot(effects[:level_count].std(), 0.5), rel=0.3
    )
    assert fit.data.x.shape[0] < 400 and "name" in dict(fit.encoder.excluded_columns)


def test_target_encoding_of_redundant_irrelevant_columns_does_not_leak():
    rng = np.random.default_rng(0)
    level, y = rng.integers(0, 300, 1600), rng.normal(size=1600)
    table = pd.DataFrame({"code": [f"c{index}" for index in level], "name": [f"n{index}" for index in level]})
    assert scores.nlpd(vemlib.fit(table[:600], y[:600]).predict(table[600:]), y[600:]) < 1.42 + 0.05


def test_weekend_effect_is_learnt_in_any_time_zone():
    days = pd.date_range("2023-01-01", periods=200, tz="Asia/Tokyo")
    y = 5 * (days.day_of_week >= 5) + np.random.default_rng(0).normal(0, 0.3, 200)
    fit = vemlib.fit(pd.Series(days[:170]), y[:170])
    assert np.abs(fit.predict(pd.Series(days[170:].tz_convert("UTC"))).median() - y[170:]).max() < 1.5


@pytest.mark.parametrize(
    ("name", "cells", "description"),
    [
        ("customerId", np.arange(40) ** 2, "an id"),
        ("Unnamed: 0", np.arange(40), "an id"),
        ("day", np.arange(40), "numbers"),
        ("NO", np.arange(40) ** 2, "numbers"),
        ("paid", np.arange(40), "numbers"),
        ("note", [None] * 40, "empty"),
        ("children", ["0", "1", "2", "3+"] * 10, "4 categories"),
        ("dose", ["none", "10mg", "20mg", "10mg"] * 10, "3 categories"),
        ("span", [f"{year}-{year % 100 + 4:02}" for year in range(1900, 2000, 5)] * 2, "20 categories"),
        ("genes", ["AA", "Aa", "aa", None] * 10, "3 categories; 10 missing"),
        (
            "power",
            [*map(str, range(50, 89)), "broken"],
            "numbers, in which cells such as 'broken' count as missing; 1 missing",
        ),
        ("wait", pd.to_timedelta(np.arange(40), "h"), "durations, in days"),
        ("month", pd.period_range("2020-01", periods=40, freq="M"), "dates, with weekday and season"),
    ],
)
def test_column_description_or_exclusion_reason(name, cells, description):
    encoder, _ = TableEncoder.from_table(
        pd.DataFrame({name: cells, "x": np.sin(np.arange(40))}), np.arange(40.0)
    )
    assert ({column.name: column.description for column in encoder.columns} | dict(encoder.excluded_columns))[
        name
    ] == description


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([1.5, 2.5], ColumnKind.NUMBER),
        ([True, False], ColumnKind.BOOLEAN),
        (["True", "False"], ColumnKind.BOOLEAN),
        (["2024-01-31", "2024-02-01"], ColumnKind.DATE),
        (pd.date_range("2024-01-31", periods=2), ColumnKind.DATE),
        (["flat", "house"], ColumnKind.TEXT),
    ],
)
def test_encoder_records_the_column_kind(cells, kind):
    encoder, _ = TableEncoder.from_table(pd.DataFrame({"x": cells}), [0, 1])
    assert encoder.columns[0].kind is kind


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: vemlib.fit(TRAIN, "size"), "y must not have missing values"),
        (lambda fit: vemlib.fit(TRAIN, "cost"), r"one of \['id'.*not 'cost'"),
        (lambda fit: vemlib.fit(TRAIN[["id", "price"]], "price"), "no column to learn from: 'id' is an id"),
        (lambda fit: vemlib.fit(TRAIN[["luck", "luck"]], TRAIN.price), "more than one column called 'luck'"),
        (lambda fit: vemlib.fit(TRAIN.assign(luck=np.inf), "price"), "column 'luck' must be finite"),
        (lambda fit: vemlib.fit(TRAIN.assign(luck=[[1]] * 300), "price"), "column 'luck' holds lists"),
        (lambda fit: vemlib.fit(TRAIN.assign(sold="01/02/2024"), "price"), "'sold'.*two ways.*dayfirst"),
        (lambda fit: fit.predict(TEST.drop(columns="kind")), r"lacks the columns \['kind'\]"),
        (
            lambda fit: fit.predict(TEST.assign(size="large")),
            "'size' must hold numbers, but row 0 has 'large'",
        ),
        (lambda fit: fit.predict(TEST.assign(size=TEST.sold)), "'size' must hold numbers"),
        (lambda fit: fit.predict(TEST.assign(sold=2020)), "'sold' must hold dates"),
        (lambda fit: fit.predict([1, 2]), r"data frame, or have shape \(T, 7\)"),
        (lambda fit: fit.predict(TEST[:0]), "empty"),
    ],
)
def test_invalid_frame_error_names_the_cause(fit, call, message):
    with pytest.raises(ValueError, match=message):
        call(fit)


def test_sklearn_adapter_and_baselines_encode_a_frame_like_fit(fit):
    x = TRAIN.drop(columns="price")
    model = VEMRegressor().fit(x, TRAIN.price)
    np.testing.assert_allclose(model.predict(TEST[:50].iloc[:, ::-1]), fit.predict(TEST[:50]).mean())
    nlpds = [
        scores.nlpd(predictor.predict(TEST), TEST.price)
        for predictor in (fit, baselines.linear(x, TRAIN.price), baselines.histogram(TRAIN.price))
    ]
    assert nlpds == sorted(nlpds)


def test_cell_in_another_format_produces_a_warning():
    encoder, _ = TableEncoder.from_table(
        pd.DataFrame({"rate": [f"{t}.5%" for t in range(20)]}), np.arange(20)
    )
    assert encoder.parse_rows({"rate": [8, "8%"]}).tolist() == [[8], [8]]
    with pytest.warns(UserWarning, match="row 0 has '0.08'.*missing"):
        assert np.isnan(encoder.parse_rows({"rate": ["0.08"]}))


def test_target_column_is_detected_and_excluded_from_the_inputs():
    numbered = pd.DataFrame(TRAIN[["luck", "price"]].to_numpy())
    money = TRAIN.assign(price=TRAIN.price.map("${:,.2f}".format))
    for x, y, name in [
        (numbered, 1, 1),
        (numbered, numbered[1], 1),
        (money, "price", "price"),
        (TRAIN, -np.log(TRAIN.price), "price"),
    ]:
        assert TableEncoder.from_table(x, y)[0].target_columns == (name,)
    assert (TableEncoder.from_table(money, "price")[0].y == TRAIN.price).all()
    assert not TableEncoder.from_table(TRAIN[:-1], TRAIN.price.shift(-1)[:-1])[0].target_columns
    with pytest.raises(ValueError, match="same index in different orders"):
        TableEncoder.from_table(TRAIN.sort_values("luck"), TRAIN.price)


CELLS = [
    st.floats(-1e6, 1e6),
    st.booleans(),
    st.sampled_from(["a", "b", "", "7"]),
    st.dates(),
    st.integers(0, 3),
]
COLUMN = st.sampled_from(CELLS).flatmap(lambda cell: st.lists(cell | st.none(), min_size=12, max_size=12))


@pytest.mark.filterwarnings("ignore:column")
@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(COLUMN, min_size=1, max_size=3))
def test_arbitrary_frame_gives_finite_predictions_for_new_rows(columns):
    table = pd.DataFrame(dict(enumerate(columns)), dtype=object).assign(x=np.sin(np.arange(12)))
    fit = vemlib.fit(table[:8], np.arange(8.0), "vem-newton", iterations=1)
    try:
        assert np.isfinite(fit.predict(table[8:]).interval()).all()
    except ValueError as error:  # The training rows had only "7", and a test row has a word.
        assert "must hold numbers" in str(error)
