"""The marking page: its rendering, its session and its server, and its use from the keyboard in Chromium."""

import base64
import csv
import io
import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPMessage
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from vemlib.grading.grade_store import GradeStore
from vemlib.grading.manual import page_data, rendering
from vemlib.grading.manual.background_export import BackgroundExporter
from vemlib.grading.manual.session import MarkingSession, StaleAnswerError
from vemlib.grading.models import QuestionRecord, StudentRecord, SubmissionResult

ROOT = Path(__file__).parents[2]
NAMES = ["Amara", "Bruno", "Chiyo", "Dmitri", "Eszter"]
HTML_MARKUP = '<script>document.title = "ran"</script> <img src=x onerror="alert(1)"> ![](https://example.invalid/a.png)'


def make_png():
    buffer = io.BytesIO()
    Image.new("RGB", (60, 40), "teal").save(buffer, "png")
    return buffer.getvalue()


PNG_BYTES = make_png()
IMAGE_URL = f"data:image/png;base64,{base64.b64encode(PNG_BYTES).decode()}"


def make_cell(source, kind="markdown", **fields):
    return {"kind": kind, "source": source, "pictures": {}, "outputs": []} | fields


def write_class(table_path, **answers):
    """Write the records of a class, as `vemlib grade` does, with these answers to `why` for some students."""
    questions = [
        QuestionRecord("width", 2, False, "Return the width.", [make_cell("np.exp(-u / 2)", "code")]),
        QuestionRecord(
            "why",
            3,
            True,
            r"Why is $\sigma > 0$?",
            [make_cell("It is an exponential.")],
            "- 3 for the reason",
        ),
    ]
    store = GradeStore(table_path, "homework", questions, [])
    for number, name in enumerate(NAMES):
        why = answers.get(name, f"Answer {number}: $e^u > 0$")
        files = (f"{name}.pdf", f"{name}.html", f"{name}.png", f"notes.{name}")
        student = StudentRecord(
            name, name, f"0077{number}x", files, notes=(f"{name}.pdf",), digest=f"{name}{len(why)}"
        )
        cells = {
            "width": [make_cell("u < 2", "code", outputs=[{"text": "<b>out</b>"}, {"picture": IMAGE_URL}])],
            "why": [make_cell(why, pictures={f"{name}.png": IMAGE_URL})],
        }
        store.save_result(
            student.digest,
            SubmissionResult(cells, {"width": "That is the variance." if number < 2 else None}),
        )
        store.get_files_directory(student).mkdir(exist_ok=True)
        for file in files:
            (store.get_files_directory(student) / file).write_bytes(PNG_BYTES)
        store.students.append(student)
    store.save()


@pytest.fixture
def table_path(tmp_path):
    write_class(tmp_path / "marks.csv")
    return tmp_path / "marks.csv"


def read_saved_marks(table_path):
    """Return the student, question, points and comment of each entry in the mark log."""
    path = table_path.with_name("marks_manual.jsonl")
    entries = map(json.loads, path.read_bytes().splitlines() if path.exists() else [])
    return [(entry["student"], entry["question"], entry["points"], entry["comment"]) for entry in entries]


def read_totals(table_path):
    return [row["total"] for row in csv.DictReader(table_path.read_text(encoding="utf-8-sig").splitlines())]


def render_and_parse(source, pictures=None):
    return BeautifulSoup(rendering.render_markdown(source, pictures), "html.parser")


@pytest.mark.parametrize(
    ("source", "display", "text"),
    [
        ("so $a_1 * b_2 * c$.", "inline", "a1*b2*c"),
        (r"so \(a < b\).", "inline", "a<b"),
        (r"$95% = 95\%$", "inline", "95%=95%"),
        (r"so \[ \alpha \] holds", "block", "α"),
        ("$$\na\n- b\n=\nc\n$$", "block", "a−b=c"),
        ("$$\\begin{aligned} a &= b \\\\\n &= c \\end{aligned}$$", "block", "a=b=c"),
        ("\\begin{align}\na &= b \\\\[2pt]\n&= c\n\\end{align}", "block", "a=b=c"),
        (r"\begin{equation} a \label{one} \end{equation}", "block", "a"),
        (r"$\mathbf w \boldsymbol\phi \mathbb E \mathcal N \mathbb{R}$", "inline", "𝐰𝝓𝔼𝒩ℝ"),
    ],
)
def test_formulas_are_typeset_as_students_type_them(source, display, text):
    [formula] = render_and_parse(source)("math")
    assert (formula["display"], formula.text.replace("∗", "*")) == (display, text)


