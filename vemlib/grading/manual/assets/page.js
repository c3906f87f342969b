// The event handlers of the marking page, and the requests that they send to the server.
import { deleteCurrentDraft, listUnfinishedHandles, loadCurrentDraft, storeCurrentDraft } from "./drafts.js";
import {
  getElement,
  renderExportStatus,
  renderOverview,
  renderProgress,
  renderView,
  showErrorBanner,
  showMessage,
} from "./render.js";

const SERVER_UNAVAILABLE_MESSAGE =
  "The server is gone, so nothing can be saved. Run `vemlib mark` again, and open the address that it prints.";
const HIDE_NAMES_STORAGE_KEY = "hide names";
const REQUEST_TIMEOUT_MS = 60_000;
const STATUS_POLL_INTERVAL_MS = 1000;
const SCROLL_FRACTION = 0.8; // of a pane's height, for Page Up and Page Down
const HTTP_BAD_REQUEST = 400;
const HTTP_FORBIDDEN = 403;
const HTTP_CONFLICT = 409;
const STEP_BY_ARROW_KEY = { ArrowDown: 1, ArrowUp: -1 };
const STEP_BY_PAGE_KEY = { PageDown: 1, PageUp: -1 };
const CONTROL_ID_BY_KEY_CODE = { KeyN: "hide-names", KeyO: "open-overview", KeyR: "restore" };

const form = getElement("mark");
const pointsInput = getElement("points");
const commentInput = getElement("comment");
const hideNamesCheckbox = getElement("hide-names");

let view; // the displayed data, from `page_data.build_view`
let actionQueue = Promise.resolve();
let queuedActionCount = 0;

/** Send a request and return its JSON. If the server rejects it, throw an error with the HTTP `status`. */
async function fetchJson(route, query, options) {
  const url = `${route}?${new URLSearchParams({ hide_names: hideNamesCheckbox.checked, ...query })}`;
  const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  const response = await fetch(url, { signal, ...options }).catch(() => null);
  if (!response || response.status === HTTP_FORBIDDEN) {
    showErrorBanner(SERVER_UNAVAILABLE_MESSAGE);
    throw new Error("the server is gone");
  }
  const content = await response.json();
  if (!response.ok) throw Object.assign(new Error(content.error), { status: response.status });
  return content;
}

/** Run `action` after the queued ones. The form is read-only meanwhile, so a mark goes to the displayed answer. */
function enqueueAction(action) {
  changeQueuedActionCount(1);
  actionQueue = actionQueue
    .then(action)
    .catch((error) => showMessage(`Failed: ${error.message}.`, true))
    .finally(() => changeQueuedActionCount(-1));
}

function changeQueuedActionCount(change) {
  queuedActionCount += change;
  const isBusy = queuedActionCount > 0;
  pointsInput.readOnly = isBusy;
  commentInput.readOnly = isBusy;
  form.ariaBusy = isBusy;
}

function focusPointsInput() {
  pointsInput.focus();
  pointsInput.select();
}

/** Fetch and display a student's answer. With an empty `handle`, the server selects the student. */
async function loadView(questionName, handle = "", shouldFocus = true) {
  const previousView = view;
  const hideNames = hideNamesCheckbox.checked;
  view = { ...(await fetchJson("view", { question: questionName, student: handle })), hideNames };
  renderView(view, previousView);
  const fragment = new URLSearchParams({ question: view.question.name, student: view.answer?.handle });
  history.replaceState(null, "", `#${fragment}`);
  if (shouldFocus) focusPointsInput();
}

function getCurrentStudentLabel() {
  return view.students.find((student) => student.handle === view.answer.handle).label;
}

/** Return the items from `startIndex` to the end, followed by those before it. */
function rotateArray(items, startIndex) {
  return [...items.slice(startIndex), ...items.slice(0, startIndex)];
}

