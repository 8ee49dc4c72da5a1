// Keyboard shortcuts. Each is defined by a control's aria-keyshortcuts attribute, which also supplies the tooltip and
// the help dialog. A slider lists two shortcuts: decrease, then increase.

import { createElement } from "../elements.js";

const SHORTCUTS_ACTIVE_IN_TEXT_INPUTS = ["Escape", "Control+S"];
const KEY_ALIASES = { " ": "Space", "+": "=" };

/** Return the aria-keyshortcuts name of a KeyboardEvent, such as "Control+S". */
function formatShortcut(event) {
  const isLetter = /^[a-z]$/i.test(event.key);
  const key = isLetter ? event.key.toUpperCase() : (KEY_ALIASES[event.key] ?? event.key);
  // Shift, Alt and AltGr are ignored for symbols, which many keyboard layouts cannot type without them.
  const modifiers = [];
  if ((event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph")) modifiers.push("Control");
  if (event.altKey && /^\w/.test(key)) modifiers.push("Alt");
  if (event.shiftKey && isLetter) modifiers.push("Shift");
  return [...modifiers, key].join("+");
}

/** Return whether the focused element `target` handles `shortcut` itself. */
function isHandledByTarget(shortcut, target) {
  if (target.closest("dialog")) return true;
  if (target.matches("input:not([type=range])")) return !SHORTCUTS_ACTIVE_IN_TEXT_INPUTS.includes(shortcut);
  // A drop-down list is typed into like a text input: Backspace corrects the number, and must not delete its tooth.
  if (target.matches("select:not([size])")) return /^((Shift\+)?\w|Backspace|Delete)$/.test(shortcut);
  if (target.matches("select")) return /^\d$/.test(shortcut); // digits select a tooth by its number
  return shortcut === "Space" && target.matches("button");
}

const getShortcuts = (control) => control.getAttribute("aria-keyshortcuts").split(" ");

function activateControl(control, shortcut) {
  if (control.matches("select")) {
    control.focus();
  } else if (control.type === "range") {
    const [decreaseShortcut] = getShortcuts(control);
    const step = Number(control.dataset.keyStep);
    control.valueAsNumber += shortcut === decreaseShortcut ? -step : step;
    control.dispatchEvent(new Event("input"));
  } else {
    control.click();
  }
}

/** Bind the shortcuts of the controls in `container`, and list them in its help dialog. */
export function bindShortcuts(container) {
  const controls = [...container.querySelectorAll("[aria-keyshortcuts]")];

  document.addEventListener("keydown", (event) => {
    const shortcut = formatShortcut(event);
    const isMatch = (control) => getShortcuts(control).includes(shortcut) && !control.closest("[hidden]");
    const matchingControl = controls.find(isMatch);
    if (!matchingControl || isHandledByTarget(shortcut, event.target)) return;
    event.preventDefault();
    activateControl(matchingControl, shortcut);
  });

  for (const control of controls) {
    const label = control.ariaLabel ?? (control.closest("label") ?? control).textContent.trim();
    const shortcuts = getShortcuts(control);
    control.title = `${label} (${shortcuts.join(", ")})`;
    const term = createElement("dt", {}, ...shortcuts.map((shortcut) => createElement("kbd", {}, shortcut)));
    const definition = createElement("dd", {}, label);
    container.querySelector(".keys dl").append(createElement("div", {}, term, definition));
  }
}
