// Saves the note of each point as it is typed, and retries until the server has confirmed it.

import { markFieldSaved } from "../drafts/fields.js";
import { createElement } from "../elements.js";
import { showErrorNotice } from "../page.js";
import { fetchOrThrow, TransientError } from "./requests.js";

const TYPING_DELAY_MS = 500;
const RETRY_DELAY_MS = 3000;

class NoteSaver {
  #timer;
  #isSaving = false;
  #pendingBody = null; // of the request that the server has not confirmed

  constructor(form) {
    this.form = form;
    this.field = form.elements.note;
  }

  scheduleSave(delayMs) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.saveNote(), delayMs);
  }

  async saveNote() {
    const isModified = this.field.value !== this.field.defaultValue || this.#pendingBody;
    if (this.#isSaving || !isModified || !this.form.isConnected) return;
    // An unconfirmed request may have raised the version, so it is sent again, unchanged, before any newer text.
    // That needs no Idempotency-Key: saving the stored note again only returns its version.
    this.#pendingBody ??= new URLSearchParams(new FormData(this.form));
    const body = this.#pendingBody;
    this.#isSaving = true;
    try {
      const response = await fetchOrThrow(this.form.getAttribute("action"), { method: "POST", body, keepalive: true });
      const statusHtml = await response.text();
      this.#pendingBody = null;
      this.form.querySelector(".saved").outerHTML = statusHtml;
      this.#showFailure(null);
      markFieldSaved(this.field, body.get("note"));
      this.scheduleSave(0);
    } catch (error) {
      this.#handleError(error);
    } finally {
      this.#isSaving = false;
    }
  }

  #handleError(error) {
    if (error instanceof TransientError) {
      this.#showFailure("Not saved yet. Retrying…");
      this.scheduleSave(RETRY_DELAY_MS);
      return;
    }
    this.#pendingBody = null;
    this.#showFailure("Not saved.");
    showErrorNotice(error.message);
  }

  #showFailure(message) {
    const row = this.form.closest("li");
    row.querySelector("[role=alert]")?.remove();
    if (message) row.append(createElement("div", { className: "notice bad small", role: "alert" }, message));
  }
}

/** Autosave the note form of every row in the element `list`. */
export function bindNotes(list) {
  const savers = new Map(); // by form

  function getSaver(form) {
    if (!savers.has(form)) savers.set(form, new NoteSaver(form));
    return savers.get(form);
  }

  function saveAllNotes() {
    for (const form of list.querySelectorAll("form")) getSaver(form).saveNote();
  }

  list.addEventListener("input", ({ target }) => getSaver(target.form).scheduleSave(TYPING_DELAY_MS));
  list.addEventListener("change", saveAllNotes);
  list.addEventListener("submit", (event) => {
    event.preventDefault();
    saveAllNotes();
  });
  addEventListener("online", saveAllNotes);
  addEventListener("pagehide", saveAllNotes);
  saveAllNotes(); // those restored from a draft
}
