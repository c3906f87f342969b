"""Test reading a class's submissions from a directory or an archive, and packing its feedback."""

import ast
import io
import random
import struct
import sys
import unicodedata
import zipfile
from datetime import timedelta

import nbformat
import pytest
from helpers.lms import (
    DUE,
    FILE_FACTORIES,
    PLATFORMS,
    Person,
    make_blackboard_attempt,
    make_blackboard_files,
    make_canvas_files,
    make_moodle_files,
    make_people,
    make_zip,
    parse_canvas_feedback_ids,
    parse_moodle_feedback_id,
    write_download,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from vemlib.grading.lms import archives, pack_feedback, read_download
from vemlib.grading.lms.file_names import NamedFile, assign_unique_names

STUDENTS = {
    "Anna O'Neil": {"hw.ipynb": b"anna", "helper.py": b"x = 1", "my_notes_2.pdf": b"pdf"},
    "Zoë Ünal": {"10_real_data.ipynb": b"zoe", "données.csv": b"1,2"},
    "明 李": {"作业.ipynb": b"ming"},
    "प्रिया शर्मा": {"linkedlist.py": b"priya"},
    "Ben_B 2": {
        "hw.ipynb": b"ben",
        "data.npz": make_zip({"x.npy": b"1"}),
        "a.xlsx": make_zip({"a.xml": b"2"}),
    },
}


@pytest.fixture
def read_files(tmp_path):
    """Return a function that writes `files` as an archive or a directory, and reads that as a download."""

    def read(files, is_zipped=True, due=None):
        source = tmp_path / ("download.zip" if is_zipped else "download")
        if is_zipped:
            source.write_bytes(files if isinstance(files, bytes) else make_zip(files))
        else:
            for name, content in files.items():
                (source / name).parent.mkdir(parents=True, exist_ok=True)
                (source / name).write_bytes(content)
        return read_download(source, tmp_path / "scratch", lambda path: False, due)

    return read


def read_contents(download):
    """Return {submission key: {file name: content}}."""
    return {
        submission.key: {name: path.read_bytes() for name, path in submission.files.items()}
        for submission in download.submissions
    }


def get_expected_contents(platform, students=STUDENTS):
    """Return `students` keyed by the ids that `platform` gives them."""
    return {person.get_key(platform): students[name] for name, person in make_people(students).items()}


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("is_zipped", [True, False])
@pytest.mark.parametrize("wrapper", ["", "stat_210_301_hw/"])
def test_platform_download_is_grouped_by_student(read_files, platform, is_zipped, wrapper):
    files = FILE_FACTORIES[platform](STUDENTS) | {
        "stray.ipynb": b"",
        ".DS_Store": b"",
        "__MACOSX/._a.ipynb": b"",
    }
    download = read_files({wrapper + name: content for name, content in files.items()}, is_zipped)
    assert (download.platform, read_contents(download)) == (platform, get_expected_contents(platform))
    assert [line.partition(":")[0] for line in download.unmatched] == [f"{wrapper}stray.ipynb"]
    assert not any(submission.notes or submission.late for submission in download.submissions)


@pytest.mark.parametrize("separator", ["_/", "_"])
def test_moodle_legacy_and_flat_layouts_are_read(read_files, separator):
    download = read_files(make_moodle_files(STUDENTS, separator=separator))
    assert read_contents(download) == get_expected_contents("Moodle")


def test_single_student_directory_is_not_stripped(read_files):
    students = {"Anna A": {"a.ipynb": b"1", "b.ipynb": b"2"}}
    assert read_contents(read_files(make_moodle_files(students))) == get_expected_contents("Moodle", students)


@pytest.mark.parametrize(
    ("files", "keys"),
    [
        (["Anna_5_assignsubmission_onlinetext/onlinetext.html", "Anna_5_assignsubmission_file/a.py"], ["5"]),
        (["anna_5_text.html", "ben_LATE_6_text.html"], ["5", "6"]),
    ],
)
def test_online_text_is_stored_as_file(read_files, files, keys):
    contents = read_contents(read_files(dict.fromkeys(files, b"<p>typed</p>")))
    online_texts = {key: student_files["onlinetext.html"] for key, student_files in contents.items()}
    assert online_texts == dict.fromkeys(keys, b"<p>typed</p>")


def test_blackboard_uses_last_attempt(read_files):
    anna, ben = Person("Anna (Ann) A", 0), Person("Ben B", 1)
    online_text = "<p>one</p>\nComments:\nFiles:\n"
    files = make_blackboard_attempt(
        anna, {"hw.ipynb": b"new"}, DUE + timedelta(hours=26, seconds=5), online_text, "=1+1"
    )
    files |= make_blackboard_attempt(anna, {"hw.ipynb": b"old", "old.py": b""}, DUE - timedelta(days=9))
    download = read_files(files | make_blackboard_attempt(ben, {"hw.ipynb": b"ben"}, DUE), due=DUE)
    assert read_contents(download)["s_0000"] == {
        "hw.ipynb": b"new",
        "onlinetext.html": online_text.strip().encode(),
    }
    first, second = download.submissions
    assert (first.name, first.late, second.late) == ("Anna (Ann) A", "1 day 2 hours late", "")
    assert first.notes == ("the last of 2 attempts counts (2026-02-21 14:00)", "the student's comment: =1+1")


def test_blackboard_receipt_restores_original_file_name(read_files):
    files = make_blackboard_attempt(Person("Anna A", 0), {"x.csv": b"1"}, DUE)
    files = {
        name: content.replace(b"filename: x.csv", "filename: é.csv".encode())
        for name, content in files.items()
    }
    assert read_contents(read_files(files)) == {"s_0000": {"é.csv": b"1"}}


def test_blackboard_download_with_two_assignments_is_rejected(read_files):
    files = make_blackboard_files(STUDENTS)
    with pytest.raises(ValueError, match="several of Blackboard's assignments"):
        read_files(files | {name.replace("HW_1", "HW_2"): content for name, content in files.items()})


@pytest.mark.parametrize(
    ("files", "origin"),
    [
        (make_moodle_files(STUDENTS), "is from Moodle"),
        (make_canvas_files(STUDENTS), "is from Canvas"),
        ({"anna.ipynb": b""}, "is not from any platform"),
    ],
    ids=["Moodle", "Canvas", "plain"],
)
def test_due_is_rejected_without_submission_times(read_files, files, origin):
    with pytest.raises(ValueError, match=f"--due needs a download from Blackboard.*{origin}"):
        read_files(files, due=DUE)


def test_canvas_version_suffixes_and_late_flag_are_parsed(read_files):
    student_files = {
        "hw.ipynb": b"old",
        "hw-1.ipynb": b"new",
        "helper.py": b"old",
        "helper-1.py": b"new",
        "d-1.csv": b"d",
    }
    parts = {"part-1.ipynb": b"1", "part-2.ipynb": b"2"}
    download = read_files(make_canvas_files({"Anna A": student_files, "Ben B": parts}, late=["Anna A"]))
    assert read_contents(download) == {
        "31001": {
            "hw-1.ipynb": b"new",
            "helper.py": b"new",
            "helper (2).py": b"old",
            "d-1.csv": b"d",
            "d.csv": b"d",
        },
        "31002": parts,
    }
    assert [(submission.late, submission.notes) for submission in download.submissions] == [
        ("late", ("the last of 2 attempts counts (hw-1.ipynb)",)),
        ("", ()),
    ]


def test_canvas_anonymous_names_and_shared_attachments_are_parsed(read_files):
    names = ["anon_aB3xZ_501_hw.ipynb", "LATE_anon_12345_501_hw.ipynb", "anon_qqqqq_502_hw.py"]
    download = read_files(dict.fromkeys(names, b"same"))
    assert {
        (submission.key, submission.late, parse_canvas_feedback_ids(submission.feedback_name))
        for submission in download.submissions
    } == {
        ("anon_aB3xZ", "", ("aB3xZ", "501")),
        ("anon_12345", "late", ("12345", "501")),
        ("anon_qqqqq", "", ("qqqqq", "502")),
    }


@pytest.mark.parametrize(
    "stems",
    [
        ["anna_1001_10_real_data"],
        ["anna_1001_10_real_data", "anna_1001_11_networks", "ben_1002_12_sums"],
        ["anna_2024_01_hw", "anna_2024_02_hw"],
        ["anna_1001_2024_hw", "ben_1002_2025_hw"],
        ["anna_1001_310_hw", "ben_1002_310_hw"],
        ["anna_1001_310_hw", "anna_1001_310_lab"],
        ["anna_310_1001_hw", "ben_310_1002_hw"],
        ["anna_1001_20240105_hw", "anna_1001_20240106_hw"],
        ["anna_20240105_143000_hw", "anna_20240105_150000_hw"],
        ["anna_hw_saved_2024-02-20-00-35-07_a", "anna_hw_saved_2024-02-21-00-35-07_a"],
        ["anna", "ben", "cem_1003_55555_hw"],
        ["stat_210_301_hw/anna", "stat_210_301_hw/ben", "cem"],
        ["a/hw", "b/hw", "c/one", "c/two", "x.y"],
    ],
)
@pytest.mark.parametrize("is_zipped", [True, False])
def test_plain_notebooks_are_keyed_by_path(read_files, stems, is_zipped):
    download = read_files({f"{stem}.ipynb": b"same" for stem in stems}, is_zipped)
    assert (download.platform, [submission.key for submission in download.submissions]) == ("", sorted(stems))


def test_plain_files_are_grouped_with_notebook_by_stem_or_directory(read_files):
    names = ["anna.ipynb", "anna.pdf", "ben/hw.ipynb", "ben/data/x.csv", "cem.pdf", "dan/hw.py", "dan/x.csv"]
    names += ["lab/eva.ipynb", "lab/eva.pdf", "lab/fay.ipynb", "lab/gus.pdf"]
    files = dict.fromkeys(names, b"") | {
        "hal.zip": make_zip({"a/b/hw.ipynb": b"", "a/b/m.py": b"", "a/.git/x": b""})
    }
    contents = read_contents(read_files({f"class/{name}": content for name, content in files.items()}))
    assert {key: sorted(student_files) for key, student_files in contents.items()} == {
        "anna": ["anna.ipynb", "anna.pdf"],
        "ben/hw": ["data/x.csv", "hw.ipynb"],
        "cem": ["cem.pdf"],
        "dan/hw": ["hw.py", "x.csv"],
        "hal": ["hw.ipynb", "m.py"],
        "lab/eva": ["eva.ipynb", "eva.pdf"],
        "lab/fay": ["fay.ipynb"],
        "lab/gus": ["gus.pdf"],
    }


def test_data_archive_is_available_zipped_and_extracted(read_files):
    data = make_zip({"data/x.csv": b"1"})
    contents = read_contents(read_files(make_moodle_files({"Anna A": {"hw.ipynb": b"", "data.zip": data}})))
    assert contents["7001"] == {"hw.ipynb": b"", "data.zip": data, "data/x.csv": b"1", "x.csv": b"1"}


def patch_header(archive, offset, struct_format, transform):
    """Return `archive` with `transform` applied to one field of the first central directory header."""
    content = bytearray(archive)
    position = content.index(b"PK\x01\x02") + offset
    [value] = struct.unpack_from(struct_format, content, position)
    struct.pack_into(struct_format, content, position, transform(value))
    return bytes(content)


# The offset and the struct format of fields in a central directory header.
FLAGS_FIELD, METHOD_FIELD, SIZE_FIELD = (8, "<H"), (10, "<H"), (24, "<L")
VALID_ARCHIVE = make_zip({"hw.ipynb": bytes(100_000)})


@pytest.mark.parametrize(
    ("archive", "reason"),
    [
        (VALID_ARCHIVE[:-30], "damaged"),
        (make_zip({}), "no files"),
        (patch_header(VALID_ARCHIVE, *FLAGS_FIELD, lambda flags: flags | 1), "password"),
        (patch_header(VALID_ARCHIVE, *METHOD_FIELD, lambda _: zipfile.ZIP_BZIP2), "another method"),
        (patch_header(VALID_ARCHIVE, *SIZE_FIELD, lambda _: 600_000_000), "limit of 500 MB for a student"),
        (patch_header(VALID_ARCHIVE, *SIZE_FIELD, lambda _: 10), "damaged"),
        (make_zip({str(number): b"" for number in range(10_001)}), "limit of 10,000 files"),
        (make_zip({f".{number}{'x' * 60_000}": b"" for number in range(170)}), "list of files is longer"),
        (make_zip({"b.zip": make_zip({"c.zip": VALID_ARCHIVE})}), "inside 2 other archives"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_archive_affects_only_its_student(read_files, tmp_path, archive, reason):
    download = read_files(
        make_moodle_files({"Anna A": {"=a.zip": archive}, "Ben B": {"b.zip": VALID_ARCHIVE}})
    )
    anna, ben = download.submissions
    assert anna.notes[0].startswith("could not unpack") and reason in anna.notes[0]
    assert (list(ben.files), ben.notes) == (["hw.ipynb"], ())
    assert [path.stat().st_size for path in tmp_path.rglob("*.ipynb") if path.stat().st_size > 10] == [
        100_000
    ]


def test_corrupted_byte_gives_note_or_correct_files(read_files):
    student_files = {"é/hw.ipynb": b"cells" * 20, "é/m.py": b"x = 1"}
    archive, rng, students = make_zip(student_files), random.Random(0), {}
    for offset in range(len(archive)):
        corrupted = archive[:offset] + bytes([rng.randrange(256)]) + archive[offset + 1 :]
        students[f"S {offset}"] = {"a.zip": corrupted}
    submissions = read_files(make_moodle_files(students)).submissions
    assert len(submissions) == len(archive)
    extracted = [submission for submission in submissions if not submission.notes]
    assert 0 < len(extracted) < len(submissions)
    for submission in extracted:
        assert submission.files
        assert {path.read_bytes() for path in submission.files.values()} <= set(student_files.values())


@pytest.mark.parametrize(("limit", "value"), [("MAX_CLASS_BYTES", 250_000), ("MAX_CLASS_FILE_COUNT", 5)])
@pytest.mark.parametrize(
    "student_files", [{"a.ipynb": bytes(50_000), "b.py": bytes(50_000)}, {"a.zip": VALID_ARCHIVE}]
)
def test_class_quota_includes_every_archive(read_files, tmp_path, monkeypatch, limit, value, student_files):
    monkeypatch.setattr(archives, limit, value)
    with pytest.raises(ValueError, match="limit of .* for a class"):
        read_files(make_moodle_files(dict.fromkeys(["A", "B", "C"], student_files)))
    assert sum(path.stat().st_size for path in (tmp_path / "scratch").rglob("*.*")) <= 250_000


@pytest.mark.parametrize(
    ("content", "reason"), [(b"<html>", "not a zip"), (make_zip({}), "contains no files")]
)
def test_invalid_download_is_rejected(read_files, content, reason):
    with pytest.raises(ValueError, match=reason):
        read_files(content)


def test_nothing_is_written_outside_scratch_directory(read_files, tmp_path):
    names = ["../a.ipynb", f"{tmp_path}/b.py", "C:\\c.py", "..\\..\\d.py", "link/e.py"]
    buffer = io.BytesIO(make_zip(dict.fromkeys(names, b"x")))
    with zipfile.ZipFile(buffer, "a") as archive:
        link = zipfile.ZipInfo("link")
        link.external_attr = 0o120777 << 16
        archive.writestr(link, str(tmp_path))
    [anna] = read_files({"anna.zip": buffer.getvalue()}).submissions
    assert sorted(path.name for path in tmp_path.iterdir()) == ["download.zip", "scratch"]
    assert not any(path.is_symlink() for path in tmp_path.rglob("*"))
    assert set(anna.files) == {
        "a.ipynb",
        f"{str(tmp_path)[1:]}/b.py",
        "c.py",
        "d.py",
        "link/e.py",
        "link (2)",
    }


@pytest.mark.skipif(sys.platform == "win32", reason="symbolic links need a privilege on Windows")
def test_symlink_to_archive_is_not_extracted(tmp_path):
    (tmp_path / "private.zip").write_bytes(VALID_ARCHIVE)
    (tmp_path / "class").mkdir()
    (tmp_path / "class/anna.zip").symlink_to(tmp_path / "private.zip")
    [anna] = read_download(tmp_path / "class", tmp_path / "scratch", lambda path: False).submissions
    assert list(anna.files) == ["anna.zip"]


def test_nfd_names_without_utf8_flag_are_decoded(read_files):
    name = unicodedata.normalize("NFD", "Zoë 한글.ipynb")
    placeholder = "x" * len(name.encode())  # an ASCII name gets no UTF-8 flag
    archive = make_zip({placeholder: b"1"}).replace(placeholder.encode(), name.encode())
    assert read_contents(read_files(archive)) == {"Zoë 한글": {"Zoë 한글.ipynb": b"1"}}


PATH_COMPONENTS = ["a", "A", "é", "e\u0301", "..", "", "C:", "a (2)", "a.py", "長" * 100, "/".join("d" * 20)]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.lists(st.sampled_from(PATH_COMPONENTS), min_size=1, max_size=3).map("/".join), max_size=8))
def test_unique_names_do_not_collide_on_case_insensitive_file_system(tmp_path_factory, names):
    directory = tmp_path_factory.mktemp("names")
    files = assign_unique_names(NamedFile(name, directory / str(index)) for index, name in enumerate(names))
    for name in files:
        path = directory / unicodedata.normalize("NFC", name).casefold()  # as on macOS's file system
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
    assert sum(path.is_file() for path in directory.rglob("*")) == len(names)


def test_feedback_names_match_platform_import_rules(tmp_path):
    students = STUDENTS | {"~Cem C": {"a.zip": VALID_ARCHIVE}, "007": {"a.pdf": b"", "b.ipynb": b""}}
    feedback_archives = {}
    for platform in PLATFORMS:
        source = write_download(tmp_path / f"{platform}.zip", platform, students, late=["Zoë Ünal"])
        download = read_download(source, tmp_path / "scratch", lambda path: False)
        content = pack_feedback(
            {submission.feedback_name: submission.key for submission in download.submissions}
        )
        feedback_archives[platform] = zipfile.ZipFile(io.BytesIO(content))
    moodle = {
        parse_moodle_feedback_id(name): feedback_archives["Moodle"].read(name).decode()
        for name in feedback_archives["Moodle"].namelist()
    }
    assert moodle == {key: key for key in get_expected_contents("Moodle", students)}
    originals = list(make_canvas_files(students))
    canvas = {
        parse_canvas_feedback_ids(name): name.rpartition(".")[2]
        for name in feedback_archives["Canvas"].namelist()
    }
    assert {user for user, _ in canvas} == set(get_expected_contents("Canvas", students))
    for (user, attachment), extension in canvas.items():
        assert any(f"_{user}_{attachment}_" in name and name.endswith(extension) for name in originals)
    assert feedback_archives["Blackboard"].namelist() == []


def test_feedback_format_matches_file_suffix():
    text = "Total: 3 ± 1\n```\n<script>\rraise SystemExit(1)\n"
    content = pack_feedback(dict.fromkeys(["a.ipynb", "a.py", "a.zip", "a.html"], text))
    archive = zipfile.ZipFile(io.BytesIO(content))
    notebook = nbformat.reads(archive.read("a.ipynb").decode(), 4)
    nbformat.validate(notebook)
    assert notebook.cells[0].source == f"````text\n{text}\n````"
    assert ast.parse(archive.read("a.py")).body == [] and "3 ± 1" in archive.read("a.py").decode()
    assert zipfile.ZipFile(archive.open("a.zip")).read("feedback.txt").decode() == text
    assert b"&lt;script&gt;" in archive.read("a.html")


def test_only_archive_in_directory_is_read_as_platform_download(read_files):
    download = read_files({"download.zip": make_zip(make_moodle_files(STUDENTS))}, is_zipped=False)
    assert read_contents(download) == get_expected_contents("Moodle")


def test_only_archive_in_directory_is_one_student_if_no_platform_matches(read_files):
    files = {"a.ipynb": b"", "b.ipynb": b""}
    assert read_contents(read_files({"anna.zip": make_zip(files)}, is_zipped=False)) == {"anna": files}
