"""Every way to install vemlib gives the same thing."""

import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
import yaml
from hatchling.build import build_editable, build_wheel
from packaging.specifiers import SpecifierSet

import vemlib
from vemlib import cli

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
JUPYTER_TEMPORARY_FILES = [
    "notebooks/.ipynb_checkpoints/00_start_here-checkpoint.ipynb",
    "notebooks/Untitled.ipynb",
]


@pytest.mark.parametrize("name", ["environment.yml", "binder/environment.yml"])
def test_conda_lists_what_pip_does(name):
    environment = yaml.safe_load((ROOT / name).read_text(encoding="utf-8"))
    python, *from_conda, pip, from_pip = environment["dependencies"]
    listed = [
        requirement.replace("matplotlib-base", "matplotlib") for requirement in from_conda
    ]  # the same, less Qt
    listed += [requirement for requirement in from_pip["pip"] if requirement != "--editable ."]
    assert sorted(listed) == sorted(PROJECT["dependencies"])
    assert pip == "pip"
    if name.startswith("binder"):  # an image is built with one version
        assert python.removeprefix("python=") in SpecifierSet(PROJECT["requires-python"])
    else:
        assert python == f"python{PROJECT['requires-python']}"


@pytest.mark.integration
def test_binder_has_the_settings_of_vemlib_lab_without_loading_scipy():
    code = """
import sys
from traitlets.config import PyFileConfigLoader
binder = PyFileConfigLoader("jupyter_server_config.py").load_config()
assert not {"vemlib", "numpy", "scipy"} & set(sys.modules)

from vemlib.explore.app.settings import for_jupyterlab
def flatten(config):
    return {(a, b): getattr(value, "__name__", value) for a in config for b, value in config[a].items()}
assert flatten(binder) == flatten(for_jupyterlab())
"""
    subprocess.run([sys.executable, "-c", code], cwd=ROOT / "binder", check=True)


def test_the_command_prints_the_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.main(["--version"])
    assert capsys.readouterr().out == f"vemlib {vemlib.__version__}\n"
    assert f"\n## {vemlib.__version__}\n" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A copy of the project, as the working directory, in which someone has used JupyterLab."""
    copy = tmp_path / "checkout"
    for directory in ["vemlib", "notebooks"]:
        shutil.copytree(ROOT / directory, copy / directory)
    for name in ["pyproject.toml", "README.md", "LICENSE", ".gitignore"]:
        shutil.copy(ROOT / name, copy)
    for name in JUPYTER_TEMPORARY_FILES:
        (copy / name).parent.mkdir(exist_ok=True)
        (copy / name).write_text("{}", encoding="utf-8")
    monkeypatch.chdir(copy)
    return copy


@pytest.mark.integration
def test_a_wheel_contains_the_course_and_works_without_the_checkout(checkout, tmp_path):
    site, course = tmp_path / "site", tmp_path / "course"
    with zipfile.ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        names = set(wheel.namelist())
        wheel.extractall(site)
    expected = [
        "py.typed",
        "explore/widgets/assets/page.js",
        "explore/app/templates/index.html.j2",
        "datasets/data/NOTICE.md",
    ]
    expected += ["notebooks/dashboard.ipynb", "notebooks/src/sheets/01_curve_fitting.py"]
    assert {f"vemlib/{name}" for name in expected} <= names
    assert f"vemlib-{vemlib.__version__}.dist-info/METADATA" in names
    assert not {f"vemlib/{name}" for name in JUPYTER_TEMPORARY_FILES} & names
    assert not [name for name in names if "__pycache__" in name or not name.startswith("vemlib")]

    code = f"""
from vemlib import cli, datasets
from vemlib._utils import paths
assert paths.NOTEBOOKS_DIRECTORY.samefile({str(site / "vemlib" / "notebooks")!r})
datasets.motorcycle(), datasets.engel(), datasets.so2()
cli.main(["lab", {str(course)!r}, "--copy-only"])
"""
    subprocess.run([sys.executable, "-c", code], cwd=site, check=True)
    for name in ["01_curve_fitting.ipynb", "exercises/01_curve_fitting.ipynb"]:
        assert (course / name).read_bytes() == (checkout / "notebooks" / name).read_bytes()


def test_an_editable_install_has_no_copy_that_could_go_stale(checkout, tmp_path):
    with zipfile.ZipFile(tmp_path / build_editable(str(tmp_path))) as wheel:
        [link] = [name for name in wheel.namelist() if ".dist-info/" not in name]
        assert checkout.samefile(wheel.read(link).decode().strip())