@pytest.mark.parametrize(
    "source", ["$x^$", r"$\left( a$", r"$\newcommand{\a}{b} \a$", "costs $5", "<b>&amp</b>"]
)
def test_invalid_latex_and_html_are_displayed_verbatim(source):
    assert render_and_parse(source).text.strip() == source


def test_dollar_signs_in_code_are_not_formulas():
    page = render_and_parse("`$a$` and \\$b\\$\n\n    $c$\n\n```\n$d$\n```")
    assert page.text.split() == ["$a$", "and", "$b$", "$c$", "$d$"]


def test_every_formula_of_the_sheets_is_typeset():
    paths = list((ROOT / "notebooks/src/sheets").glob("*.py"))
    assert paths
    for path in paths:
        prose = "\n".join(re.findall(r"^# ?(.*)", path.read_text(encoding="utf-8"), re.MULTILINE))
        page = render_and_parse(prose)
        assert not page.select("code.unrendered") and "$" not in page.text
        assert not [formula.text for formula in page("math") if "\\" in formula.text]


DELIMITERS = ["$", "$$", "\\(", "\\)", "`", "```", "{", "}", '"', "<", "&", "![", "](", ")", "["]
TEXT_FRAGMENTS = ["x", "\ue000", "0", "\ue001", "javascript:", "\n", "\n\n"]
LATEX_FRAGMENTS = [r"\text{", r"\href{", r"\color{", r"\style{", r"\hspace{", r"$\text{</math><b>}$"]
SOURCE_FRAGMENTS = [HTML_MARKUP, IMAGE_URL, *DELIMITERS, *TEXT_FRAGMENTS, *LATEX_FRAGMENTS]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(SOURCE_FRAGMENTS), max_size=12).map("".join))
def test_student_text_is_rendered_only_as_allowlisted_html(source):
    answer = [
        make_cell(source, pictures={"x": source}),
        make_cell(source, "code", outputs=[{"text": source}]),
    ]
    for tag in BeautifulSoup(rendering.render_cells(answer), "html.parser")():
        assert tag.name in ("p", "pre", "code", "samp", "span", "img", "math") or tag.find_parent("math")
        assert tag.name.startswith("m") or not tag.find_parent("math")
        assert not [name for name in tag.attrs if name.startswith(("on", "href", "style", "mathcolor"))]
        assert tag.get("src", IMAGE_URL).startswith(IMAGE_URL)


def test_each_attached_image_is_rendered_once():
    page = render_and_parse(
        "![a](attachment:my%20photo.png)", {"my photo.png": IMAGE_URL, "unused.png": IMAGE_URL}
    )
    assert [image["src"] for image in page("img")] == [IMAGE_URL, IMAGE_URL]


def get_view(session, handle="", hide_names=False):
    return page_data.build_view(session, "why", handle, hide_names)


def save_mark(session, points, answer=None):
    """Save a mark for `answer` to the question "why", by default for the first unmarked answer."""
    answer = answer or get_view(session)["answer"]
    session.reload_if_changed()
    session.save_mark("why", answer["handle"], answer["version"], points, "")


@pytest.mark.parametrize("points", ["4", "-1", "nan", "1e0", "1_0", "two", "1,2,3"])
def test_invalid_points_are_rejected(table_path, points):
    with pytest.raises(ValueError, match="from 0 to 3"):
        save_mark(MarkingSession(table_path), points)
    assert read_saved_marks(table_path) == []


def test_a_mark_is_rejected_if_the_answer_changed_after_it_was_displayed(table_path):
    session = MarkingSession(table_path)
    answer = get_view(session)["answer"]
    write_class(table_path, Amara="Another answer")
    with pytest.raises(StaleAnswerError):
        save_mark(session, "3", answer)
    assert read_saved_marks(table_path) == []


def test_a_mark_from_another_session_is_loaded(table_path):
    session, other_session = MarkingSession(table_path), MarkingSession(table_path)
    save_mark(other_session, "1")
    session.reload_if_changed()
    assert get_view(session)["students"][0]["points"] == 1


