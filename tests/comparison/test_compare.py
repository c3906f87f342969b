"""`compare`, against independently computed scores."""

import numpy as np
import pandas as pd
import pytest
from helpers.housing_dataset import make_housing_table
from scipy import stats
from sklearn.linear_model import BayesianRidge, LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import vemlib
from vemlib import baselines
from vemlib.sklearn import VEMRegressor

NO_DEFAULT_MODELS = dict.fromkeys(["committee", "vem", "linear", "network", "histogram"])
X, NOISE = np.random.default_rng(0).normal(size=(2, 120))
Y = 2 * X + NOISE


def make_fixed_model(slope, std):
    """Return a model that ignores its training data and predicts N(slope × x, std²)."""
    return lambda x, y: lambda test: stats.norm(slope * np.ravel(test), std)


def test_scores_and_standard_errors_of_differences():
    table = vemlib.compare(
        X, Y, NO_DEFAULT_MODELS | {"biased": make_fixed_model(1, 1), "true": make_fixed_model(2, 1)}
    ).table
    losses = {name: -stats.norm(slope * X).logpdf(Y) for name, slope in [("true", 2), ("biased", 1)]}
    assert list(table.index) == ["true", "biased"] and table.nlpd["biased"] == pytest.approx(
        losses["biased"].mean()
    )
    paired = losses["biased"] - losses["true"]
    assert list(table.loc["biased", ["nlpd_gap", "nlpd_error"]]) == pytest.approx(
        [paired.mean(), stats.sem(paired)]
    )
    assert table.crps["biased"] == pytest.approx(vemlib.scores.crps(stats.norm(X), Y))
    assert table.coverage["biased"] == np.mean(np.abs(Y - X) < 1.96)

    def compute_rms_difference(rows):
        return np.sqrt(np.mean((Y - X)[rows] ** 2)) - np.sqrt(np.mean(NOISE[rows] ** 2))

    resampled = [
        compute_rms_difference(rows) for rows in np.random.default_rng(0).integers(0, 120, (2000, 120))
    ]
    assert list(table.loc["biased", ["rms_gap", "rms_error"]]) == pytest.approx(
        [compute_rms_difference(...), np.std(resampled)], rel=0.1
    )


@pytest.mark.parametrize("time_order", [False, True, "t"])
def test_training_rows_exclude_test_rows_and_their_future(time_order):
    times, splits = np.arange(60.0)[:: -1 if time_order == "t" else 1], []

    def spy(x, y):
        assert list(x.columns) == ["t"]

        def predict(test):
            splits.append((set(x.t), set(test.t)))
            return np.zeros(len(test)), 1

        return predict

    vemlib.compare(
        pd.DataFrame({"t": times, "y": Y[:60]}), "y", NO_DEFAULT_MODELS | {"spy": spy}, time_order=time_order
    )
    assert sorted(t for _, test in splits for t in test) == list(range(10 if time_order else 0, 60))
    for train, test in splits:
        assert train == (set(range(int(min(test)))) if time_order else set(range(60)) - test)


@pytest.mark.statistical
def test_rounded_and_censored_targets_are_scored_by_probability():
    counts = np.round(NOISE)
    spike = make_fixed_model(0, 1e-3)  # a density of 400 at 0
    assert (
        vemlib.compare(X, counts, NO_DEFAULT_MODELS | {"a": make_fixed_model(0, 1), "b": spike}).table.index[
            0
        ]
        == "a"
    )
    censored_y = np.maximum(Y, 0)
    table = vemlib.compare(
        X, censored_y, NO_DEFAULT_MODELS | {"true": make_fixed_model(2, 1), "default": vemlib.fit}
    ).table
    tobit = np.where(censored_y == 0, stats.norm(2 * X).logcdf(0), stats.norm(2 * X).logpdf(censored_y))
    assert (
        table.nlpd["true"] == pytest.approx(-tobit.mean())
        and table.nlpd["default"] < table.nlpd["true"] + 0.1
    )


@pytest.mark.statistical
def test_default_models_accept_a_data_frame():
    result = vemlib.compare(make_housing_table(120), "price", folds=2)
    assert set(result.table.index) == set(NO_DEFAULT_MODELS) and result.verdict.startswith(
        "committee has the lowest NLPD"
    )
    assert "120 rows in 2 folds" in repr(result) and result.table.notna().all().all()


def test_scikit_learn_models_are_copied_and_names_are_escaped():
    models = {
        "<b>": BayesianRidge(),
        "piped": make_pipeline(StandardScaler(), BayesianRidge()),
        "linear": baselines.linear,
    }
    result = vemlib.compare(X[:, None], Y, NO_DEFAULT_MODELS | models)
    assert np.ptp(result.table.nlpd) < 0.01 and not hasattr(models["<b>"], "coef_")
    assert "<b>" not in result._repr_html_()


def test_failing_default_model_is_omitted_with_a_note():
    result = vemlib.compare(np.reshape(X, (10, 12)), Y[:10], dict.fromkeys(["committee", "vem", "network"]))
    assert "linear" not in result.table.index and "linear was left out: least squares needs" in repr(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "folds"),
        ({"folds": 121}, "too few"),
        ({"time_order": "when"}, "time_order"),
        ({"models": [vemlib.fit]}, "dict"),
        ({"models": NO_DEFAULT_MODELS}, "no model"),
        ({"models": NO_DEFAULT_MODELS | {"mine": 3}}, "must be a function"),
        ({"models": NO_DEFAULT_MODELS | {"mine": LinearRegression()}}, "must be a distribution"),
    ],
)
def test_invalid_argument_raises_descriptive_error(options, message):
    with pytest.raises(ValueError, match=message):
        vemlib.compare(X[:, None], Y, **options)


def test_wrapping_an_estimator_does_not_change_its_score():
    regressor = VEMRegressor("vem-newton")
    models = {
        "bare": regressor,
        "piped": make_pipeline(regressor),
        "searched": GridSearchCV(BayesianRidge(), {}, cv=2),
        "class": BayesianRidge,
    }
    nlpd = vemlib.compare(X[:, None], np.exp(Y / 2), NO_DEFAULT_MODELS | models, folds=2).table.nlpd
    assert nlpd["bare"] == nlpd["piped"] and nlpd["searched"] == nlpd["class"]


def test_dates_are_parsed_from_all_rows_before_splitting():
    days = pd.date_range("2024-01-01", periods=120, freq="5h").strftime("%d/%m/%Y")
    table = pd.DataFrame({"day": days, "index": range(120), "y": Y})
    for order in ["day", "index"]:
        models = NO_DEFAULT_MODELS | {"line": baselines.linear}
        assert list(vemlib.compare(table, "y", models, folds=2, time_order=order).table.index) == ["line"]
