"""Custom explorers in the dashboard. The plugin file is the example in docs/explorers.md."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import browser_utils

from vemlib import cli
from vemlib.datasets import Dataset
from vemlib.explore import Edits
from vemlib.explore.app import server
from vemlib.explore.app.plugin_loader import EXPLORERS_ENVIRONMENT_VARIABLE, load_plugin_stages
from vemlib.explore.dashboard import Dashboard
from vemlib.explore.drawing import Scene

DOCUMENTATION = (Path(__file__).parents[2] / "docs/explorers.md").read_text(encoding="utf-8")
EXAMPLE = re.findall(r"## On your own data.*?```python\n(.*?)```", DOCUMENTATION, flags=re.S)[0]
AGE = np.linspace(1, 16, 40)
HEIGHT = 50 + 30 * np.sqrt(AGE) + np.random.default_rng(0).normal(0, 5, 40)


@pytest.fixture
def plugin_path(tmp_path, monkeypatch):
    """The path of the example plugin, next to its data file."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    directory = tmp_path / "course"  # not the working directory of any process
    directory.mkdir()
    np.savetxt(directory / "growth.csv", np.c_[AGE, HEIGHT], "%.2f", ",", header="age,height", comments="")
    (directory / "my_explorers.py").write_text(EXAMPLE, encoding="utf-8")
    yield directory / "my_explorers.py"
    sys.modules.pop("my_explorers", None)


def test_scene_splits_data_set_into_train_and_test_rows():
    scene = Scene.of(Dataset(AGE[:, None], HEIGHT, ("age",), "height"), 100, seed=1)
    assert len(scene.test.y) == 10 and sorted([*scene.train.x, *scene.test.x]) == list(AGE)
    assert (scene.x.label, scene.y.label) == ("age", "height")
    with pytest.raises(ValueError, match="one input"):
        Scene.of(Dataset(np.c_[AGE, AGE], HEIGHT), 10, 0)
    with pytest.raises(ValueError, match="at least 4 rows"):
        Scene.of(Dataset(AGE[:3], HEIGHT[:3]), 10, 0)


@pytest.mark.integration
def test_displayed_code_prints_same_scores_in_new_process(plugin_path):
    (growth,) = load_plugin_stages(plugin_path)["My explorers"]
    values = growth.resolve_values(degree=3, seed=2, edits=Edits(added=((5.0, 90.0),)))
    command = [sys.executable, "-c", growth.format_code(values)]
    printed = subprocess.run(
        command, cwd=plugin_path.parent, capture_output=True, text=True, check=True
    ).stdout
    assert printed.strip() == str(growth.picture(**values).scores)


def test_dashboard_rejects_duplicate_explorer_name(plugin_path):
    (growth,) = load_plugin_stages(plugin_path)["My explorers"]
    with pytest.raises(ValueError, match="already selects the page growth"):
        Dashboard({"One": [growth], "Two": [growth]})


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("my_explorers.py", "x = 1\n1 / 0", "failed at line 2: ZeroDivisionError"),
        ("my_explorers.py", "def f(:", "SyntaxError.*line 1"),
        ("my_explorers.py", "from vemlib.explore import tails", "defines no explorer"),
        ("my_explorers.py", EXAMPLE.replace("def growth", "def tails"), "'tails'.*page tails"),
        ("my_explorers.py", EXAMPLE.replace("def growth", "def your_data"), "page your_data"),
        ("my_explorers.py", EXAMPLE.replace("straight-growth", "ml-beside-vem"), "page vem"),
        ("my_explorers.py", EXAMPLE.replace("degree", "theme"), "control called 'theme'"),
        ("my_explorers.py", EXAMPLE.replace("degree=1", "degree=9"), "preset 'straight-growth'"),
        ("my_explorers.py", EXAMPLE + "other = growth\ndel growth", "under that name"),
        ("my_explorers.py", EXAMPLE + "STAGES = {'Remedy': [growth]}", "stage called 'Remedy'"),
        ("my_explorers.py", EXAMPLE + "STAGES = {'Mine': growth}", "lists of explorers"),
        ("random.py", EXAMPLE, "already has a module called random"),
        ("my-file.py", EXAMPLE, "cannot import"),
        ("absent.py", None, "there is no file"),
    ],
    ids=range(14),
)
def test_invalid_plugin_file_exits_with_error_message(
    plugin_path, name, source, message, capsys, monkeypatch
):
    monkeypatch.setattr(server, "serve_dashboard", lambda *_: 0)
    if source:
        plugin_path.with_name(name).write_text(source, encoding="utf-8")
    assert cli.main(["app", "--explorers", str(plugin_path.with_name(name))]) == 1
    assert re.search(message, capsys.readouterr().err)
    assert EXPLORERS_ENVIRONMENT_VARIABLE not in os.environ


@pytest.mark.browser
def test_plugin_page_supports_presets_url_state_and_code(plugin_path, page, tmp_path):
    with browser_utils.run_dashboard(
        tmp_path, "--explorers", "course/my_explorers.py", "--pool_size=1"
    ) as app:
        page.goto(app.url + "?demo=straight-growth")
        page.get_by_text("A polynomial of degree 1.").wait_for()
        browser_utils.drag_slider(page, "Degree", 0.99)
        page.get_by_text("A polynomial of degree 5.").wait_for()
        page.wait_for_url("**/?demo=growth&degree=5")
        page.locator(".vem-explorer:visible").get_by_text("The same in Python").click()
        page.get_by_text("from my_explorers import growth").wait_for()
        assert page.locator(".vem-bar .vem-open").inner_text() == "My explorers"
        assert not page.get_by_role("link", name="Lesson").count()
