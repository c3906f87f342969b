"""The parts that the site is made with. These need no built site."""

import base64
import gzip
import json

import nbformat
import numpy as np
import pytest

from vemlib import explore
from vemlib.course.authoring.site import frame_cache, frame_serialization, lessons, links
from vemlib.course.authoring.site.embedding import ALSO_LIVE, EmbeddedExplorer
from vemlib.course.authoring.site.frame_serialization import SliderFrame
from vemlib.course.authoring.site.pages import SiteSources
from vemlib.course.authoring.site.paths import ROOT, sync_directory
from vemlib.explore import Axis, Line, Panel, Picture, Toggle, Unsuitable, explorer


def decode_script(script):
    return json.loads(gzip.decompress(base64.b64decode(script.split('"')[1])))


def test_a_curve_round_trips_with_its_nan_values():
    line = Line([0, 1, 2], [[0, np.nan, 4], [1, 2, 3]])
    picture = Picture([Panel([line], Axis("x", 0, 2), Axis("y", 0, 4))], "Two curves.", {"n": 1234})
    sequence = decode_script(
        frame_serialization.serialize_frames([SliderFrame(0, "0", picture), SliderFrame(1, "1", picture)])
    )
    first, second = sequence["frames"]
    assert first["panels"] == second["panels"] and first["scores"] == [["n", "1,234"]]
    [mark] = (sequence["parts"][index] for index in sequence["parts"][first["panels"][0]]["marks"])
    steps = np.array(sequence["parts"][mark["y"]], dtype=float)
    y = np.where(np.isnan(steps), np.nan, np.nancumsum(steps)) * 4 / sequence["resolution"]
    np.testing.assert_array_equal(y, [0, np.nan, 4, np.nan, 1, 2, 3])


def test_only_missing_sequences_are_computed_and_unused_ones_are_deleted(tmp_path):
    values = explore.curve_fitting.resolve_values()
    first, same, other = (
        frame_cache.FrameSequence("curve_fitting", values | change, "degree")
        for change in ({}, {"degree": 9}, {"size": 100})
    )
    assert first.file_name == same.file_name != other.file_name
    first.write_file(tmp_path)
    other.write_file(tmp_path)
    assert frame_cache.update_cache([same], tmp_path) == 0
    assert [path.name for path in tmp_path.iterdir()] == [first.file_name]


def test_the_cache_key_depends_only_on_code_that_the_explorer_uses(tmp_path, monkeypatch):
    monkeypatch.setattr(frame_cache, "PACKAGE_DIRECTORY", tmp_path)
    names = ["network.py", "explore/explorers/vem.py", "explore/explorers/tails.py", "course/lab.py"]
    sync_directory(dict.fromkeys(names, b""), tmp_path)
    changes_hash = []
    for name in names:
        before = frame_cache.hash_explorer_code.__wrapped__("vem")
        (tmp_path / name).write_text("# changed", encoding="utf-8")
        changes_hash.append(frame_cache.hash_explorer_code.__wrapped__("vem") != before)
    assert changes_hash == [True, True, False, False]


@pytest.mark.parametrize("name", explore.names())
def test_every_preset_is_offered_with_a_slider(name):
    embedded = EmbeddedExplorer(name)
    assert set(embedded.explorer.presets) <= {view["key"] for view in embedded.views}
    assert all(sum("main" in control for control in view["controls"]) == 1 for view in embedded.views)
    assert len(embedded.views[0]["controls"]) == 1 + len(ALSO_LIVE.get(name, {}))


def test_a_new_explorer_needs_no_entry_and_no_slider(monkeypatch):
    @explorer(title="<New>", question="Is it?", controls={"on": Toggle("On")})
    def new(on, seed):
        raise Unsuitable("Tick the box.")

    monkeypatch.setitem(vars(explore), "new", new)
    monkeypatch.setattr(frame_cache, "hash_explorer_code", str)  # it has no file
    embedded = EmbeddedExplorer("new")
    [(_, _, picture)] = embedded.sequences[0].compute_frames()
    assert picture.sentence == "Tick the box." and embedded.views[0]["fixed"] == [["On", "no"]]


@pytest.mark.parametrize(
    ("code", "start"),
    [
        ("explore.collapse()", None),
        ("x = 1\nexplore.collapse('stopped-early')", 5),
        ("explore.collapse(iterations=7)", 7),
    ],
)
def test_a_cell_opens_its_explorer_as_in_the_notebook(code, start):
    assert lessons.parse_explorer_call(code).views[0]["controls"][0]["start"] == start


@pytest.mark.parametrize("code", ["explore.use_style()", "explore.vem(size=n)", "mine()", "%time 1", ""])
def test_other_cells_keep_their_outputs(code):
    assert lessons.parse_explorer_call(code) is None


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("[a](data.md#speed)", "[a](data.md#speed)"),
        ("[a](../README.md#limits)", "[a](../index.md#limits)"),
        ("[a](../LICENSE)", '<a download href="../files/LICENSE">a</a>'),
        ("[a](../notebooks/solutions)", "a"),
        ("[a](homework/laplace.py)", "a"),
        ("[a](mistyped.md)", "[a](mistyped.md)"),
        ("![a](dashboard.gif) `f[0](x)`", "![a](dashboard.gif) `f[0](x)`"),
    ],
)
def test_links_are_rewritten(link, expected):
    assert links.rewrite_links(link, "docs/grading.md", ["docs/data.md"], ["LICENSE"]) == expected


def test_sync_directory_writes_only_what_changed(tmp_path):
    assert sync_directory({"a": b"1", "b/c": b"2", "d": b"3"}, tmp_path) == {"a", "b/c", "d"}
    assert sync_directory({"a": b"1", "b/c": b"4"}, tmp_path) == {"b/c", "d"}
    assert {path.name: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == {
        "a": b"1",
        "c": b"4",
    }


def test_the_downloadable_sheets_are_the_blank_ones():
    sheets = {
        name: text
        for name, text in SiteSources(with_pdf_link=False).downloads.items()
        if "exercises/" in name
    }
    assert len(sheets) == len(list(ROOT.glob("notebooks/src/sheets/*.py")))
    for name, text in sheets.items():
        assert nbformat.reads(text.decode(), 4) == nbformat.read(ROOT / name, 4)
