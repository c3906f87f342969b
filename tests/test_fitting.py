"""The contract of `fit` and `learn`, for every method and likelihood."""

import pickle
import subprocess
import sys
from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import vemlib
from vemlib import datasets, scores
from vemlib.bound import bound
from vemlib.likelihoods import LIKELIHOODS
from vemlib.methods import METHODS, Method, vem

DATA, HELD_OUT = datasets.williams(80, seed=0), datasets.williams(2000, seed=99)
X, Y = DATA.x, np.abs(DATA.y)
SINGLE_RUN_METHODS = [name for name in METHODS if METHODS[name].is_single_run]
each_method = pytest.mark.parametrize("method", SINGLE_RUN_METHODS)


@each_method
@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_fit_is_equivariant_under_change_of_units(method, likelihood):
    shift = 40.0 if likelihood == "gaussian" else 0.0
    options = {"method": method, "likelihood": likelihood, "iterations": 12, "restarts": 1}
    original, scaled = vemlib.fit(X, Y, **options), vemlib.fit(1e3 * X - 7, 50 * Y + shift, **options)
    p, q = original.predict(X), scaled.predict(1e3 * X - 7)
    assert scaled.objective == pytest.approx(original.objective - len(Y) * np.log(50), abs=1e-4)
    assert q.logpdf(50 * Y + shift) == pytest.approx(p.logpdf(Y) - np.log(50), abs=1e-4)
    assert q.ppf(0.9) == pytest.approx(50 * p.ppf(0.9) + shift, rel=1e-5)


@each_method
@pytest.mark.statistical
def test_long_run_does_not_amplify_rounding_from_change_of_units(method):
    data = datasets.williams(300, seed=0)
    *_, celsius = vemlib.learn(data.x, data.y, method, iterations=400)
    *_, fahrenheit = vemlib.learn(data.x / 2.54, 1.8 * data.y + 32, method, iterations=400)
    assert fahrenheit.predict(X / 2.54).std() == pytest.approx(1.8 * celsius.predict(X).std(), rel=1e-6)


@each_method
def test_fit_equals_last_snapshot_and_snapshots_are_immutable(method):
    steps, stds = [], []
    for step in vemlib.learn(X, Y, method, iterations=10):
        steps.append(step)
        stds.append(step.predict(X).std())
    assert [step.iteration for step in steps] == list(range(11))
    assert all(np.array_equal(step.predict(X).std(), std) for step, std in zip(steps, stds, strict=True))
    assert vemlib.fit(X, Y, method, iterations=10, restarts=1).objective == steps[-1].objective
    with pytest.raises(FrozenInstanceError):
        steps[0].iteration = 3


def test_seed_gives_every_method_the_same_first_layers():
    starts = [
        next(vemlib.learn(X, Y, method, mean_units=9, noise_units=3, seed=4)).state
        for method in SINGLE_RUN_METHODS
    ]
    assert all(np.array_equal(start.mean.first, starts[0].mean.first) for start in starts)
    assert all(np.array_equal(start.noise.first, starts[0].noise.first) for start in starts)


@each_method
def test_zero_hidden_units_give_sample_mean_and_constant_noise(method):
    y = np.random.default_rng(0).normal(5, 2, 400)
    p = vemlib.fit(np.arange(400), y, method, mean_units=0, noise_units=0, iterations=60).predict([0, 399])
    assert p.mean() == pytest.approx(y.mean(), abs=0.05)
    assert p.std() == pytest.approx(y.std(), rel=0.1)


def test_point_estimate_objectives_are_log_likelihood_and_log_joint():
    ml, map_ = (vemlib.fit(X, Y, method, iterations=10) for method in ("ml", "map"))
    prior = stats.norm(0, 10).logpdf(np.r_[map_.state.mean.output, map_.state.noise.output]).sum()
    assert ml.objective == pytest.approx(ml.predict(X).logpdf(Y).sum())
    assert map_.objective == pytest.approx(map_.predict(X).logpdf(Y).sum() + prior)


@pytest.mark.parametrize("validation", [None, (HELD_OUT.x[:50], HELD_OUT.y[:50])])
def test_fit_returns_the_best_restart(validation):
    runs = [list(vemlib.learn(X, DATA.y, "vem-newton", restart=restart))[-1] for restart in range(6)]
    if validation:
        best = min(runs, key=lambda run: scores.nlpd(run.predict(validation[0]), validation[1]))
    else:
        best = max(runs, key=lambda run: run.objective)
    fit = vemlib.fit(X, DATA.y, "vem-newton", restarts=6, validation=validation)
    assert fit.objective == best.objective
    assert np.array_equal(fit.predict(X).std(), best.predict(X).std())


def test_vem_full_mixes_its_restarts():
    runs = [list(vemlib.learn(X, Y, restart=restart))[-1] for restart in range(4)]
    fit = vemlib.fit(X, Y, "vem-full")
    assert fit.objective == pytest.approx(np.mean([run.objective for run in runs]))
    assert fit.predict(X).pdf(Y) == pytest.approx(np.mean([run.predict(X).pdf(Y) for run in runs], axis=0))


@pytest.mark.parametrize("size", [80, 3000])  # processes for small arrays, threads for large ones
@pytest.mark.integration
def test_fit_is_independent_of_worker_count(size):
    data = datasets.williams(size, seed=0)
    serial, parallel = (vemlib.fit(data.x, data.y, iterations=15, workers=workers) for workers in (1, 2))
    assert np.array_equal(serial.predict(X).logpdf(Y), parallel.predict(X).logpdf(Y))


