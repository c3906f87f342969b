"""Every name that the manual, lessons, decks and sheets of a release use still works as it did.

released_api.json was recorded with release 0.2.0, and includes the names of 0.1.0. Users have copies of those
notebooks, so no entry is ever removed. An entry may have a function's `parameters`, a `literal` value, a summary of
`numbers`, and a summary of the `result` of a call. The default model's numbers may improve, and are not recorded.
A default changes here only together with its upgrade step in the changelog.
"""

import json
import re
from pathlib import Path

import pytest
from helpers import api_snapshot

from vemlib.course.authoring.site.api_reference import collect_public_objects

RELEASED_API = json.loads(Path(__file__).with_name("released_api.json").read_text(encoding="utf-8"))
OWNERS = sorted({name.rpartition(".")[0] for name in RELEASED_API} - {""})


def assert_accepts_released_calls(name, function, released_parameters):
    parameters = api_snapshot.describe_parameters(function)
    released_positional = [parameter for parameter in released_parameters if "POSITIONAL" in parameter[1]]
    assert parameters[: len(released_positional)] == released_positional, name
    assert [parameter for parameter in released_parameters if parameter not in parameters] == [], name
    new_parameters = [parameter for parameter in parameters if parameter not in released_parameters]
    assert all(default != "required" for _, _, default in new_parameters), name


@pytest.mark.parametrize("owner", OWNERS)
def test_released_names_keep_their_parameters_and_values(owner):
    for name, released in RELEASED_API.items():
        if name.rpartition(".")[0] != owner:
            continue
        value = api_snapshot.resolve_name(name)
        if "parameters" in released:
            assert_accepts_released_calls(name, value, released["parameters"])
        if "literal" in released:
            assert json.loads(json.dumps(value)) == released["literal"], name
        if "numbers" in released:
            assert api_snapshot.summarise_numbers(value) == pytest.approx(
                released["numbers"], rel=1e-5, abs=1e-9
            ), name
        if "result" in released:
            result = api_snapshot.call_with_example_arguments(value)
            assert api_snapshot.summarise_numbers(result) == pytest.approx(
                released["result"], rel=1e-5, abs=1e-9
            ), name


def test_the_api_reference_has_every_released_function_and_class():
    exported = list(collect_public_objects().values())
    paths = [
        name
        for name, released in RELEASED_API.items()
        if name.startswith("vemlib") and "parameters" in released
    ]
    # The sheets' checks and lesson 12's sampler are part of the course, and methods are listed with their class.
    paths = [path for path in paths if not re.search(r"\.checks\.|\._posteriors\.|\.Scene\.", path)]
    assert len(paths) > 80
    assert [
        path for path in paths if not any(api_snapshot.resolve_name(path) is value for value in exported)
    ] == []


def test_no_function_or_class_has_two_public_names():
    paths_by_object = {}
    for path, value in collect_public_objects().items():
        if callable(value):
            paths_by_object.setdefault(value, []).append(path)
    assert len(paths_by_object) > 80
    assert [paths for paths in paths_by_object.values() if len(paths) > 1] == []
