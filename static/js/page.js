// Loaded by every page: error notices, marking of polling requests, and global keyboard shortcuts.

import { createElement } from "./elements.js";
import "./idempotency.js";

const FOCUS_STEP_BY_KEY = { j: 1, k: -1 };

export const csrfToken = JSON.parse(document.body.getAttribute("hx-headers"))["X-CSRFToken"];

/** Show `message` as a dismissible error notice, unless the same message is already visible. */
export function showErrorNotice(message) {
  const container = document.getElementById("notices");
  if ([...container.children].some((notice) => notice.firstChild.textContent === message)) return;
  const text = createElement("span", { className: "grow" }, message);
  const dismissButton = createElement("button", { className: "quiet small" }, "Dismiss");
  const notice = createElement("div", { className: "notice bad" }, text, dismissButton);
  dismissButton.addEventListener("click", () => notice.remove());
  container.append(notice);
}

/** Return the server's error message if the response to `xhr` is plain text, or else null. */
export function getErrorMessage(xhr) {
  const isPlainText = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  return isPlainText ? xhr.responseText : null;
}

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  showErrorNotice(getErrorMessage(xhr) || "Something went wrong on the server, and that was not done. Try again.");
});
document.addEventListener("htmx:sendError", () => {
  showErrorNotice("The server cannot be reached. What you typed is still here.");
});

// A request with the Dentweb-Poll header does not extend the session. It is omitted if the user has interacted with
// the page since the last request, so that only an unattended page reaches the idle timeout.
let hasInteracted = false;
for (const eventType of ["keydown", "pointerdown", "wheel"]) {
  document.addEventListener(eventType, () => (hasInteracted = true), { capture: true, passive: true });
}
document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (!hasInteracted && detail.verb === "get") detail.headers["Dentweb-Poll"] = "true";
  hasInteracted = false;
});

// After a swap, htmx restores keyboard focus only to an element with an id, so polling pauses while another has it.
document.addEventListener("htmx:beforeRequest", (event) => {
  const { elt, requestConfig } = event.detail;
  const isPoll = !requestConfig.triggeringEvent;
  // A poll may reload the page, which would discard the text in an open form.
  if (isPoll && document.querySelector("form:popover-open")) event.preventDefault();
  if (isPoll && elt.matches("[data-live]") && elt.querySelector(":focus-visible:not([id])")) event.preventDefault();
});

document.addEventListener("htmx:afterRequest", ({ detail: { elt, xhr } }) => {
  const isSuccess = xhr.status > 0 && xhr.status < 300;
  if (isSuccess && elt.matches("form[data-clear]")) elt.reset();
});

/** Move the keyboard focus by `step` among the elements that have a data-stop attribute. */
function moveFocus(step) {
  const targets = [...document.querySelectorAll("[data-stop]")];
  const nextIndex = Math.max(targets.indexOf(document.activeElement) + step, 0);
  targets[nextIndex]?.focus();
}

document.addEventListener("keydown", (event) => {
  const hasCommandKey = event.ctrlKey || event.metaKey;
  if (event.key === "Enter" && hasCommandKey) event.target.form?.requestSubmit();
  if (hasCommandKey || event.altKey || event.target.matches("input, select, textarea")) return;
  const searchInput = document.querySelector("input[type=search]");
  if (event.key === "/" && searchInput) {
    event.preventDefault();
    searchInput.focus();
  }
  if (event.key in FOCUS_STEP_BY_KEY) moveFocus(FOCUS_STEP_BY_KEY[event.key]);
});
