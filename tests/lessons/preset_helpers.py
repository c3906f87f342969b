"""Helpers for the tests of the claims that lessons make about the explorers' presets."""

import numpy as np

FOUR_SEEDS = range(4)
TEN_SEEDS = range(10)
MIN_RESULT_COUNT = 3  # with fewer results, "all but one" would not be a majority

_picture_cache = {}


def get_picture(explorer, preset=None, **values):
    """Return `explorer.picture(preset, **values)`, computed once per process. Callers must not modify it."""
    key = explorer.name, repr(explorer.resolve_values(preset, **values))
    if key not in _picture_cache:
        _picture_cache[key] = explorer.picture(preset, **values)
    return _picture_cache[key]


def get_pictures(explorer, preset=None, seeds=FOUR_SEEDS, **values):
    """Return the picture for each of `seeds`."""
    return [get_picture(explorer, preset, seed=seed, **values) for seed in seeds]


def assert_mostly_true(results, max_failure_count=1):
    """Assert that at most `max_failure_count` of `results` are false, and that a majority is true."""
    results = [bool(result) for result in results]
    min_count = max(MIN_RESULT_COUNT, 2 * max_failure_count + 1)
    assert len(results) >= min_count, f"expected at least {min_count} results, got {len(results)}"
    assert results.count(False) <= max_failure_count, (
        f"expected at most {max_failure_count} false results, got {results}"
    )


def assert_holds_for_most_seeds(explorer, claim, preset=None, **values):
    """Assert that `claim(picture)` is true for at least eight of ten seeds."""
    assert_mostly_true(map(claim, get_pictures(explorer, preset, TEN_SEEDS, **values)), max_failure_count=2)


def get_panel(picture, title):
    """Return the panel that has this `title` or, if none has, the only one whose title starts with it."""
    exact_matches = [panel for panel in picture.panels if panel.title == title]
    matches = exact_matches or [panel for panel in picture.panels if panel.title.startswith(title)]
    assert len(matches) == 1, f"expected one panel {title!r} in {[panel.title for panel in picture.panels]}"
    return matches[0]


def get_mark(picture, title, label):
    """Return the first mark with this `label` in the panel that `title` identifies."""
    marks = get_panel(picture, title).marks
    matches = [mark for mark in marks if mark.label == label]
    assert matches, f"expected a mark {label!r} in {[mark.label for mark in marks]}"
    return matches[0]


def get_test_nlpds(pictures):
    return np.array([picture.scores["Test NLPD"] for picture in pictures])


def get_excess_nlpd(picture):
    """Return the test NLPD minus that of the true model."""
    return picture.scores["Test NLPD"] - picture.scores["True model"]


def get_coverage_percent(picture):
    return int(picture.scores["In 95% band"].rstrip("%"))