def test_hiding_names_omits_them_and_shuffles_the_students(table_path):
    session = MarkingSession(table_path)
    handles = [student["handle"] for student in get_view(session)["students"]]
    assert len(handles) == len(NAMES)
    for handle in handles:
        assert re.search("|".join(NAMES), json.dumps(get_view(session, handle)))
        assert not re.search(
            "|".join([*NAMES, r"0077\dx"]), json.dumps(get_view(session, handle, hide_names=True)), re.I
        )
    shuffled = [student["handle"] for student in get_view(session, hide_names=True)["students"]]
    assert shuffled != handles and sorted(shuffled) == sorted(handles)


def test_a_failed_export_is_reported_until_an_export_succeeds(table_path):
    exporter = BackgroundExporter(MarkingSession(table_path))
    temporary_path = table_path.with_name(".marks.csv.part")
    temporary_path.mkdir()  # so that the table cannot be written
    exporter.export()
    assert "marks.csv" in exporter.get_status(hide_names=False)["failure_message"]
    assert "terminal" in exporter.get_status(hide_names=True)["failure_message"]
    temporary_path.rmdir()
    exporter.export()
    assert not exporter.failure_message and read_totals(table_path) == [""] * 5


@contextmanager
def run_server(table_path):
    """Run the marking server in a new process, and yield the process and its URL."""
    code = "import sys, pathlib, vemlib.grading.manual.server as server; "
    code += "sys.exit(server.serve_marking_page(pathlib.Path(sys.argv[1]), 0, False))"
    with subprocess.Popen(
        [sys.executable, "-c", code, table_path], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()


class Response(NamedTuple):
    status: int
    headers: HTTPMessage
    content: bytes


def send_request(url, body=None, **headers):
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc)
    connection.request("POST" if body else "GET", f"{parts.path}?{parts.query}", body, headers)
    response = connection.getresponse()
    return Response(response.status, response.headers, response.read())


@pytest.mark.integration
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_the_server_accepts_only_authorized_requests_and_exports_on_exit(table_path):
    with run_server(table_path) as (process, url):
        answer = json.loads(send_request(f"{url}view").content)["answer"]
        query = {"question": "why", "student": answer["handle"]}
        mark = urlencode(query | {"version": answer["version"], "points": "2,5"})
        assert send_request(f"{url[:-2]}/mark", mark).status == 403
        assert send_request(f"{url}mark", mark, Host="example.invalid").status == 403
        assert send_request(f"{url}mark", mark, Origin="http://example.invalid").status == 403
        assert read_saved_marks(table_path) == []

        def request_file(name, hide_names="false"):
            return send_request(f"{url}file?{urlencode(query | {'name': name, 'hide_names': hide_names})}")

        assert request_file("Amara.pdf").headers["Content-Type"] == "application/pdf"
        assert request_file("Amara.html").headers["Content-Type"] == "application/octet-stream"
        assert request_file("../outcome.json").status == 404
        status, headers, content = request_file("file-3.png", "true")
        assert (status, content) == (200, PNG_BYTES) and "Amara" not in str(headers)

        assert send_request(f"{url}mark", mark).status == 200
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
    assert read_totals(table_path) == ["2.5", "", "", "", ""]


@pytest.fixture
def server(table_path):
    with run_server(table_path) as (process, url):
        yield SimpleNamespace(process=process, url=url)


@pytest.fixture
def marking_page(page, server):
    """The marking page, loaded in Chromium. The test fails if the page raises a JavaScript error."""
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(server.url)
    wait_until_idle(page)
    yield page
    assert not errors


def wait_until_idle(page):
    page.wait_for_selector("#mark[aria-busy=false]")


def send_keys(page, *inputs):
    """Press each input that names a key, and type any other. After each, wait until the page is idle."""
    for keys in inputs:
        if re.fullmatch(r"Enter|Tab|(Alt|Control)\+.*", keys):
            page.keyboard.press(keys)
        else:
            page.keyboard.type(keys)
        wait_until_idle(page)


def get_selected_student(page):
    return page.locator("#students option:checked").text_content()


