"""The claims of the presets and prompts of lesson 14."""

from typing import NamedTuple

import numpy as np
import pytest
from preset_helpers import assert_mostly_true, get_panel, get_picture, get_pictures

import vemlib
from vemlib import explore, scores
from vemlib.explore.drawing import Scene


class NlpdDifferences(NamedTuple):
    """Each member's NLPD minus that of the selected member, which comes first."""

    leave_one_out: np.ndarray
    lower_limit: np.ndarray  # of the error bar of `leave_one_out`
    test: np.ndarray


def get_committee_pictures(preset, **values):
    return get_pictures(explore.committee, preset, range(8), **values)


def get_mixing_gain(picture):
    """Return the selected member's test NLPD minus the mixture's."""
    return picture.scores["Winner's test NLPD"] - picture.scores["Test NLPD"]


def get_member_names(picture):
    return list(get_panel(picture, "Weights").y.ticks.values())


def get_weights(picture):
    return get_panel(picture, "Weights").marks[0].width


def get_linear_weight(picture):
    """Return the total weight of the linear members."""
    members = zip(get_member_names(picture), get_weights(picture), strict=True)
    return sum(weight for name, weight in members if name.startswith("line"))


def get_nlpd_differences(picture):
    _, error_bars, leave_one_out, test = get_panel(picture, "Scores").marks
    return NlpdDifferences(leave_one_out.x[:-1], error_bars.x[::3][:-1], test.x[:-1])  # without the mixture


@pytest.mark.parametrize("data", ["williams", "engel"])
def test_explorer_matches_default_fit(data):
    scene, picture = Scene.of(data, 32, seed=1), get_picture(explore.committee, data=data, seed=1)
    fit = vemlib.fit(scene.train.x, scene.train.y, seed=1)
    assert picture.scores["Test NLPD"] == pytest.approx(scores.nlpd(fit.predict(scene.test.x), scene.test.y))
    assert picture.scores["Leave-one-out NLPD"] == pytest.approx(-fit.objective / 32)
    assert sorted(get_weights(picture)) == pytest.approx(sorted(weight for *_, weight in fit.members))
    differences = get_nlpd_differences(picture).leave_one_out
    assert differences[0] == 0 and np.diff(differences).min() >= 0


@pytest.mark.statistical
def test_selected_member_is_seldom_best_on_test_points():
    pictures = get_committee_pictures("lucky-winner")
    assert_mostly_true(
        (get_nlpd_differences(picture).test.min() < 0 for picture in pictures), max_failure_count=2
    )
    for picture in pictures:
        assert get_mixing_gain(picture) == 0 and get_weights(picture)[0] == 1


def test_selected_linear_member_is_not_significantly_better():
    picture = get_picture(explore.committee, "mixing-insures")
    assert get_member_names(picture)[0] == "line, y"
    assert get_nlpd_differences(picture).lower_limit[1:].max() < 0


@pytest.mark.statistical
def test_mixing_gains_more_than_it_loses():
    gains = [get_mixing_gain(picture) for picture in get_committee_pictures("mixing-insures")]
    assert np.mean(gains) > 0 and max(gains) > -min(gains) > 0
    assert get_mixing_gain(get_picture(explore.committee, "mixing-insures")) > 0.15


@pytest.mark.statistical
def test_mixing_on_goldberg_data_has_small_losses_and_one_large_gain():
    pictures = get_committee_pictures("mixing-costs")
    assert_mostly_true((-0.2 < get_mixing_gain(picture) < 0 for picture in pictures), max_failure_count=2)
    assert get_mixing_gain(pictures[5]) > 0.4
    for picture in pictures:
        assert get_mixing_gain(picture) >= np.log(get_weights(picture)[0])


@pytest.mark.statistical
def test_linear_members_dominate_on_engel_data():
    pictures = get_committee_pictures("lines-suffice")
    assert_mostly_true((get_linear_weight(picture) > 0.5 for picture in pictures), max_failure_count=2)
    assert {"line, √y", "line, log y"} <= set(get_member_names(pictures[0]))


@pytest.mark.statistical
def test_linear_weight_vanishes_with_more_data():
    assert min(map(get_linear_weight, get_committee_pictures("mixing-insures"))) > 0.05
    assert max(map(get_linear_weight, get_committee_pictures("curves-take-over"))) < 0.05


@pytest.mark.statistical
def test_most_members_are_not_significantly_worse_on_penguins():
    def satisfies_claim(picture):
        return np.mean(get_nlpd_differences(picture).lower_limit[1:] < 0) > 0.5

    assert_mostly_true(map(satisfies_claim, get_committee_pictures("too-close-to-call")), max_failure_count=2)


@pytest.mark.statistical
def test_equal_weights_match_stacking_among_retained_members():
    stacking, equal = (
        np.mean(
            [
                get_mixing_gain(picture)
                for picture in get_committee_pictures("mixing-insures", weights=weights)
            ]
        )
        for weights in ("stacking", "equal")
    )
    assert abs(stacking - equal) < 0.03
