// Render the server's data. Only the cells that the server has sanitised are inserted as HTML; the rest is text.
import { getSavedValues, listUnfinishedHandles, loadCurrentDraft, loadDraft } from "./drafts.js";

const COMMENT_SHORTCUT_COUNT = 9;
const IMAGE_NAME_PATTERN = /\.(png|jpe?g|gif|webp)$/i;

export const getElement = (id) => document.getElementById(id);

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Set an element's text only if it differs, so that polling neither clears a selection nor repeats an alert. */
function updateText(id, text) {
  if (getElement(id).textContent !== text) getElement(id).textContent = text;
}

/** Show the outcome of the last action below the form. */
export function showMessage(text, isError = false) {
  Object.assign(getElement("message"), { textContent: text, className: isError ? "error" : "" });
}

/** Show a persistent error at the top of the page. An empty text hides it. */
export function showErrorBanner(text) {
  updateText("error-banner", text);
}

/** Render the whole page. Parts of the question that are the same in `previousView` are not replaced. */
export function renderView(view, previousView) {
  document.title = `Marking ${view.sheet}`;
  getElement("sheet").textContent = view.sheet;
  renderQuestion(view.question, previousView?.question);
  renderComments(view.comments);
  renderAnswer(view.answer);
  renderAutomaticMark(view.answer);
  renderForm(view);
  renderFiles(view);
  renderProgress(view);
}

function renderQuestion(question, previousQuestion) {
  getElement("title").textContent = `${question.name}, out of ${question.points}`;
  getElement("points-label").textContent = `Points, of ${question.points}`;
  for (const part of ["prompt", "rubric", "model"]) {
    if (question[part] !== previousQuestion?.[part]) getElement(part).innerHTML = question[part];
  }
  if (question.name !== previousQuestion?.name) getElement("question-pane").scrollTop = 0;
}

/** Render a button for each earlier comment, which copies it into the form. */
function renderComments(comments) {
  const items = comments.map(({ comment, points, count }, index) => {
    const shortcut = createElement("kbd", {}, index < COMMENT_SHORTCUT_COUNT ? `Alt ${index + 1}` : "");
    const prefix = points === null ? "" : `[${points}] `;
    const text = `${prefix}${comment} (${count}×)`;
    return createElement("li", {}, createElement("button", { value: index, title: comment }, shortcut, text));
  });
  getElement("comments").replaceChildren(...items);
}

function renderAnswer(answer) {
  const html = answer ? answer.html : "<p>Nobody has this question.</p>";
  getElement("answer").innerHTML = html || "<p>No answer.</p>";
  getElement("answer-pane").scrollTo(0, 0);
  getElement("notes").textContent = answer?.notes.join("; ") ?? "";
}

/** Render the autograder's points and hint, and the button that restores them. */
function renderAutomaticMark(answer) {
  const points = answer?.automatic_points ?? null;
  if (points === null) {
    getElement("automatic").textContent = "";
    getElement("restore").hidden = true;
    getElement("points").placeholder = "";
    return;
  }
  const override = answer.is_manual ? `, overruled with ${answer.points}` : "";
  getElement("automatic").textContent = `Automatic mark: ${points}${override}. ${answer.hint}`;
  getElement("restore").hidden = !answer.is_manual;
  getElement("points").placeholder = `${points} (auto)`;
}

/** Fill the form with the draft, or else with the saved mark. */
function renderForm(view) {
  const values = view.answer && (loadCurrentDraft(view) ?? getSavedValues(view.answer));
  getElement("mark").inert = !view.answer;
  getElement("points").value = values?.points ?? "";
  getElement("comment").value = values?.comment ?? "";
}

/** Render a link to each submitted file. For a written question, also display the images. */
function renderFiles({ question, answer, hideNames }) {
  const names = answer?.files ?? [];
  const getUrl = (name) => {
    const query = { question: question.name, student: answer.handle, hide_names: hideNames, name };
    return `file?${new URLSearchParams(query)}`;
  };
  getElement("files").replaceChildren(
    ...names.map((name) => createElement("a", { href: getUrl(name), target: "_blank" }, name)),
  );
  const imageNames = question.is_written ? names.filter((name) => IMAGE_NAME_PATTERN.test(name)) : [];
  getElement("images").replaceChildren(
    ...imageNames.map((name) => createElement("img", { src: getUrl(name), alt: name })),
  );
}

/** Render everything that depends on the drafts: both lists, the stale-mark warning and the save button. */
export function renderProgress(view) {
  getElement("questions").replaceChildren(
    ...view.questions.map((question) => createQuestionButton(view, question)),
  );
  getElement("students").replaceChildren(
    ...view.students.map((student) => createStudentOption(view, student)),
  );
  const draft = loadCurrentDraft(view);
  const isStale = view.answer?.is_stale || (draft && draft.seen !== view.answer.version);
  getElement("stale-warning").textContent = isStale
    ? "This answer or its worth has changed since you marked it. Enter confirms the mark."
    : "";
  getElement("save").textContent = draft ? "Save •" : "Save";
}

function createQuestionButton(view, question) {
  const totalCount = question.handles.length;
  const unfinishedCount = listUnfinishedHandles(view, question).length;
  const properties = {
    value: question.name,
    className: unfinishedCount ? "pending" : "",
    ariaCurrent: question.name === view.question.name,
  };
  return createElement(
    "button",
    properties,
    `${question.name} ${totalCount - unfinishedCount}/${totalCount}`,
  );
}

function createStudentOption(view, student) {
  const text = `${student.label}: ${describeMarkState(view, student)}`;
  return new Option(text, student.handle, false, student.handle === view.answer.handle);
}

function describeMarkState(view, student) {
  if (loadDraft(view, view.question.name, student.handle)) return "not saved";
  if (student.is_stale) return "changed";
  return student.points ?? "to mark";
}

/** Render the table with the statistics of each question. */
export function renderOverview(questionStatistics) {
  getElement("statistics").replaceChildren(...questionStatistics.map(createStatisticsRow));
}

function createStatisticsRow(statistics) {
  const markedCount = statistics.marked_count;
  const texts = [
    `${markedCount} of ${statistics.student_count}`,
    markedCount ? `${Math.round((100 * statistics.passed_count) / markedCount)}%` : "",
    markedCount ? `${statistics.mean_points.toFixed(1)} of ${statistics.max_points}` : "",
    statistics.mistakes.map(({ count, example }) => `${count}× ${example}`).join("\n"),
  ];
  const header = createElement("th", { scope: "row" }, statistics.name);
  return createElement("tr", {}, header, ...texts.map((text) => createElement("td", {}, text)));
}

export function renderExportStatus(status) {
  getElement("export").textContent = `Export: ${describeExportState(status)}`;
  const fallback = status.has_exported ? "Show names to read the export's report." : "";
  updateText("export-messages", status.messages.join("\n") || fallback);
}

function describeExportState(status) {
  if (status.failure_message) return "failed";
  if (status.is_pending) return "writing";
  return status.has_exported ? "up to date" : "after the next mark";
}
