"""Test reading gradebooks, matching submissions with their rows, and filling in the grades."""

import csv
import io
from datetime import UTC, datetime

import pytest
from bs4 import BeautifulSoup
from helpers.lms import (
    DUE,
    MOODLE_WORKSHEETS,
    PLATFORMS,
    clean_moodle_name,
    encode_csv,
    make_blackboard_rows,
    make_canvas_rows,
    make_localized_moodle_rows,
    make_moodle_export_rows,
    make_moodle_files,
    make_moodle_rows,
    make_people,
    make_zip,
    parse_uploaded_grades,
    write_download,
    write_gradebook,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from vemlib.grading.lms import Grade, read_download, read_roster

FILES = {"hw.ipynb": b"{}"}
STUDENTS = {"Zoë Ünal": FILES, "Ben B": {}, "明 李": FILES, "प्रिया शर्मा": FILES}
LATIN_STUDENTS = {"Zoë Ünal": FILES, "Ben B": {}}
ROW_FACTORIES = dict(zip(PLATFORMS, [make_moodle_rows, make_canvas_rows, make_blackboard_rows], strict=True))


@pytest.fixture
def read_rows(tmp_path):
    """Return a function that writes `rows` as a CSV file, and reads that as a roster."""

    def read(rows, column=None, **options):
        (tmp_path / "roster.csv").write_bytes(encode_csv(rows, **options))
        return read_roster(tmp_path / "roster.csv", column)

    return read


@pytest.fixture
def make_download(tmp_path):
    """Return a function that reads a zipped download whose files have the given `names`."""

    def make(names):
        (tmp_path / "download.zip").write_bytes(make_zip(dict.fromkeys(names, b"{}")))
        return read_download(tmp_path / "download.zip", tmp_path / "scratch", lambda path: False)

    return make


def parse_csv(content, encoding="utf-8-sig", **options):
    return list(csv.reader(io.StringIO(content.decode(encoding), newline=""), **options))


def wrap_moodle_comment(text):
    return f'<p><span class="nolink" style="white-space: pre-wrap">{text}</span></p>'


def get_rows_by_key(download):
    """Return the roster row of each submission that has files, by its key."""
    return {submission.key: submission.row for submission in download.submissions if submission.files}


@pytest.mark.parametrize("platform", PLATFORMS)
def test_download_is_matched_and_grades_are_uploaded(tmp_path, platform):
    source = write_download(tmp_path / "download.zip", platform, STUDENTS, late=["明 李"])
    due = DUE if platform == "Blackboard" else None
    roster = read_roster(write_gradebook(tmp_path, platform, STUDENTS, maximum=20, late=["明 李"]))
    download = roster.match(read_download(source, tmp_path / "scratch", lambda path: False, due))
    submissions = {submission.key: submission for submission in download.submissions}
    assert len(submissions) == 4 and download.unmatched == []
    for name, person in make_people(STUDENTS).items():
        submission = submissions[person.get_key(platform)]
        assert submission.name == (person.sortable_name if platform == "Canvas" else name)
        assert submission.id == person.institution_id
        assert bool(submission.late) == (name == "明 李")
        assert list(submission.files) == list(STUDENTS[name])
        assert submission.notes == ()
    zoe, _, ming, _ = (person.get_key(platform) for person in make_people(STUDENTS).values())
    content = roster.fill_grades(
        {submissions[zoe].row: Grade(2, 3, "Good"), submissions[ming].row: Grade(0, 3)}
    )
    comment = {"Moodle": wrap_moodle_comment("Good"), "Canvas": "", "Blackboard": "<p>Good</p>"}[platform]
    assert parse_uploaded_grades(platform, content) == {zoe: (13.33, comment), ming: (0, "")}
    assert (roster.maximum, roster.suffix) == (20, ".xls" if platform == "Blackboard" else ".csv")


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("separator", ",;\t")
def test_upload_has_separator_and_encoding_that_platform_imports(read_rows, platform, encoding, separator):
    rows = ROW_FACTORIES[platform](LATIN_STUDENTS)
    roster = read_rows([*rows, [""] * len(rows[0])], encoding=encoding, delimiter=separator)
    supported_separators = {"Moodle": ",", "Canvas": ",;", "Blackboard": ",\t"}[platform]
    is_encoding_preserved = encoding == "utf-8-sig" or (encoding, platform) == ("utf-16", "Blackboard")
    delimiter = separator if separator in supported_separators else ","
    grades = {1: Grade(1, 2)} if platform == "Moodle" else {}  # Moodle's upload has only graded rows
    uploaded_rows = parse_csv(
        roster.fill_grades(grades), encoding if is_encoding_preserved else "utf-8", delimiter=delimiter
    )
    if grades:
        rows = [rows[0], [*rows[1][:5], "5.00", *rows[1][6:9], uploaded_rows[1][9], ""]]
    assert uploaded_rows == rows


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(
    st.sampled_from(["Moodle", "Blackboard"]),
    st.lists(st.text("=+@<>&\"\\',;\té李", min_size=1).filter(lambda line: line == line.strip()), min_size=1),
    st.floats(0, 7),
)
def test_upload_changes_only_grade_and_comment(tmp_path_factory, platform, lines, points):
    rows = ROW_FACTORIES[platform](STUDENTS, maximum=100)
    comment_index = rows[0].index("Feedback comments" if platform == "Moodle" else "Feedback to Learner")
    rows[2][comment_index] = "Said\nbefore"
    path = tmp_path_factory.mktemp("roster") / "roster.csv"
    path.write_bytes(encode_csv(rows))
    roster = read_roster(path)
    uploaded_rows = parse_csv(roster.fill_grades({1: Grade(points, 7, "\n".join(lines))}))
    grade_index = rows[0].index(roster.column)
    assert float(uploaded_rows[1][grade_index]) == pytest.approx(points * 100 / 7, abs=0.00501)
    assert uploaded_rows[1][comment_index][0] == "<"
    assert BeautifulSoup(uploaded_rows[1][comment_index], "html.parser").get_text("\n") == "\n".join(lines)
    rows[1][grade_index] = uploaded_rows[1][grade_index]
    rows[1][comment_index] = uploaded_rows[1][comment_index]
    if platform == "Blackboard":
        rows[1][-1] = "HTML"
    else:
        modified_index = rows[0].index("Last modified (grade)")
        rows[1][modified_index] = uploaded_rows[1][modified_index]
        del rows[2:]
    assert uploaded_rows == rows


def test_moodle_german_worksheet_is_matched_and_filled(read_rows, make_download):
    header = ["ID", "Vollständiger Name", "Status", "Bewertung", "Bestwertung", "Feedback als Kommentar"]
    roster = read_rows(
        [header, ["Teilnehmer/in12", "Zoë Ü", "Zur Bewertung abgegeben - 5 Minuten zu spät", "", "15,00", ""]]
    )
    [zoe] = roster.match(make_download(["Zoë Ü_12_assignsubmission_file/hw.ipynb"])).submissions
    assert zoe.late == "5 Minuten zu spät"
    assert parse_csv(roster.fill_grades({zoe.row: Grade(1, 2, "Gut")}))[1][3:] == [
        "7,50",
        "15,00",
        wrap_moodle_comment("Gut"),
    ]


@pytest.mark.parametrize(
    ("language", "status", "expected"),
    [
        ("en", "Submitted for grading - 2 hours 5 mins late - Graded - resubmitted", "2 hours 5 mins late"),
        ("de", "Zur Bewertung abgegeben - 2 Stunden 5 Minuten zu spät", "2 Stunden 5 Minuten zu spät"),
        ("de", "Zur Bewertung abgegeben - 2 Stunden später - Bewertet", "2 Stunden später"),
        ("fr", "Remis pour évaluation - En retard de 2 heures 5 min", "En retard de 2 heures 5 min"),
        ("es", "Enviado para calificar - 2 horas 5 minutos después", "2 horas 5 minutos después"),
        ("en", "No submission - Assignment is overdue by: 3 days", ""),
        ("de", "Keine Abgabe - Abgabeende überschritten seit: 3 Tage", ""),
        ("fr", "Pas de travail remis - Le devoir est en retard de 3 jours", ""),
        ("es", "Sin entrega - La Tarea está retrasada por: 3 días", ""),
        ("en", "Submitted for grading - Extension granted until: Wednesday, 6 January 2027, 2:17 PM", ""),
        ("de", "Zur Bewertung abgegeben - Verlängertes Abgabeende bis: Mittwoch, 6. Januar 2027, 14:17", ""),
        ("fr", "Remis pour évaluation - Prolongation accordée jusqu’au : mercredi 6 janvier 2027, 14:17", ""),
        ("es", "Enviado para calificar - Plazo ampliado hasta: miércoles, 6 de enero de 2027, 14:17", ""),
    ],
)
def test_moodle_lateness_in_each_language(read_rows, language, status, expected):
    [entry] = read_rows(make_localized_moodle_rows(language, status)).layout.entries
    assert (entry.late, entry.notes) == (expected, ())


@pytest.mark.parametrize(
    ("language", "status", "expected_note"),
    [
        ("en", "Draft (not submitted)", "a draft"),
        ("de", "Entwurf (nicht abgegeben)", "a draft"),
        ("fr", "Brouillon (non remis)", "a draft"),
        ("es", "Borrador (no enviado)", "a draft"),
        # Moodle computes this lateness from the time at which the attempt was reopened.
        ("en", "Reopened - 3 days late", "reopened"),
        ("de", "Erneut geöffnet - 3 Tage zu spät", "reopened"),
        ("fr", "Rouvert - En retard de 3 jours", "reopened"),
        ("es", "Reabierto - 3 días después", "reopened"),
    ],
)
def test_moodle_draft_and_reopened_states_in_each_language(read_rows, language, status, expected_note):
    [entry] = read_rows(make_localized_moodle_rows(language, status)).layout.entries
    [note] = entry.notes
    assert note.startswith(expected_note) and entry.late == ""


@pytest.mark.parametrize("language", MOODLE_WORKSHEETS)
def test_moodle_locked_grade_is_noted_and_not_uploaded(read_rows, make_download, language):
    """Moodle would keep the locked grade, but import a comment that states another total."""
    rows = make_localized_moodle_rows(language, is_locked=True)
    roster = read_rows(rows)
    [submission] = roster.match(make_download(make_moodle_files(LATIN_STUDENTS))).submissions
    assert "locked" in submission.notes[0]
    assert parse_csv(roster.fill_grades({1: Grade(1, 2, "Total: 1 of 2")})) == rows[:1]


@pytest.mark.parametrize("language", MOODLE_WORKSHEETS)
def test_moodle_upload_has_the_export_time_as_last_modified(read_rows, language):
    """Moodle skips a row unless `strtotime` parses this cell to a time after the grade's last change."""
    start_time = datetime.now(UTC).replace(microsecond=0)
    row = parse_csv(read_rows(make_localized_moodle_rows(language)).fill_grades({1: Grade(1, 2)}))[1]
    modified_time = datetime.strptime(row[9], "%Y-%m-%d %H:%M:%S UTC").replace(tzinfo=UTC)
    assert start_time <= modified_time <= datetime.now(UTC)


def test_moodle_upload_omits_ungraded_rows(read_rows):
    """Moodle exports a comment without its HTML, and would import that text over the original."""
    rows = make_moodle_rows(STUDENTS)
    rows[2][-1] = "See the rules.x < y"
    uploaded_rows = parse_csv(read_rows(rows).fill_grades({3: Grade(1, 2)}))
    assert [row[0] for row in uploaded_rows] == ["Identifier", "Participant 7003"]


def test_moodle_upload_has_no_backslash_before_a_quote(read_rows):
    """Moodle's CSV parser treats that backslash as an escape character."""
    header, row = make_localized_moodle_rows("en")
    roster = read_rows([[*header, "Online text"], [*row, 'a \\"b", c\\']])
    comment = r'Write \"a\", not \\"b'
    content = roster.fill_grades({1: Grade(1, 2, comment)})
    assert b'\\"' not in content
    assert BeautifulSoup(parse_csv(content)[1][10], "html.parser").get_text() == comment


def test_moodle_comment_is_excluded_from_the_emoticon_filter(read_rows):
    content = read_rows(make_moodle_rows(STUDENTS)).fill_grades({1: Grade(1, 2, "Use f(y) and g(n)")})
    comment = BeautifulSoup(parse_csv(content)[1][-1], "html.parser")
    assert comment.select_one("span.nolink").get_text() == "Use f(y) and g(n)"


@pytest.mark.parametrize(
    ("maximum", "expected_grade"), [("1,000.00", "500.00"), ("1.000,00", "500,00"), ("5", "2.50")]
)
def test_canvas_upload_preserves_decimal_separator_and_excused_students(
    read_rows, make_download, maximum, expected_grade
):
    rows = make_canvas_rows(STUDENTS)
    rows[2][5], rows[4][5] = maximum, "EX"
    roster = read_rows(rows)
    assert [row[5] for row in parse_csv(roster.fill_grades({3: Grade(1, 2), 4: Grade(1, 2)}))[2:6]] == [
        maximum,
        expected_grade,
        "EX",
        "",
    ]
    assert "excused" in roster.match(make_download(["bben_31002_555_hw.ipynb"])).submissions[0].notes[0]


def test_blackboard_thousands_separator_is_not_read_as_decimal(read_rows):
    rows = make_blackboard_rows(STUDENTS)
    rows[0][7], rows[2][7] = "HW [Total Pts: 1,000 Score] |1", "1,000"
    assert parse_csv(read_rows(rows).fill_grades({1: Grade(1, 4)}))[1][7] == "250.00"


def test_several_assignments_require_column_option(read_rows):
    rows = [[*row, row[5]] for row in make_canvas_rows(STUDENTS)]
    rows[0][-1] = "HW_10 (5679)"
    for title, problem in [(None, "several assignments"), ("HW", "no assignment 'HW'")]:
        with pytest.raises(
            ValueError, match=rf"{problem}.*--column to one of 'HW_1 \(5678\)', 'HW_10 \(5679\)'$"
        ):
            read_rows(rows, title)
    assert [read_rows(rows, title).column for title in ["hw_1", "HW_10 (5679)"]] == [
        "HW_1 (5678)",
        "HW_10 (5679)",
    ]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "not the header"),
        (b"name,mark\nanna,1\n", "not the header"),
        (make_zip({"xl/workbook.xml": b""}), "workbook"),
        (encode_csv(make_moodle_rows({})), "no students"),
        (encode_csv(make_moodle_rows(STUDENTS)) + b"x," * 20, "line 6 has more cells"),
        (encode_csv(make_moodle_rows(STUDENTS)) + b'Participant 9,"cut', "unexpected end"),
        (
            encode_csv(make_moodle_rows(STUDENTS)).replace(b"Maximum grade", b"Scale"),
            "does not accept points",
        ),
        (encode_csv(make_canvas_rows(STUDENTS, maximum=0)), "does not accept points"),
        (encode_csv(make_canvas_rows(STUDENTS)).replace(b"10.00", b""), "does not accept points"),
        (
            encode_csv(make_blackboard_rows(STUDENTS)).replace(b"Score", b"Percentage"),
            "does not accept points",
        ),
        (encode_csv(make_canvas_rows(STUDENTS)).replace(b" (5678)", b""), "no assignment column"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_roster_is_rejected(tmp_path, content, reason):
    (tmp_path / "roster.csv").write_bytes(content)
    with pytest.raises(ValueError, match=reason):
        read_roster(tmp_path / "roster.csv")


def test_download_from_another_platform_is_rejected(read_rows, make_download):
    with pytest.raises(ValueError, match="from Moodle, but the roster is from Canvas"):
        read_rows(make_canvas_rows(STUDENTS)).match(make_download(make_moodle_files(STUDENTS)))


def test_moodle_grade_above_maximum_is_rejected(read_rows):
    with pytest.raises(ValueError, match="ignore a grade of 4 out of 3"):
        read_rows(make_moodle_rows(STUDENTS)).fill_grades({1: Grade(4, 3)})


def test_moodle_group_id_is_not_matched_as_participant_id(read_rows, make_download):
    groups = dict(zip(STUDENTS, ["Team_A", "Team B", "Team_A", "Team C"], strict=True))
    names = ["Team A_7002_assignsubmission_file/hw.ipynb", "Team D_7004_assignsubmission_file/hw.ipynb"]
    download = read_rows(make_moodle_rows(STUDENTS, groups=groups)).match(make_download(names))
    assert get_rows_by_key(download) == {"7002": 1, "7002-7003": 3, "7004": None}
    assert len({submission.key for submission in download.submissions}) == 5
    assert download.submissions[1].files == download.submissions[0].files
    assert download.submissions[1].notes == ("handed in by the group Team_A",)


@pytest.mark.parametrize("group", ["Q&A: R/D", "p < 0.05", "第三组"])
def test_moodle_group_name_with_special_characters_is_matched(read_rows, make_download, group):
    name = f"{clean_moodle_name(group, is_group=True)}_2_assignsubmission_file/hw.ipynb"
    download = read_rows(make_moodle_rows(LATIN_STUDENTS, groups=dict.fromkeys(LATIN_STUDENTS, group))).match(
        make_download([name])
    )
    assert get_rows_by_key(download) == {"2": 1, "2-7002": 2}


@pytest.mark.parametrize("name", ["Participant", "Team A-Zoë Ünal", "Ünal Zoë z123"])
def test_moodle_anonymous_and_extended_names_are_matched(read_rows, make_download, name):
    download = read_rows(make_moodle_rows(STUDENTS)).match(
        make_download([f"{name}_7001_assignsubmission_file/hw.ipynb"])
    )
    assert get_rows_by_key(download) == {"7001": 1}


def test_canvas_possible_group_submission_is_noted(read_rows, make_download):
    download = read_rows(make_canvas_rows(STUDENTS)).match(make_download(["teama_31002_555_hw.ipynb"]))
    assert "if that is a group" in download.submissions[0].notes[0]


def test_moodle_export_is_matched_by_name_unless_ambiguous(read_rows, make_download):
    rows = make_moodle_export_rows(STUDENTS)
    rows[2][:2] = rows[3][:2]
    roster = read_rows(rows)
    download = roster.match(make_download(make_moodle_files(STUDENTS)))
    assert get_rows_by_key(download) == {"7001": 1, "7003": None, "7004": 4}
    assert download.unmatched == ["hw.ipynb (明 李, 7003): matches 2 students in the roster"]
    empty_notes = [submission.notes for submission in download.submissions if not submission.files]
    assert empty_notes == [("an unmatched submission may be theirs",)] * 2
    rows[1][6:8] = "2.00", wrap_moodle_comment("Good")
    assert parse_csv(roster.fill_grades({1: Grade(2, 3, "Good")})) == rows[:2]


@pytest.mark.parametrize(
    "expected_rows",
    [
        {"zoe_0004200_hw": 1, "S_0001": 2, "0004202/hw": 3},
        {"Zoë Ünal": None, "4200": None, "00042001": None, "xs_0001": None},
        {"0004200_0004201": None, "0004202_a": None, "0004202_b": None, "s_0003_0004203": 4},
    ],
)
def test_plain_submission_is_matched_only_by_exact_id(read_rows, make_download, expected_rows):
    download = read_rows(make_blackboard_rows(STUDENTS)).match(
        make_download(f"{key}.ipynb" for key in expected_rows)
    )
    assert get_rows_by_key(download) == expected_rows
    assert len(download.unmatched) == list(expected_rows.values()).count(None)
    assert sorted(submission.row for submission in download.submissions if submission.row) == [1, 2, 3, 4]
