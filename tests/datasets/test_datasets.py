"""The synthetic generators and the bundled data sets."""

import csv
import gzip
import pickle
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from vemlib import datasets, scores
from vemlib.datasets.real import DATA_DIRECTORY

GENERATORS = [datasets.sine, datasets.williams, datasets.goldberg, datasets.yuan_wahba]


@pytest.mark.parametrize("generate", GENERATORS)
def test_larger_size_extends_the_sample_and_another_seed_changes_it(generate):
    small, large = generate(7, seed=3), generate(300, seed=3)
    assert_array_equal(small.x, large.x[:7])
    assert_allclose(small.y, large.y[:7], atol=1e-14)
    assert not np.isin(generate(7, seed=4).x, large.x).any()


@pytest.mark.parametrize("generate", GENERATORS)
def test_samples_follow_the_true_distribution(generate):
    data = pickle.loads(pickle.dumps(generate(5000)))
    assert stats.kstest(data.truth(data.x).cdf(data.y), "uniform").pvalue > 0.001
    assert stats.kstest(data.x / data.x_range[1], "uniform").pvalue > 0.001


@pytest.mark.parametrize(
    ("generate", "x", "mean", "std"),
    [
        (datasets.sine, 0.25, 1, 0.3),
        (datasets.williams, np.pi / 5, 0.809017, 0.1),
        (datasets.goldberg, 0.75, -2, 1.25),
        (datasets.yuan_wahba, 0.25, 0.390181, np.e),
    ],
)
def test_true_moments_at_a_known_point(generate, x, mean, std):
    truth = generate(1).truth([x])
    assert_allclose([truth.mean()[0], truth.std()[0]], [mean, std], atol=1e-6)


def test_williams_has_the_true_nlpd_reported_in_the_paper():
    data = datasets.williams(100_000)
    assert scores.nlpd(data.truth(data.x), data.y) == pytest.approx(0.35, abs=0.015)


def test_sine_on_an_even_grid_scales_with_noise():
    default, low_noise = datasets.sine(11, even=True), datasets.sine(11, noise=0.1, even=True)
    mean = datasets.sine(11, noise=0, even=True).y
    assert_allclose(low_noise.x, np.arange(11) / 10)
    assert_allclose(3 * (low_noise.y - mean), default.y - mean)
    assert_allclose(low_noise.truth(low_noise.x).std(), 0.1)


def test_take_preserves_the_true_distribution():
    data = datasets.ten_points().take(np.array([0, 9]))
    assert_allclose([data.x, data.y], [[0, 1], [0.349486, 0.261502]])
    assert_allclose(data.truth([0.25]).mean(), 1)


def test_motorcycle_and_engel_have_the_known_values():
    motorcycle, engel = datasets.motorcycle(), datasets.engel()
    assert motorcycle.x.shape == motorcycle.y.shape == (133,) and (
        motorcycle.x.max(),
        motorcycle.y.min(),
    ) == (57.6, -134)
    assert engel.x.shape == engel.y.shape == (235,)
    assert np.polyfit(engel.x, engel.y, 1)[0] == pytest.approx(0.4852, abs=1e-4)  # the well-known slope


def test_penguins_have_categories_and_missing_values():
    table = datasets.penguins()
    assert table.species.value_counts().to_dict() == {"Adelie": 152, "Gentoo": 124, "Chinstrap": 68}
    assert (table.isna().sum().sum(), table.sex.isna().sum(), table.body_mass_g.isna().sum()) == (19, 11, 2)
    assert table.body_mass_g.mean() == pytest.approx(4201.754, abs=1e-3)
    table["body_mass_g"] = 0
    assert datasets.penguins().body_mass_g.min() == 2700


def test_so2_pairs_each_hour_with_the_same_hour_of_the_next_day():
    with gzip.open(DATA_DIRECTORY / "marylebone.csv.gz", "rt", encoding="utf-8") as file:
        hours = {datetime.fromisoformat(date): row for date, *row in list(csv.reader(file))[1:]}
    expected = {2001: [], 2002: [], 2003: []}
    for time, row in hours.items():
        target = hours.get(time + timedelta(days=1), [""])[0]
        if target and all(row):
            *measured, direction = map(float, row)
            angles = np.radians([direction, 15 * time.hour])
            periodic_features = [function(angle) for angle in angles for function in (np.sin, np.cos)]
            expected[time.year].append([*measured, *periodic_features, time.weekday(), float(target)])
    for part, rows, size in [
        ("learn", expected[2001] + expected[2002], 14_291),
        ("test", expected[2003], 7_559),
    ]:
        data = datasets.so2(part)
        assert len(rows) == size
        assert_allclose(np.column_stack([data.x, data.y]), rows, atol=1e-12)


def test_so2_parts_and_inputs():
    learn, train, validation = (datasets.so2(part) for part in ["learn", "train", "validation"])
    assert_array_equal(np.vstack([train.x, validation.x]), learn.x)
    assert len(validation.y) == 3573
    assert_array_equal(datasets.so2(inputs="nox").x, learn.x[:, 1])
    assert_array_equal(datasets.so2(inputs=["weekday", "so2"]).x, learn.x[:, [11, 0]])


def test_modifying_loaded_data_does_not_affect_later_calls():
    modified = datasets.so2(inputs="so2")
    modified.x[:] = modified.y[:] = -1
    assert datasets.so2().x[:, 0].min() == datasets.so2().y.min() == 0


def test_each_bundled_file_is_small_and_credited():
    notice = (DATA_DIRECTORY / "NOTICE.md").read_text(encoding="utf-8")
    files = list(DATA_DIRECTORY.glob("*.csv*"))
    assert len(files) == 4 and all(file.name in notice and file.stat().st_size < 500_000 for file in files)


@pytest.mark.integration
def test_import_and_small_data_sets_load_no_table_library():
    script = (
        "import sys; from vemlib import datasets as d; d.motorcycle(); d.engel(); d.williams(5).truth([1]).ppf(0.1);"
        "assert not {'pandas', 'bs4', 'openpyxl', 'scipy.stats'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: datasets.sine(0), "size"),
        (lambda: datasets.sine(10**9), "limit"),
        (lambda: datasets.williams(5, seed=-1), "seed"),
        (lambda: datasets.sine(5, noise=np.nan), "noise"),
        (lambda: datasets.so2("all"), "part must be one of"),
        (lambda: datasets.so2(inputs=["rain"]), "inputs must be one of"),
        (lambda: datasets.so2(inputs=[]), "inputs is empty"),
    ],
)
def test_invalid_argument_error_names_the_parameter(call, message):
    with pytest.raises(ValueError, match=message):
        call()
