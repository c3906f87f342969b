// Drafts: points and comments that have been typed but not saved. They are kept in localStorage, so that they
// persist across navigation, a reload and a restart of the server.
// A draft is { points, comment, seen }, where `seen` is the version of the answer that it was typed for.

function getStorageKey(view, questionName, handle) {
  return JSON.stringify([view.class_id, view.sheet, questionName, handle]);
}

/** Return the draft for a student's answer to a question, or null. */
export function loadDraft(view, questionName, handle) {
  return JSON.parse(localStorage.getItem(getStorageKey(view, questionName, handle)));
}

/** Return the draft for the displayed answer, or null. */
export function loadCurrentDraft(view) {
  return view.answer ? loadDraft(view, view.question.name, view.answer.handle) : null;
}

/** Return the form's values for the saved mark of `answer`. Automatic points leave the field empty. */
export function getSavedValues(answer) {
  return { points: answer.is_manual ? `${answer.points}` : "", comment: answer.comment };
}

export function deleteCurrentDraft(view) {
  localStorage.removeItem(getStorageKey(view, view.question.name, view.answer.handle));
}

/** Store the values as the draft for the displayed answer, or delete the draft if they equal the saved mark. */
export function storeCurrentDraft(view, points, comment) {
  const saved = getSavedValues(view.answer);
  if (points === saved.points && comment === saved.comment) {
    deleteCurrentDraft(view);
    return;
  }
  const draft = JSON.stringify({ points, comment, seen: view.answer.version });
  localStorage.setItem(getStorageKey(view, view.question.name, view.answer.handle), draft);
}

/** Return the handles of the students whose answer to `question` has no final mark, or has a draft. */
export function listUnfinishedHandles(view, question) {
  return question.handles.filter(
    (handle) => question.pending_handles.includes(handle) || loadDraft(view, question.name, handle),
  );
}