/** Display another answer, with a warning if the current one has a draft. */
function navigateTo(questionName, handle, shouldFocus) {
  if (loadCurrentDraft(view)) {
    showMessage(`Not saved yet: what you typed for ${getCurrentStudentLabel()} waits there for Enter.`, true);
  } else {
    showMessage("");
  }
  return loadView(questionName, handle, shouldFocus);
}

/** Display the next student (`step` is 1) or the previous one (-1), wrapping around. */
function goToAdjacentStudent(step) {
  const index = view.students.findIndex((student) => student.handle === view.answer.handle);
  return navigateTo(view.question.name, view.students.at((index + step) % view.students.length)?.handle);
}

function getCurrentQuestionIndex() {
  return view.questions.findIndex((question) => question.name === view.question.name);
}

/** Display the next question (`step` is 1) or the previous one (-1), wrapping around. */
function goToAdjacentQuestion(step) {
  const question = view.questions.at((getCurrentQuestionIndex() + step) % view.questions.length);
  return navigateTo(question.name, view.answer?.handle);
}

/** Save the form's values, and return whether that succeeded. */
async function saveMark() {
  const { question, answer } = view;
  const points = pointsInput.value.trim();
  const body = new URLSearchParams({
    question: question.name,
    student: answer.handle,
    version: answer.version,
    points,
    comment: commentInput.value,
  });
  try {
    await fetchJson("mark", {}, { method: "POST", body });
  } catch (error) {
    showMessage(`Not saved: ${error.message}.`, true);
    if (error.status === HTTP_CONFLICT) await loadView(question.name, answer.handle);
    else if (error.status === HTTP_BAD_REQUEST) pointsInput.select();
    return false;
  }
  deleteCurrentDraft(view);
  showMessage(`Saved for ${getCurrentStudentLabel()}, ${question.name}: ${describeSavedPoints(points)}.`);
  renderExportStatus({ is_pending: true, messages: [] });
  return true;
}

function describeSavedPoints(points) {
  if (points) return `${points} of ${view.question.points}`;
  return view.answer.automatic_points === null ? "no points yet" : "the automatic mark";
}

/** Return the next other answer that needs a mark, as { questionName, handle }, or null. */
function findNextUnfinishedAnswer() {
  for (const question of rotateArray(view.questions, getCurrentQuestionIndex())) {
    let handles = question.handles;
    if (question.name === view.question.name) {
      handles = rotateArray(handles, handles.indexOf(view.answer.handle)).slice(1);
    }
    const unfinishedHandles = new Set(listUnfinishedHandles(view, question));
    const handle = handles.find((candidate) => unfinishedHandles.has(candidate));
    if (handle) return { questionName: question.name, handle };
  }
  return null;
}

/** Save the mark if it is edited or stale, and then display the next answer that needs a mark. */
async function saveAndAdvance() {
  if (view.answer.is_stale || loadCurrentDraft(view)) {
    if (!(await saveMark())) return;
  } else {
    showMessage("");
  }
  const next = findNextUnfinishedAnswer();
  if (next) {
    await loadView(next.questionName, next.handle);
    return;
  }
  await loadView(view.question.name, view.answer.handle);
  if (view.questions.every((question) => listUnfinishedHandles(view, question).length === 0)) {
    getElement("message").append(" Every answer is marked.");
  }
}

function updateDraft() {
  storeCurrentDraft(view, pointsInput.value, commentInput.value);
  renderProgress(view);
}

/** Copy the earlier comment at `index`, and its points, into the form. */
function reuseComment(index) {
  if (queuedActionCount > 0 || !view.comments[index]) return;
  const { comment, points } = view.comments[index];
  commentInput.value = comment;
  if (points !== null) pointsInput.value = points;
  updateDraft();
  focusPointsInput();
}

/** Remove the manual points and comment, so that the autograder's mark applies. */
async function restoreAutomaticMark() {
  if (getElement("restore").hidden) return;
  pointsInput.value = "";
  commentInput.value = "";
  updateDraft();
  if (await saveMark()) await loadView(view.question.name, view.answer.handle);
}

