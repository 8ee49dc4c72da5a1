// Keeps a draft of every long text field of every POST form, until the server has accepted the form.
// A draft is { value, baseValue, isSubmitted }, where baseValue is the stored text that the user started from.

import { createElement } from "../elements.js";
import { deleteDraft, listDraftKeys, readDraft, writeDraft } from "./storage.js";

const MIN_INPUT_MAXLENGTH = 500;
const isPostResponse = document.querySelector("meta[name=draft-scope]")?.dataset.method === "POST";
const notices = new WeakMap(); // by field

function isDraftField(field) {
  if (!field.name || field.readOnly || !field.form?.matches("[method=post], [hx-post]")) return false;
  return field.type === "textarea" || (field.type === "text" && field.maxLength >= MIN_INPUT_MAXLENGTH);
}

const findDraftFields = (root) => [...root.querySelectorAll("textarea, input")].filter(isDraftField);

/**
 * Return the storage key of a field's draft. The nearest id distinguishes forms with the same URL in one page, and
 * data-draft-variant distinguishes forms that replace each other.
 */
function getDraftKey({ form, name, id }) {
  const url = form.getAttribute("hx-post") ?? form.getAttribute("action") ?? location.pathname;
  return JSON.stringify([url, form.dataset.draftVariant, id || form.closest("[id]")?.getAttribute("id"), name]);
}

function clearDraft(field) {
  deleteDraft(getDraftKey(field));
  notices.get(field)?.remove();
}

function saveDraft(field) {
  const key = getDraftKey(field);
  const baseValue = readDraft(key)?.baseValue ?? field.defaultValue;
  if (field.value === baseValue) clearDraft(field);
  else writeDraft(key, { value: field.value, baseValue });
}

/** Record that the server has stored `savedValue` for `field`. Text typed since then stays a draft. */
export function markFieldSaved(field, savedValue) {
  const { value } = field;
  Object.assign(field, { defaultValue: savedValue, value });
  clearDraft(field);
  saveDraft(field);
}

/** Delete the draft of every field of `form`. */
export const clearFormDrafts = (form) => findDraftFields(form).forEach(clearDraft);

function setFieldValue(field, value) {
  clearDraft(field);
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

/** Show `message` under `field`, with a button for each entry of `valuesByLabel` that puts its value in the field. */
function showNotice(field, message, valuesByLabel) {
  const buttons = Object.entries(valuesByLabel).map(([label, value]) => {
    const button = createElement("button", { type: "button", className: "quiet small" }, label);
    button.addEventListener("click", () => setFieldValue(field, value));
    return button;
  });
  const notice = createElement("div", { className: "row small", role: "status" }, message, ...buttons);
  notices.set(field, notice);
  // A label would include the notice in the field's name, and a flex row would shrink the field.
  (field.closest("label, .row, .flex-container") ?? field).after(notice);
  field.closest("details")?.setAttribute("open", "");
}

function restoreDraft(field) {
  field.autocomplete = "off"; // or the Back button restores the text by itself, for whoever is signed in by then
  const draft = readDraft(getDraftKey(field));
  const storedValue = field.defaultValue;
  if (!draft || draft.value === storedValue || notices.has(field)) return;
  const extendsStoredValue = storedValue !== "" && draft.value.includes(storedValue);
  if (draft.baseValue !== storedValue && !extendsStoredValue) {
    const message = "This was changed after you typed text that is not saved.";
    showNotice(field, message, { "Use my text": draft.value, "Discard my text": storedValue });
    return;
  }
  setFieldValue(field, draft.value);
  if (!field.matches("[data-autosave]")) showNotice(field, "Unsaved text restored.", { Discard: storedValue });
}

/** Delete the drafts of the plain form that was submitted from the previous page, if the server accepted it. */
function resolveSubmittedDrafts() {
  const [navigation] = performance.getEntriesByType("navigation");
  const fieldsByKey = new Map(findDraftFields(document).map((field) => [getDraftKey(field), field]));
  for (const key of listDraftKeys()) {
    const draft = readDraft(key);
    if (!draft?.isSubmitted) continue;
    const isAccepted = navigation.redirectCount > 0;
    // A form that comes back with other text has consumed the draft, as the chart editor does with pasted codes.
    const isConsumed = isPostResponse && fieldsByKey.has(key) && fieldsByKey.get(key).defaultValue !== draft.value;
    if (isAccepted || isConsumed) deleteDraft(key);
    else writeDraft(key, { ...draft, isSubmitted: false });
  }
}

/** Restore the draft of every field under the element `root`. */
export const restoreDrafts = (root) => findDraftFields(root).forEach(restoreDraft);

document.addEventListener("input", ({ target }) => isDraftField(target) && saveDraft(target));

// On the window, so that any listener that cancels the submission has run.
addEventListener("submit", ({ target: form, defaultPrevented }) => {
  if (defaultPrevented) return;
  for (const key of findDraftFields(form).map(getDraftKey)) {
    const draft = readDraft(key);
    if (draft) writeDraft(key, { ...draft, isSubmitted: true });
  }
});

document.addEventListener("htmx:beforeOnLoad", ({ detail: { elt, xhr, requestConfig } }) => {
  const form = elt.closest("form");
  if (form && requestConfig.verb === "post" && xhr.status < 300) clearFormDrafts(form);
});
document.addEventListener("htmx:load", ({ target }) => restoreDrafts(target));

resolveSubmittedDrafts();
for (const field of findDraftFields(document)) {
  const isEdited = field.value !== field.defaultValue; // before this module ran
  const isDraftSaved = !isPostResponse && readDraft(getDraftKey(field))?.value === field.value;
  if (isEdited) saveDraft(field);
  else if (isDraftSaved) clearDraft(field);
}
restoreDrafts(document);
