"""Test every built-in explorer at each preset and at the extreme values of each control."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import dom_snapshot

import vemlib
from vemlib import explore
from vemlib._utils.number_format import format_score
from vemlib.explore import Band, Choice, Edits, Points, Slider, Timeline, Unsuitable, drawing
from vemlib.explore.dashboard import STAGES, UPLOAD_PAGE, find_route
from vemlib.explore.still import render_png
from vemlib.explore.widgets.display import Display

EXPLORERS = {name: getattr(explore, name) for name in explore.names()}


def generate_settings():
    """Yield each explorer with each preset, each option of its menus, and the extremes of its other controls."""
    for name, explorer in EXPLORERS.items():
        for preset in explorer.presets:
            yield pytest.param(explorer, {"preset": preset}, id=f"{name}-{preset}")
        for control_name, control in explorer.controls.items():
            if isinstance(control, Choice):  # every option is tested, so these fits are shortened
                values, step_limit = control.stops, limit_steps(explorer, 200)
            else:
                values, step_limit = [control.stops[0], control.stops[-1]], {}
            for value in values:
                if value != control.value:
                    test_id = f"{name}-{control_name}={value}"
                    yield pytest.param(explorer, {control_name: value} | step_limit, id=test_id)


def limit_steps(explorer, step):
    """Return the control values that stop `explorer` at `step`, which are none if it has no timeline."""
    return {explorer.timeline: step} if explorer.timeline else {}


def assert_valid_picture(picture):
    """Assert that the picture has complete text without NaN or exponents, and that its panels can be rendered."""
    assert picture.sentence and picture.scores and picture.ran and picture.panels
    assert not re.search(r"\bnan\b", picture.sentence)
    assert all(isinstance(score, str) or not np.isnan(score) for score in picture.scores.values())
    for text in [picture.sentence, *map(format_score, picture.scores.values())]:
        assert not re.search(r"\de[+-]\d", text)
    for panel in picture.panels:
        for mark in panel.marks:
            assert_valid_mark(mark, panel)
    Display().show(picture)


def assert_valid_mark(mark, panel):
    if isinstance(mark, Band):
        assert np.all(np.asarray(mark.lower) <= mark.upper)
    if isinstance(mark, Points):
        assert np.shape(mark.x) == np.shape(mark.y)
        assert not np.isnan([mark.x, mark.y]).any()
    for coordinates in panel.compute_axes_coordinates(mark):
        assert not (np.abs(coordinates - 0.5) > 0.503).any(), f"a mark of {panel.title} is clipped"


@pytest.mark.statistical
@pytest.mark.parametrize(("explorer", "values"), list(generate_settings()))
def test_setting_gives_valid_picture_or_actionable_error(explorer, values):
    try:
        assert_valid_picture(explorer.picture(**values))
    except Unsuitable as error:
        assert "preset" not in values
        assert "choose" in str(error).lower()


@pytest.mark.statistical
@pytest.mark.parametrize("name", EXPLORERS)
@pytest.mark.parametrize("stop_index", [0, -1])
def test_picture_is_valid_with_all_sliders_at_one_extreme(name, stop_index):
    values = {
        control_name: 3 if isinstance(control, Timeline) else control.stops[stop_index]
        for control_name, control in EXPLORERS[name].controls.items()
        if not isinstance(control, Choice)
    }
    assert_valid_picture(EXPLORERS[name].picture(**values))


@pytest.mark.parametrize("name", EXPLORERS)
def test_explorer_asks_a_question(name):
    assert "?" in EXPLORERS[name].question


@pytest.mark.statistical
@pytest.mark.parametrize("name", EXPLORERS)
def test_static_image_is_reproducible_and_depends_on_seed(name):
    explorer = EXPLORERS[name]
    image, same_seed_image, other_seed_image = (
        render_png(explorer.picture(seed=seed, **limit_steps(explorer, 3))) for seed in (0, 0, 1)
    )
    assert image.startswith(b"\x89PNG")
    assert image == same_seed_image
    assert image != other_seed_image


@pytest.mark.parametrize("name", [name for name in EXPLORERS if "edits" in EXPLORERS[name].resolve_values()])
def test_edited_points_are_drawn(name):
    explorer = EXPLORERS[name]
    picture = explorer.picture(edits=Edits({0: (0.25, 0.5)}, ((0.75, 0.125),)), **limit_steps(explorer, 3))
    marks = [mark for panel in picture.panels for mark in panel.marks]
    points = next(mark for mark in marks if isinstance(mark, Points) and mark.editable)
    assert (points.x[0], points.y[0], points.x[-1], points.y[-1]) == (0.25, 0.5, 0.75, 0.125)


def test_every_explorer_has_a_page_and_every_preset_a_unique_route():
    assert {name for names in STAGES.values() for name in names} == {*EXPLORERS, UPLOAD_PAGE}
    counts = Counter(preset for explorer in EXPLORERS.values() for preset in explorer.presets)
    assert max(counts.values()) == 1
    for name, explorer in EXPLORERS.items():
        assert all(find_route(preset) == (name, preset) for preset in explorer.presets)


@pytest.mark.parametrize("likelihood", ["rectified", "exponential", "lognormal"])
@pytest.mark.parametrize("data", ["engel", "so2"])
def test_positive_likelihoods_give_positive_bands(data, likelihood):
    picture = explore.vem.picture(data=data, likelihood=likelihood, method="vem-newton", view="checks")
    assert_valid_picture(picture)
    assert picture.panels[0].marks[0].lower.min() >= 0


@pytest.mark.parametrize("likelihood", ["rectified", "exponential", "lognormal"])
def test_negative_edited_point_is_clipped_to_zero_and_reported(likelihood):
    edits = Edits({0: (3.0, -1.0)}, ((5.0, -2.0),))
    picture = explore.vem.picture(data="so2", likelihood=likelihood, method="vem-newton", edits=edits)
    assert list(picture.panels[0].marks[-1].y[[0, -1]]) == [0, 0]
    assert "held at 0" in picture.sentence


@pytest.mark.statistical
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("vem", {"method": "vem-full", "size": 48, "seed": 3}),
        (
            "vem",
            {"compare": "ml", "size": 32, "iterations": 77, "edits": Edits({1: (1.0, 1.5)}, ((2.0, 0.0),))},
        ),
        ("vem", {"data": "engel", "likelihood": "rectified", "method": "vem-newton"}),
        ("collapse", {"method": "map"}),
        ("two_networks", {"size": 64, "noise_units": 2}),
        ("real_data", {"input": "all", "likelihood": "lognormal", "iterations": 20}),
        ("remedy", {"gap": 0.4, "size": 24, "iterations": 30}),
    ],
)
def test_displayed_code_prints_displayed_test_nlpd(name, values):
    picture, printed = EXPLORERS[name].picture(**values), []
    exec(picture.code, {"print": printed.append})
    displayed_nlpd = picture.scores["Test NLPD"]
    assert "vemlib.fit(" in picture.code
    assert picture.ran.lower().count("run") == len(printed)
    if isinstance(displayed_nlpd, str):
        assert printed == pytest.approx(
            list(map(dom_snapshot.parse_displayed_number, displayed_nlpd.split(" | "))), rel=0.05, abs=0.005
        )
    else:
        assert printed == [displayed_nlpd]


@pytest.mark.statistical
@pytest.mark.parametrize("name", EXPLORERS)
def test_generated_code_reproduces_scores(name):
    explorer, printed = EXPLORERS[name], []
    values = {"seed": 4} | limit_steps(explorer, 2)
    if "edits" in explorer.resolve_values():
        values["edits"] = Edits({}, ((0.5, 0.5),))
    exec(explorer.format_code(explorer.resolve_values(**values)), {"print": printed.append})
    assert printed == [explorer.picture(**values).scores]


@pytest.mark.parametrize("name", EXPLORERS)
def test_preset_values_are_slider_stops(name):
    explorer = EXPLORERS[name]
    for values in map(explorer.resolve_values, [None, *explorer.presets]):
        for control_name, control in explorer.controls.items():
            if isinstance(control, Slider):
                assert values[control_name] in control.stops


def test_calibration_bars_are_not_clipped_or_compressed():
    panel = drawing.calibration_panel([np.r_[np.full(55, 0.01), np.linspace(0.1, 1, 45)]])
    assert not panel.axes[1].margins and panel.y.high >= panel.marks[0].top.max() == 0.55


def test_explorer_scores_and_band_match_vemlib_fit():
    train, test = vemlib.datasets.williams(64, 3), drawing.Scene.of("williams", 64, 3).test
    fit = vemlib.fit(train.x, train.y, "vem", mean_units=4, noise_units=2, iterations=137, seed=3)
    picture = explore.vem.picture(size=64, seed=3, mean_units=4, noise_units=2, iterations=137)
    assert picture.scores["Test NLPD"] == pytest.approx(vemlib.scores.nlpd(fit.predict(test.x), test.y))
    band = picture.panels[0].marks[0]
    assert np.allclose([band.lower[-1], band.upper[-1]], fit.predict(band.x).interval(0.95))


@pytest.mark.parametrize("data", ["williams", "motorcycle", "so2"])
def test_larger_size_extends_training_set_and_keeps_test_set_and_axes(data):
    small, large = (drawing.Scene.of(data, size, seed=2) for size in (16, 64))
    assert np.array_equal(small.train.y, large.train.y[:16]) and np.array_equal(small.test.y, large.test.y)
    assert (small.x, small.y) == (large.x, large.y)


@pytest.mark.statistical
def test_documentation_examples_run(tmp_path, monkeypatch):
    (tmp_path / "growth.csv").write_text("age,height\n1,75\n2,88\n3,96\n4,102\n", encoding="utf-8")
    text = (Path(__file__).parents[2] / "docs" / "explorers.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    assert (tmp_path / "wild.png").stat().st_size > 1000


@pytest.mark.integration
def test_importing_explorers_loads_no_plotting_table_or_widget_library():
    code = (
        "import sys; from vemlib import explore; [getattr(explore, name) for name in explore.names()];"
        "print({'matplotlib', 'pandas', 'scipy.stats', 'ipywidgets'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