@pytest.mark.parametrize("method", METHODS)
def test_fit_can_be_pickled(method):
    fit = vemlib.fit(X, Y, method, iterations=8)
    restored = pickle.loads(pickle.dumps(fit))
    assert np.array_equal(restored.predict(X).logpdf(Y), fit.predict(X).logpdf(Y))
    assert restored.refit_function is fit.refit_function


def test_registered_method_is_available_to_fit_learn_and_summary(monkeypatch):
    monkeypatch.setitem(METHODS, "mine", Method(vem.run, bound, lambda *shape: (2, 1, 3)))
    fit = vemlib.fit(X, Y, "mine")
    assert (fit.mean_units, fit.noise_units, fit.iteration) == (2, 1, 3)
    assert list(vemlib.learn(X, Y, "mine"))[-1].objective == fit.objective
    assert "held out of repeated fits" in pickle.loads(pickle.dumps(fit)).summary()


def test_learn_rejects_the_committee():
    with pytest.raises(ValueError, match="not 'committee', which combines several runs.*vemlib.fit"):
        vemlib.learn(X, Y, "committee")


def test_lists_columns_and_pandas_objects_give_the_same_fit():
    expected = vemlib.fit(X, Y, iterations=8).objective
    for x, y in [(list(X), list(Y)), (X[:, None], Y[:, None]), (pd.DataFrame({"a": X}), pd.Series(Y))]:
        assert vemlib.fit(x, y, iterations=8).objective == expected


@pytest.mark.integration
def test_progress_callback_can_abort_fit():
    calls = []

    def interrupt_at_20th_call():
        calls.append(None)
        if len(calls) == 20:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        vemlib.fit(X, Y, "vem", iterations=10**9, restarts=2, workers=2, progress=interrupt_at_20th_call)


@pytest.mark.statistical
def test_maximum_likelihood_overfits_the_variance_and_vem_does_not():
    true_nlpd = scores.nlpd(HELD_OUT.truth(HELD_OUT.x), HELD_OUT.y)

    def compute_excess_nlpd(method, seed):
        data = datasets.williams(32, seed=seed)
        *_, fit = vemlib.learn(data.x, data.y, method, seed=seed)
        return scores.nlpd(fit.predict(HELD_OUT.x), HELD_OUT.y) - true_nlpd

    assert np.median([compute_excess_nlpd("ml", seed) for seed in range(11)]) > 10
    assert np.median([compute_excess_nlpd("vem", seed) for seed in range(11)]) < 0.7


@pytest.mark.parametrize("method", ["ml", "map", "vem", "vem-newton"])
def test_collapsed_fit_warns_and_has_finite_predictions(method):
    with pytest.warns(vemlib.CollapseWarning, match="collapsed at iteration") as recorded:
        fit = vemlib.fit(X, Y * (X > 1), method, "rectified", iterations=1000)
    assert recorded[0].filename == __file__
    assert fit.collapsed and fit.iteration < 1000 and "collapsed" in repr(fit)
    p = fit.predict(np.linspace(-9, 9, 50))
    assert np.isfinite([p.mean(), p.std(), p.logpdf(4.0), *p.interval()]).all() and np.isfinite(fit.objective)


def replace_row(values, row, value):
    return [value if index == row else old for index, old in enumerate(values)]


@pytest.mark.parametrize("function", [vemlib.fit, vemlib.learn])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": replace_row(X, 7, np.nan)}, "x must not have missing values.*row 7"),
        ({"y": replace_row(Y, 3, np.inf)}, "y must be finite.*row 3"),
        ({"y": replace_row(Y, 5, "n/a")}, "y must hold numbers, but row 5 has 'n/a'"),
        ({"y": pd.Series(replace_row(Y, 2, pd.NA), dtype="Float64")}, "y must .*row 2"),
        ({"y": np.ma.masked_array(Y, np.arange(80) == 6)}, "y must not have missing.*row 6"),
        ({"x": np.arange(80).astype("datetime64[D]")}, "x must hold real numbers"),
        ({"y": Y[:-2]}, "y has 78 rows but x has 80: row 78"),
        ({"y": np.c_[Y, Y]}, r"y must have shape \(T,\) or \(T, 1\)"),
        ({"x": [], "y": []}, "x is empty"),
        ({"y": replace_row(Y, 9, -1), "likelihood": "rectified"}, "y must not be negative.*row 9"),
        ({"method": "em"}, "method must be one of"),
        ({"likelihood": "normal"}, "likelihood must be one of"),
        ({"mean_units": -1}, "mean_units must be a whole number"),
        ({"iterations": 2.5}, "iterations must be a whole number"),
        ({"seed": None}, "seed must be a whole number"),
        ({"validation": (X, replace_row(Y, 4, np.nan))}, "validation y .*row 4"),
        ({"validation": (np.c_[X, X], Y)}, "validation x must have shape"),
        ({"mean_units": 10**5}, "above the limit of 2 GB"),
        ({"x": np.broadcast_to(0.0, (10**9,))}, "above the limit"),
    ],
)
def test_invalid_input_error_names_argument_and_first_invalid_row(function, options, message):
    with pytest.raises(ValueError, match=message):
        function(**{"x": X, "y": Y, **options})


@pytest.mark.integration
def test_importing_vemlib_loads_no_plotting_widget_or_table_library():
    code = "import sys, vemlib; vemlib.baselines.histogram([1]).predict([1]); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "vemlib.fitting" in loaded
    assert not loaded & {"matplotlib", "ipywidgets", "bqplot", "pandas", "sklearn", "scipy.stats"}
