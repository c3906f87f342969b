"""Relate a grading run to the earlier runs in the same output: which sheet it is, and who was graded before."""

from collections import defaultdict
from dataclasses import fields, replace
from pathlib import Path

from vemlib.grading.grade_store import GradeStore
from vemlib.grading.lms import Download, Submission
from vemlib.grading.models import QuestionRecord, StudentRecord

NOT_REGRADED_NOTE = "graded earlier, and not graded again, because the files were not stored"


def load_store(
    table_path: Path, sheet_name: str, questions: list[QuestionRecord], replace_class: bool
) -> GradeStore:
    """Return the store of a sheet, with the students whom earlier runs into `table_path` have graded on it.

    A stored class is of this sheet if most questions are unchanged, whatever the file is called. If that is
    ambiguous, raise a `ValueError`, unless `replace_class` says that this is a new version of the sheet.
    """
    stored_classes = load_stored_classes(table_path)
    fractions = [compute_unchanged_fraction(questions, stored.questions) for stored in stored_classes]
    for fraction, stored in sorted(zip(fractions, stored_classes, strict=True), key=lambda pair: -pair[0]):
        stored_names = {stored.sheet_name, *stored.former_names}
        common_names = {question.name for question in questions} & {other.name for other in stored.questions}
        if fraction < 0.5 and not (common_names and sheet_name in stored_names):
            continue
        if fraction <= 0.5 and not replace_class:
            raise ValueError(
                f"{table_path} has marks for the sheet {stored.sheet_name!r}, but only {fraction:.0%} of its "
                "questions are unchanged. For a different sheet, give another --out. For a new version of "
                "that sheet, give --replace and the whole class's submissions"
            )
        others = [other for other in stored_classes if other is not stored]
        former_names = sorted(stored_names - {sheet_name})
        return GradeStore(
            table_path, sheet_name, questions, stored.students, stored.settings, former_names, others
        )
    return GradeStore(table_path, sheet_name, questions, [], other_classes=stored_classes)


def load_stored_classes(table_path: Path) -> list[GradeStore]:
    """Return one store for each sheet that has been graded into `table_path`, starting with the latest."""
    if not GradeStore.exists(table_path):
        return []
    latest = GradeStore.load(table_path)
    return [replace(latest, other_classes=[]), *latest.other_classes]


def compute_unchanged_fraction(
    questions: list[QuestionRecord], earlier_questions: list[QuestionRecord]
) -> float:
    """Return the fraction of the shorter list that recurs under its name, with the same prompt or model answer."""
    if questions == earlier_questions:
        return 1.0
    earlier_by_name = {question.name: question for question in earlier_questions}
    unchanged_count = 0
    for question in questions:
        if earlier := earlier_by_name.get(question.name):
            has_same_prompt = bool(question.prompt) and question.prompt == earlier.prompt
            has_model = any(cell["source"].strip() for cell in question.model_answer)
            unchanged_count += has_same_prompt or (
                has_model and question.model_answer == earlier.model_answer
            )
    return unchanged_count / max(1, min(len(questions), len(earlier_questions)))


def share_group_marks(store: GradeStore, earlier: Download) -> None:
    """Copy to each member the manual marks that a group was given before a roster identified its members."""
    unidentified_keys = {
        previous.download_key: previous.key for previous in earlier.submissions if not previous.roster_ids
    }
    for student in store.students:
        if student.is_group and student.download_key in unidentified_keys:
            store.copy_manual_marks(unidentified_keys[student.download_key], student)


def restore_download(store: GradeStore) -> Download:
    """Return the submissions of an earlier run, with the paths of their stored files."""
    submissions = [restore_submission(store, student) for student in store.students if student.files]
    return Download(store.settings.get("platform", ""), submissions)


def restore_submission(store: GradeStore, student: StudentRecord) -> Submission:
    """Return the submission of `student`, without the row and the notes that the earlier roster gave it."""
    submission = Submission(**{field.name: getattr(student, field.name) for field in fields(Submission)})
    notes = tuple(note for note in student.notes if note not in (*student.roster_notes, NOT_REGRADED_NOTE))
    can_regrade = store.get_files_directory(student).is_dir()
    return replace(
        submission,
        files=store.locate_stored_files(student),
        notes=notes if can_regrade else (*notes, NOT_REGRADED_NOTE),
        roster_notes=(),
        row=None,
        digest="" if can_regrade else student.digest,
    )


def infer_former_names(store: GradeStore) -> list[str]:
    """Return the sheet names in the mark log that no stored class has, but whose marks fit the answers in `store`.

    A name fits if more than half of its marks were given to an identical, non-empty answer.
    """
    known_names = set()
    for stored_class in [store, *store.other_classes]:
        known_names |= {stored_class.sheet_name, *stored_class.former_names}
    answer_digests = compute_answer_digests(store)
    matches_by_name = defaultdict(list)
    for entry in store.mark_log.read_entries():
        digest = answer_digests.get((entry["student"], entry["question"]))
        if digest and entry["sheet"] not in known_names:
            matches_by_name[entry["sheet"]].append(entry.get("answer") == digest)
    return [name for name, matches in matches_by_name.items() if 2 * sum(matches) > len(matches)]


def compute_answer_digests(store: GradeStore) -> dict[tuple[str, str], str]:
    """Return the digest of each non-empty answer, by student key and question name."""
    return {
        (student.key, question.name): store.compute_answer_digest(student, question)
        for student in store.students
        for question in store.questions
        if store.get_result(student).answers.get(question.name)
    }
