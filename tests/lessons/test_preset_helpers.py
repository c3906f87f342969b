"""The assertions in preset_helpers.py cannot pass vacuously."""

import pytest
from preset_helpers import assert_mostly_true, get_picture

from vemlib import explore


@pytest.mark.parametrize("results", [[], [False], [True], [True, False], [True, True, False, False]])
def test_assert_mostly_true_rejects_too_few_results_or_two_failures(results):
    with pytest.raises(AssertionError):
        assert_mostly_true(iter(results))


def test_assert_mostly_true_allows_one_failure():
    assert_mostly_true([True, False, True])


def test_pictures_are_cached_by_their_resolved_values():
    picture = get_picture(explore.curve_fitting, "overfit")
    assert get_picture(explore.curve_fitting, degree=9, seed=0) is picture
    assert get_picture(explore.curve_fitting, degree=9, seed=1) is not picture
