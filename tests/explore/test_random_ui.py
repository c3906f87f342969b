"""Short random sequences of actions on the dashboard, and a fixed sequence as a regression test."""

import pytest
from helpers.random_ui_driver import start_driver

from vemlib import explore

pytestmark = pytest.mark.browser


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_page_matches_expected_picture_after_random_actions(chromium, tmp_path, seed):
    with start_driver(chromium, tmp_path, seed) as driver:
        driver.exercise_pages(explore.names()[seed::3], action_count=6)


def test_ticks_and_timeline_update_when_run_length_changes(chromium, tmp_path):
    with start_driver(chromium, tmp_path, seed=2) as driver:
        for action, *arguments in [
            (driver.select_option, "method", "vem-newton"),
            (driver.move_timeline,),
            (driver.select_option, "data", "sine"),
            (driver.click_reset,),
            (driver.open_page, "collapse"),
            (driver.select_preset, "map-collapses"),
            (driver.select_preset, "no-noise-units"),
            (driver.open_page, "cross_validation"),
            (driver.select_preset, "leave-one-out"),
            (driver.open_page, "pinned_point"),
            (driver.select_preset, "wide-dip"),
            (driver.reload,),
            (driver.navigate_away_and_back,),
        ]:
            action(*arguments)
            driver.wait_for_expected_state()