@pytest.mark.browser
def test_a_class_is_marked_from_the_keyboard(marking_page, table_path):
    send_keys(marking_page, "1,5", "Tab", "No reason.", "Enter", "2", "Tab", "A sign is wrong.", "Enter")
    send_keys(marking_page, "Alt+2", "Enter", "7", "Enter")
    assert marking_page.inner_text("#message") == "Not saved: the points must be a number from 0 to 3, not 7."
    send_keys(marking_page, "3", "Enter", "Alt+1", "Enter")
    assert marking_page.inner_text("#message").endswith("Every answer is marked.")
    send_keys(marking_page, "Alt+Shift+ArrowUp", "Alt+ArrowDown")
    assert marking_page.inner_text("#automatic") == "Automatic mark: 0. That is the variance."
    send_keys(marking_page, "1", "Enter", "Alt+r", "Alt+ArrowDown", "2", "Enter")
    assert read_saved_marks(table_path) == [
        ("Amara", "why", 1.5, "No reason."),
        ("Bruno", "why", 2, "A sign is wrong."),
        ("Chiyo", "why", 1.5, "No reason."),
        ("Dmitri", "why", 3, ""),
        ("Eszter", "why", 1.5, "No reason."),
        ("Amara", "width", 1, ""),
        ("Amara", "width", None, ""),
        ("Bruno", "width", 2, ""),
    ]
    marking_page.get_by_text("Export: up to date").wait_for()
    assert read_totals(table_path) == ["1.5", "4.0", "3.5", "5.0", "3.5"]
    send_keys(marking_page, "Alt+o")
    assert re.search(r"why\s+5 of 5\s+20%\s+1.9 of 3\s+3× No reason.", marking_page.inner_text("#overview"))


@pytest.mark.browser
def test_a_draft_persists_after_navigation_a_reload_and_a_server_shutdown(marking_page, server, table_path):
    send_keys(marking_page, "2", "Tab", "Half done", "Alt+ArrowDown")
    assert marking_page.input_value("#comment") == ""
    send_keys(marking_page, "Alt+ArrowUp")
    marking_page.reload()
    wait_until_idle(marking_page)
    server.process.kill()
    server.process.wait()
    send_keys(marking_page, "Enter")
    assert "The server is gone" in marking_page.inner_text("#error-banner")
    assert marking_page.inner_text("#message").startswith("Not saved")
    assert (marking_page.input_value("#points"), marking_page.input_value("#comment")) == ("2", "Half done")
    assert (
        get_selected_student(marking_page) == "Amara 00770x: not saved" and read_saved_marks(table_path) == []
    )


@pytest.mark.browser
def test_a_changed_answer_is_shown_before_its_mark_counts(marking_page, table_path):
    send_keys(marking_page, "1", "Enter", "2")
    write_class(table_path, Amara="Later work", Bruno=HTML_MARKUP)
    send_keys(marking_page, "Enter")
    assert len(read_saved_marks(table_path)) == 1 and "<script>" in marking_page.inner_text("#answer")
    assert marking_page.title() == "Marking homework"
    send_keys(marking_page, "Enter", "Alt+ArrowUp", "Alt+ArrowUp")
    assert get_selected_student(marking_page) == "Amara 00770x: changed" and marking_page.is_visible(
        "#stale-warning"
    )
    send_keys(marking_page, "Enter", "Alt+ArrowUp", "Alt+ArrowUp")
    assert get_selected_student(marking_page) == "Amara 00770x: 1" and not marking_page.is_visible(
        "#stale-warning"
    )


@pytest.mark.browser
def test_hiding_names_clears_the_page_and_is_remembered(marking_page):
    send_keys(marking_page, "1", "Enter", "Alt+n")
    assert not re.search("|".join(NAMES), marking_page.content())
    marking_page.reload()
    wait_until_idle(marking_page)
    assert get_selected_student(marking_page).startswith("Student ")
    marking_page.wait_for_function(
        "() => [...document.images].filter(image => image.naturalWidth === 60).length === 2"
    )


@pytest.mark.browser
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_reports_no_serious_accessibility_violation(marking_page, scheme):
    if not (axe := ROOT / "node_modules/axe-core/axe.min.js").exists():
        pytest.skip("axe-core is not installed: run `npm ci`")
    marking_page.emulate_media(color_scheme=scheme)
    marking_page.evaluate(axe.read_text(encoding="utf-8"))
    for inputs in [("1", "Tab", "Why?", "Enter", "9", "Enter"), ("Alt+Shift+ArrowUp",), ("Alt+o",)]:
        send_keys(marking_page, *inputs)
        violations = marking_page.evaluate("async () => (await axe.run()).violations")
        assert not [violation for violation in violations if violation["impact"] in ("serious", "critical")]
