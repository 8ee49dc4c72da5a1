// Lists the files that were not added, above the other uploads, until each is dismissed or sent again. The server has
// no record of such a file, so the list is kept as a draft, which survives a reload.

import { readDraft, writeDraft } from "../drafts/storage.js";
import { createElement } from "../elements.js";

const list = document.querySelector("[data-failed-uploads]");
const draftKey = `failed-uploads:${list.closest("form").getAttribute("action")}`;
const messagesByName = new Map(readDraft(draftKey) ?? []);

function createRow([name, message]) {
  const text = createElement("span", { className: "grow name" }, createElement("bdi", {}, name), `: ${message}`);
  const dismissButton = createElement("button", { type: "button", className: "quiet small" }, "Dismiss");
  dismissButton.addEventListener("click", () => removeFailedUpload(name));
  return createElement("li", { className: "notice bad row" }, text, dismissButton);
}

function saveAndRender() {
  writeDraft(draftKey, [...messagesByName]);
  list.replaceChildren(...[...messagesByName].map(createRow));
}

export function addFailedUpload(name, message) {
  messagesByName.set(name, message);
  saveAndRender();
  list.scrollIntoView({ block: "nearest" });
}

export function removeFailedUpload(name) {
  if (messagesByName.delete(name)) saveAndRender();
}

saveAndRender();
