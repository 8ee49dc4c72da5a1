// Remembers, in this tab, which images are ticked for a report and which AM image each PM image was paired with, so
// that a visit to the light box or to a chart does not undo them.

import { readDraft, writeDraft } from "../drafts/storage.js";

const getKey = (name) => JSON.stringify([location.pathname, "figure", name]);

function restoreCheckboxes(root) {
  // A pair that loads behind the preview would add a figure that the preview lacks, so it starts unticked.
  const isBehindPreview = document.querySelector("dialog.preview[open]") !== null;
  for (const checkbox of root.querySelectorAll("input[name=figures]")) {
    checkbox.checked = !isBehindPreview && (readDraft(getKey(checkbox.value))?.isChecked ?? checkbox.checked);
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("input[name=figures]")) writeDraft(getKey(target.value), { isChecked: target.checked });
  if (target.matches(".pair select")) writeDraft(getKey(`pair ${target.dataset.pm}`), { am: target.value });
});

document.addEventListener("htmx:configRequest", ({ detail: { elt, parameters } }) => {
  const choice = elt.matches(".pair[data-pm]") && readDraft(getKey(`pair ${elt.dataset.pm}`));
  if (choice) parameters.am = choice.am;
});

document.addEventListener("htmx:load", ({ target }) => restoreCheckboxes(target));
restoreCheckboxes(document);
