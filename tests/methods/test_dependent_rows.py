"""Sample weights, groups of dependent rows, and serial correlation."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import vemlib
from vemlib import scores
from vemlib.methods.committee.basis_functions import make_fourier_bases
from vemlib.methods.committee.leave_one_out import predict_leave_one_out_moments
from vemlib.methods.committee.time_series import Hyperparameters, TimeSeriesModel, summarise_rows
from vemlib.preprocessing.row_structure import RowGroups, TimeAxis
from vemlib.sklearn import VEMRegressor

DATA = vemlib.datasets.williams(40)
QUICK = {"iterations": 10, "restarts": 1}


def make_patients(rng, patient_count, reading_count):
    ages, offsets = rng.uniform(20, 70, patient_count), rng.normal(0, 10, patient_count)
    table = pd.DataFrame(
        {"patient": np.arange(patient_count), "age": ages, "pressure": 100 + ages / 2 + offsets}
    )
    table = table.loc[table.index.repeat(reading_count)].reset_index(drop=True)
    return table.assign(pressure=table.pressure + rng.normal(0, 2, len(table)))


def make_random_walk(rng, row_count):
    values = rng.standard_normal(row_count).cumsum() + rng.normal(0, 0.3, row_count)
    return pd.DataFrame({"date": pd.date_range("2020", periods=row_count), "y": values})


@pytest.mark.parametrize(
    "make_table, target, caption",
    [
        (lambda rng: make_random_walk(rng, 40), "y", "one step ahead"),
        (lambda rng: make_patients(rng, 15, 3).drop(columns="patient"), "pressure", "each group left out"),
    ],
)
def test_plot_of_dependent_rows_names_its_folds(make_table, target, caption):
    table = make_table(np.random.default_rng(0))
    figure = vemlib.fit(table.drop(columns=target), table[target], **QUICK).plot()
    texts = " ".join(text.get_text() for text in figure.findobj(plt.Text))
    plt.close(figure)
    assert caption in " ".join(texts.split())


@pytest.mark.parametrize("method", ["committee", "vem-full"])
def test_a_row_of_weight_zero_is_removed(method):
    weights = np.append(np.ones(40), [0, 0])
    weighted = vemlib.fit([*DATA.x, 1, 50], [*DATA.y, 1e9, 3], method, sample_weight=weights, **QUICK)
    expected = vemlib.fit(DATA.x, DATA.y, method, **QUICK)
    assert weighted.predict(DATA.x).mean().tolist() == expected.predict(DATA.x).mean().tolist()


def test_weights_give_the_weighted_mean_and_variance():
    rng = np.random.default_rng(0)
    y, weights = np.append(rng.uniform(0, 4, 200), rng.uniform(2, 6, 200)), np.repeat([3.0, 1.0], 200)
    p = vemlib.fit(np.zeros(400), y, "vem-full", mean_units=0, noise_units=0, sample_weight=weights).predict(
        [0]
    )
    mean = np.average(y, weights=weights)
    assert p.mean() == pytest.approx(mean, abs=0.03)
    assert p.noise_std() ** 2 == pytest.approx(np.average((y - mean) ** 2, weights=weights), rel=0.05)
    assert p.curve_std() == pytest.approx(p.noise_std() / np.sqrt(weights.sum()), rel=0.1)


def test_the_adapter_and_a_named_column_pass_the_same_weights():
    table = pd.DataFrame({"x": DATA.x, "y": DATA.y, "weight": np.arange(40) % 3})
    expected = vemlib.fit(table, "y", sample_weight="weight", **QUICK).predict(table).mean()
    regressor = VEMRegressor(**QUICK).fit(table[["x"]], table.y, sample_weight=table.weight)
    np.testing.assert_allclose(regressor.predict(table[["x"]]), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": -np.ones(40)}, "sample_weight must not be negative"),
        ({"sample_weight": np.zeros(40)}, "all weights are zero"),
        (
            {"sample_weight": np.ones(40), "method": "vem"},
            "needs the method 'committee' or 'vem-full', not 'vem'",
        ),
        ({"groups": np.arange(3)}, r"groups must have shape \(40,\)"),
        ({"groups": np.ones(40)}, "at least 2 distinct labels"),
        ({"groups": "patient"}, "groups must have one value for each row, or name one of the columns"),
        ({"time_order": "date"}, r"time_order must be None, True, False or one of \[0\]"),
    ],
)
def test_invalid_option_raises_descriptive_error(options, message):
    with pytest.raises(ValueError, match=message):
        vemlib.fit(DATA.x, DATA.y, **options)


def test_leave_group_out_moments_equal_a_refit_of_a_linear_member():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((40, 2))
    fit = vemlib.fit(x, x @ [1, 2] + rng.standard_normal(40), **QUICK)
    member = next(member for member in fit.data.committee.members if member.model.name == "line")
    data, state = member.build_training_data(), member.state
    groups = RowGroups.from_labels(rng.integers(0, 12, 40))
    curve, variance, _, _ = predict_leave_one_out_moments(data, state, groups)
    design = state.mean.jacobian(data.x)
    for label in range(len(groups.sizes)):
        is_held_out = groups.labels == label
        weighted = design * state.precision * ~is_held_out
        covariance = np.linalg.inv(weighted @ design.T + np.diag(state.mean.prior))
        held_out = design[:, is_held_out]
        np.testing.assert_allclose(curve[is_held_out], held_out.T @ covariance @ weighted @ data.y, atol=0.01)
        np.testing.assert_allclose(
            variance[is_held_out], np.diag(held_out.T @ covariance @ held_out), rtol=1e-4
        )


@pytest.mark.statistical
def test_duplicated_rows_are_as_informative_as_one_copy():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((1060, 3))
    y = x[:, 0] + rng.standard_normal(1060)
    single, double = (vemlib.fit(np.tile(x[:60], (count, 1)), np.tile(y[:60], count)) for count in (1, 2))
    assert scores.nlpd(double.predict(x[60:]), y[60:]) == pytest.approx(
        scores.nlpd(single.predict(x[60:]), y[60:]), abs=0.03
    )
    assert double.predict(x[:5]).std().min() > 0.7
    assert "60 groups" in double.summary() and "each group left out" in double.summary()


@pytest.mark.statistical
@pytest.mark.parametrize("has_varying_input", [False, True])
def test_intervals_cover_new_patients(has_varying_input):
    rng = np.random.default_rng(0)
    train, test = make_patients(rng, 30, 5), make_patients(rng, 1000, 1)
    if has_varying_input:
        fit = vemlib.fit(train.assign(age=train.age + rng.normal(0, 0.05, 150)), "pressure", groups="patient")
    else:
        fit = vemlib.fit(train.drop(columns="patient"), "pressure")
        assert fit.predict(train).std().max() < 4  # A known patient's own level is used.
        assert "is much the same everywhere" in fit.summary()
    assert scores.coverage(fit.predict(test), test.pressure) > 0.9
    assert scores.nlpd(fit.predict(test), test.pressure) < stats.norm(0, np.hypot(10, 2)).entropy() + 0.2


@pytest.mark.statistical
def test_a_new_patient_is_not_taken_for_a_known_one_of_the_same_age():
    rng = np.random.default_rng(0)
    train, test = (make_patients(rng, *shape).round({"age": 0}) for shape in [(30, 5), (1000, 1)])
    assert scores.coverage(vemlib.fit(train.age, train.pressure).predict(test.age), test.pressure) > 0.9


@pytest.mark.statistical
def test_each_cell_of_a_factorial_experiment_gets_its_own_mean():
    rng = np.random.default_rng(0)
    cells, cell_means = np.indices((4, 4)).reshape(2, -1).T, rng.normal(0, 5, 16)
    p = vemlib.fit(cells.repeat(8, axis=0), rng.normal(cell_means.repeat(8), 0.5)).predict(cells)
    np.testing.assert_allclose(p.mean(), cell_means, atol=0.7)
    assert p.std().max() < 1.2


@pytest.mark.statistical
def test_true_replicates_are_independent():
    x = np.repeat(np.linspace(0, 3, 15), 6)
    fit = vemlib.fit(x, np.sin(x) + np.random.default_rng(0).normal(0, 0.2, 90))
    assert "each left out in turn" in fit.summary()


@pytest.mark.parametrize("rows_per_time", [1, 3])
def test_time_series_model_matches_a_dense_gaussian_process(rows_per_time):
    rng = np.random.default_rng(0)
    times, new_times = np.repeat(np.sort(rng.uniform(0, 30, 25)), rows_per_time), np.array([-2.0, 11, 35])
    all_times, row_count = np.append(times, new_times), len(times)
    x, y = (
        np.stack([rng.standard_normal(len(all_times)), np.ones(len(all_times))]),
        rng.standard_normal(row_count),
    )
    series = summarise_rows(x[:, :row_count], y, TimeAxis("time", 0, (7.0,)), times)
    design, scaled_times = (
        series.regressors.build_matrix(x, all_times),
        series.regressors.scale_times(all_times),
    )

    offsets = []
    for parameters in [
        Hyperparameters(0.3, 1, 2, 0.5, 0.2, 0.4, 9),
        Hyperparameters(1, 0.1, 5, 2, 0.05, 0.1),
    ]:
        prior = series.regressors.compute_prior_variances(parameters.seasonal_variance, design.shape[1])
        kernel = (
            parameters.compute_covariance(scaled_times[:, None], scaled_times) + (design * prior) @ design.T
        )
        covariance = kernel[:row_count, :row_count] + parameters.noise_variance * np.eye(row_count)
        gain = np.linalg.solve(covariance, kernel[:row_count, row_count:])
        expected = [y @ gain, np.diag(kernel[row_count:, row_count:] - kernel[row_count:, :row_count] @ gain)]
        model = TimeSeriesModel.from_hyperparameters(series, parameters)
        np.testing.assert_allclose(model.predict_moments(x[:, row_count:], new_times), expected, rtol=1e-5)
        offsets.append(model.log_evidence - stats.multivariate_normal(cov=covariance).logpdf(y))
    assert offsets[0] == pytest.approx(offsets[1])


def test_walk_covariances_match_simulated_integrals():
    walks = np.random.default_rng(0).standard_normal((4000, 100)).cumsum(axis=1) / 10
    times, indices = np.array([0.3, 1.0]), [29, 99]
    for variances, paths in [((1, 0), walks), ((0, 1), walks.cumsum(axis=1) / 100)]:
        expected = Hyperparameters(0, *variances, 0, 1, 0).compute_covariance(times[:, None], times)
        np.testing.assert_allclose(np.cov(paths[:, indices].T), expected, rtol=0.12)


@pytest.mark.statistical
def test_forecast_intervals_widen_with_the_horizon_and_cover():
    coverages = []
    for seed in range(8):
        table = make_random_walk(np.random.default_rng(seed), 180)
        fit = vemlib.fit(table[:150].sample(frac=1, random_state=0), "y")
        forecast = fit.predict(table[150:])
        assert forecast.std()[-1] > 2 * forecast.std()[0]
        coverages.append(scores.coverage(forecast, table.y[150:]))
    assert np.mean(coverages) > 0.88
    assert "correlated along date" in fit.summary() and "forecast one step ahead" in fit.summary()


def test_time_order_selects_or_disables_the_time_series_model():
    table = make_random_walk(np.random.default_rng(0), 40)

    def has_trend(x, **options):
        return vemlib.fit(x, table.y, **QUICK, **options).data.committee.members[0].target.trend is not None

    assert has_trend(table[["date"]]) and not has_trend(table[["date"]], time_order=False)
    assert has_trend(np.arange(40.0), time_order=0) and has_trend(np.arange(40.0), time_order=True)
    assert not has_trend(np.arange(40.0))


def test_autoregressive_noise_has_no_period_but_a_sinusoid_in_it_does():
    times = np.arange(200.0)
    x = np.stack([times / 100, np.ones(200)])
    noises = signal.lfilter([1], [1, -0.7], np.random.default_rng(0).standard_normal((100, 200)))
    assert sum(bool(make_fourier_bases(x, [0], noise)) for noise in noises) <= 3
    assert sum(bool(make_fourier_bases(x, [0], noise + 3 * np.sin(times / 2))) for noise in noises) >= 95


@pytest.mark.parametrize("structure", ["named groups", "identical inputs", "dates"])
def test_compare_tests_only_on_rows_that_are_independent_of_the_training_rows(structure):
    rng, overlaps = np.random.default_rng(0), []
    if structure == "dates":
        table, name, expected_note = (
            make_random_walk(rng, 60).sample(frac=1, random_state=0),
            "date",
            "in time order",
        )
    else:
        table, name, expected_note = (
            make_patients(rng, 15, 4).rename(columns={"pressure": "y"}),
            "age",
            "15 groups",
        )

    def record_overlap(x, y):
        def predict(new):
            overlaps.append(new.date.min() <= x.date.max() if name == "date" else new.age.isin(x.age).any())
            return np.zeros(len(new)), np.ones(len(new))

        return predict

    models = dict.fromkeys(["committee", "vem", "linear", "network", "histogram"]) | {"spy": record_overlap}
    result = vemlib.compare(table, "y", models, groups="patient" if structure == "named groups" else None)
    assert overlaps == [False] * 5 and expected_note in result.notes[-1]
