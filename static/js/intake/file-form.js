// Submits a form with chosen files by fetch(). A browser cannot refill a file input, so loading the form's errors as a
// new page would drop the files. Here the errors replace the form, and the file inputs are moved into it.

import { clearFormDrafts, restoreDrafts } from "../drafts/fields.js";
import { createElement } from "../elements.js";

const findChosenInputs = (form) =>
  [...form.querySelectorAll("input[type=file]")].filter((input) => input.files.length);

function showError(form, message) {
  form.querySelector("[data-submit-error]")?.remove();
  const notice = createElement("p", { className: "notice bad", role: "alert" }, message);
  notice.dataset.submitError = "";
  form.prepend(notice);
  notice.scrollIntoView({ block: "nearest" });
}

function createRemoveButton(input) {
  const button = createElement("button", { type: "button", className: "quiet small" }, "Remove the chosen files");
  button.addEventListener("click", () => {
    input.value = "";
    input.dispatchEvent(new Event("change", { bubbles: true }));
    button.remove();
  });
  return button;
}

function replaceForm(form, html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const newForm = page.querySelector("form[enctype='multipart/form-data']");
  form.replaceWith(newForm);
  for (const input of findChosenInputs(form)) {
    const placeholder = newForm.elements[input.name];
    input.ariaInvalid = placeholder.ariaInvalid;
    placeholder.replaceWith(input, createRemoveButton(input));
  }
  restoreDrafts(newForm);
  newForm.querySelector(".errornote, .errorlist, [role=alert]")?.scrollIntoView({ block: "center" });
}

/** POST `form` and handle the response. Return whether the browser is leaving the page. */
async function submitForm(form, submitter) {
  const headers = { "HX-Request": "true", "Dentweb-Expose-Redirect": "true" };
  const options = { method: "POST", headers, body: new FormData(form, submitter) };
  const response = await fetch(form.getAttribute("action") || location.href, options);
  if (response.headers.has("HX-Redirect")) {
    clearFormDrafts(form);
    location.assign(response.headers.get("HX-Redirect"));
    return true;
  }
  const text = await response.text();
  if (response.ok) replaceForm(form, text);
  else if (response.headers.get("Content-Type")?.startsWith("text/plain")) showError(form, text);
  else showError(form, `The server refused the files with status ${response.status}. Nothing was saved.`);
  return false;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (event.defaultPrevented || !findChosenInputs(form).length) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = true;
  const progress = createElement("progress", { ariaLabel: "Sending the files" });
  (event.submitter?.parentElement ?? form).append(progress);
  try {
    if (await submitForm(form, event.submitter)) return;
  } catch {
    showError(form, "The files could not be sent. What you typed and chose is still here. Try again.");
  }
  form.ariaBusy = false;
  progress.remove();
});
