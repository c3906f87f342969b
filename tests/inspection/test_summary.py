"""The summary, feature importance and plot of a fit agree with the data-generating process."""

import gc
import warnings
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers.housing_dataset import DISTRICTS, make_housing_table

import vemlib
from vemlib.explore import still
from vemlib.fitting import refit
from vemlib.inspection.calibration import estimate_calibration
from vemlib.inspection.feature_importance import FeatureImportance
from vemlib.plotting import fit_plots, fonts


def measure_coverage(fit):
    return estimate_calibration(fit, partial(refit, fit)).coverage


def make_picture(fit):
    return fit_plots.make_fit_picture(fit, partial(refit, fit))


@pytest.fixture(scope="module")
def fit():
    return vemlib.fit(make_housing_table(400, missing_fraction=0), "price")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.statistical
def test_feature_importance_recovers_mean_and_noise_effects(seed):
    a, b, irrelevant, noise = np.random.default_rng(seed).normal(size=(4, 500))
    importance = FeatureImportance.from_model(
        vemlib.fit(np.column_stack([irrelevant, a, b]), 3 * a + np.exp(b / 2) * noise)
    )
    assert (importance.mean_inputs, importance.noise_inputs) == ([1], [2])
    assert importance.mean_shifts[1] == pytest.approx(3, rel=0.15)
    assert np.log(importance.noise_factors[2]) == pytest.approx(0.5, rel=0.3)


@pytest.mark.statistical
def test_summary_reports_no_effect_for_pure_noise():
    x = np.random.default_rng(0).normal(size=(200, 6))
    text = vemlib.fit(x[:, 1:], x[:, 0]).summary()
    assert "No input clearly moves the mean" in text and "much the same everywhere" in text


def test_summary_describes_every_column(fit):
    text = " ".join(fit.summary().split())
    for phrase in [
        "price, learnt from 400 rows",
        "district: 4 categories",
        "id: not used",
        "on log y",
        "left out in turn",
    ]:
        assert phrase in text
    assert "The mean depends on size" in text and "depends on garden and luck" in text
    assert repr(fit.summary()) == str(fit.summary()) and len(repr(fit)) < 50


def test_calibration_uses_held_out_rows():
    x, y = np.random.default_rng(0).normal(size=(2, 60))
    assert measure_coverage(vemlib.fit(x, y)) == pytest.approx(0.95, abs=0.06)
    overfitted = vemlib.fit(x[:12], y[:12], "ml", iterations=15, validation=(x[12:], y[12:]))
    assert measure_coverage(overfitted) < 0.8 and "48 validation rows" in overfitted.summary()
    assert "surer than" not in vemlib.fit(x, y, "vem-newton", mean_units=1, noise_units=0).summary()


@pytest.mark.statistical
def test_summary_reports_overconfidence_without_collapse():
    data = vemlib.datasets.williams(20)
    fit = vemlib.fit(data.x, data.y, "vem", mean_units=10, noise_units=10)
    assert not fit.collapsed and vemlib.scores.coverage(fit.predict(data.x), data.y) > 0.9
    assert "surer than it should be" in fit.summary()


def test_plot_shows_true_effect_of_each_category(fit):
    panels = {panel.title: panel for panel in make_picture(fit).panels}
    assert list(panels)[0] == "size" and list(panels)[-1] == "Calibration" and len(panels) == 7
    medians = dict(zip(panels["district"].y.ticks.values(), panels["district"].marks[-1].x, strict=True))
    assert {name: median / medians["Hills"] for name, median in medians.items()} == pytest.approx(
        DISTRICTS, rel=0.05
    )
    date_labels = set(panels["sold"].x.ticks.values())
    assert date_labels and date_labels <= {"2019", "2020", "2021", "2022"}


def test_single_input_plot_shows_unadjusted_data():
    data = vemlib.datasets.motorcycle()
    fit = vemlib.fit(data.x, data.y)
    band, _, points = make_picture(fit).panels[0].marks
    assert sorted(zip(points.x, points.y, strict=True)) == sorted(zip(data.x, data.y, strict=True))
    np.testing.assert_allclose([band.lower[-1], band.upper[-1]], fit.predict(band.x).interval(0.95))
    assert (figure := fit.plot()) is plt.gcf()
    plt.close(figure)


@pytest.mark.parametrize("name", ["$a_$ <b>", "a very long name " * 9, "房间数量"])
def test_any_name_can_be_saved(name):
    table = pd.DataFrame({name: np.arange(30.0), "kind": [name, "b"] * 15, name + "!": np.sin(np.arange(30))})
    # Rendering can trigger a full garbage collection. Collect first, so that the ResourceWarning for a socket or
    # file that an earlier test left in a reference cycle does not become an error here.
    gc.collect()
    with warnings.catch_warnings(action="error"):
        picture = make_picture(vemlib.fit(table, name + "!"))
        if fonts.select_fonts(picture).is_complete:
            assert still.render_png(picture).startswith(b"\x89PNG")
        else:
            assert name.encode() in still.render_svg(picture)


def test_summary_reports_duplicate_rows(fit):
    x, y = np.tile(np.random.default_rng(0).normal(size=(2, 15)), 3)
    assert "15 groups" in vemlib.fit(x, y).summary()
    assert (
        "30 rows repeat another" in vemlib.fit(x, y, "vem", iterations=5).summary()
        and "repeat" not in fit.summary()
    )