async function openOverview() {
  renderOverview(await fetchJson("overview"));
  getElement("overview").showModal();
}

async function pollExportStatus() {
  const hideNames = hideNamesCheckbox.checked;
  const status = await fetchJson("status").catch(() => null);
  if (status && hideNames === hideNamesCheckbox.checked) {
    showErrorBanner(status.failure_message);
    renderExportStatus(status);
  }
  setTimeout(pollExportStatus, STATUS_POLL_INTERVAL_MS);
}

/** Handle Enter, Alt with an arrow key, Page Up and Page Down. Return whether the event was handled. */
function handleNavigationKey({ key, target, altKey, ctrlKey, shiftKey, repeat }) {
  if (key === "Enter" && !shiftKey && target.matches("#points, #comment")) {
    if (!repeat) form.requestSubmit(); // holding the key must not confirm marks that have not been read
    return true;
  }
  const arrowStep = STEP_BY_ARROW_KEY[key];
  if (altKey && arrowStep) {
    enqueueAction(() => (shiftKey ? goToAdjacentQuestion(arrowStep) : goToAdjacentStudent(arrowStep)));
    return true;
  }
  const pageStep = STEP_BY_PAGE_KEY[key];
  if (pageStep && !ctrlKey && form.contains(target)) {
    const pane = getElement(shiftKey ? "question-pane" : "answer-pane");
    pane.scrollBy(0, SCROLL_FRACTION * pageStep * pane.clientHeight);
    return true;
  }
  return false;
}

/** Handle Alt with a digit or a letter. Return whether the event was handled. */
function handleShortcutKey({ key, code, target, altKey, ctrlKey }) {
  // On macOS, Alt with a key types a symbol, which a comment may need.
  const isSymbolInComment = target === commentInput && !/^\w$/.test(key);
  if (!altKey || ctrlKey || isSymbolInComment) return false;
  if (/^Digit[1-9]$/.test(code)) {
    reuseComment(code.at(-1) - 1);
    return true;
  }
  const controlId = CONTROL_ID_BY_KEY_CODE[code];
  if (controlId) getElement(controlId).click();
  return Boolean(controlId);
}

form.oninput = updateDraft;
form.onsubmit = (event) => {
  event.preventDefault();
  if (queuedActionCount === 0) enqueueAction(saveAndAdvance);
};
getElement("previous").onclick = () => enqueueAction(() => goToAdjacentStudent(-1));
getElement("next").onclick = () => enqueueAction(() => goToAdjacentStudent(1));
getElement("restore").onclick = () => {
  if (queuedActionCount === 0) enqueueAction(restoreAutomaticMark);
};
getElement("students").onchange = ({ target: { value: handle } }) => {
  enqueueAction(() => navigateTo(view.question.name, handle, false));
};
getElement("questions").onclick = ({ target: { value: questionName } }) => {
  if (questionName) enqueueAction(() => navigateTo(questionName));
};
getElement("comments").onclick = ({ target }) => reuseComment(target.closest("button")?.value);
getElement("open-overview").onclick = () => enqueueAction(openOverview);
hideNamesCheckbox.onchange = () => {
  localStorage.setItem(HIDE_NAMES_STORAGE_KEY, hideNamesCheckbox.checked);
  showMessage("");
  getElement("export-messages").textContent = "";
  // The current student is not requested again, because their name was just displayed.
  enqueueAction(() => loadView(view.question.name));
};
document.onkeydown = (event) => {
  if (!view || getElement("overview").open || event.isComposing) return;
  if (handleNavigationKey(event) || handleShortcutKey(event)) event.preventDefault();
};

const initialFragment = new URLSearchParams(location.hash.slice(1));
hideNamesCheckbox.checked = localStorage.getItem(HIDE_NAMES_STORAGE_KEY) === "true";
enqueueAction(() => loadView(initialFragment.get("question") ?? "", initialFragment.get("student") ?? ""));
pollExportStatus();
