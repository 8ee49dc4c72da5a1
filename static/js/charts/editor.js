// The odontogram editor. The findings and the notes on teeth are kept as JSON in the hidden fields `teeth` and
// `tooth_notes` until the form is submitted. A tooth's position is its dentition, jaw and column.

import { NEW_FILLING_KEY, NO_INFORMATION, applyKey, formatCode, formatDescription, isKeyActive } from "./findings.js";

const KEY_ALIASES = { I: "O", DELETE: "/", BACKSPACE: "/" };
const ADVANCING_KEYS = [" ", "V", "/"];
const NOTE_KEY = ";";
const OTHER_DENTITION = { permanent: "primary", primary: "permanent" };

const form = document.getElementById("chart");
const odontograms = form.querySelector(".odontograms");
const noteInput = document.getElementById("tooth-note");
const makeInput = document.getElementById("implant-make");
const keyMap = JSON.parse(document.getElementById("chart-keys").textContent);
const findingsByFdi = JSON.parse(form.elements.teeth.value);
const notesByFdi = JSON.parse(form.elements.tooth_notes.value || "{}") ?? {};
const teeth = [...form.querySelectorAll(".tooth")];
const paletteButtons = [...form.querySelectorAll("[data-key]")];
const undoStack = []; // each step is a list of [tooth, previous finding]
let selectedTooth = teeth[0];
let hasUnsavedChanges = "unsaved" in form.dataset;

const getFinding = (tooth) => findingsByFdi[tooth.dataset.fdi] ?? NO_INFORMATION;
const isUncharted = (tooth) => getFinding(tooth).status === NO_INFORMATION.status;

/** Return the tooth at the position of `tooth` with `changes` applied, or undefined if there is none. */
function findRelativeTooth(tooth, { columnStep = 0, ...changes }) {
  const { dentition, jaw } = { ...tooth.dataset, ...changes };
  const column = String(Number(tooth.dataset.column) + columnStep);
  return teeth.find(({ dataset }) => dataset.dentition === dentition && dataset.jaw === jaw && dataset.column === column);
}

/** Return the primary predecessor or permanent successor of `tooth`, or undefined for a permanent molar. */
const findCounterpart = (tooth) => findRelativeTooth(tooth, { dentition: OTHER_DENTITION[tooth.dataset.dentition] });

/** Select and focus `tooth`, or keep the current selection if it is undefined. */
function selectTooth(tooth) {
  selectedTooth.ariaSelected = "false";
  selectedTooth.tabIndex = -1;
  selectedTooth = tooth ?? selectedTooth;
  selectedTooth.ariaSelected = "true";
  selectedTooth.tabIndex = 0;
  selectedTooth.closest("details")?.setAttribute("open", "");
  selectedTooth.focus({ preventScroll: true });
  const finding = getFinding(selectedTooth);
  for (const button of paletteButtons) button.ariaPressed = isKeyActive(finding, button.dataset.key, keyMap);
  noteInput.value = notesByFdi[selectedTooth.dataset.fdi] ?? "";
  makeInput.value = finding.make ?? "";
  makeInput.disabled = !finding.marks.includes("implant");
  renderSummary();
}

function renderSummary() {
  document.getElementById("chart-tooth").textContent = selectedTooth.querySelector("title").textContent;
  const unchartedTeeth = teeth.filter((tooth) => tooth.dataset.dentition === "permanent" && isUncharted(tooth));
  document.getElementById("uncharted-count").textContent = `${unchartedTeeth.length} not charted`;
}

/** Store the findings and notes in the form, and redraw `tooth`. */
function commitTooth(tooth) {
  form.elements.teeth.value = JSON.stringify(findingsByFdi);
  form.elements.tooth_notes.value = JSON.stringify(notesByFdi);
  hasUnsavedChanges = true;
  const finding = getFinding(tooth);
  const note = notesByFdi[tooth.dataset.fdi];
  Object.assign(tooth.dataset, { status: finding.status, surfaces: finding.surfaces, marks: finding.marks.join() });
  tooth.toggleAttribute("data-proposed", !finding.confirmed);
  for (const symbol of tooth.querySelectorAll("[data-mark]")) {
    symbol.classList.toggle("visible", finding.marks.includes(symbol.dataset.mark));
  }
  const codeLabel = tooth.querySelector(".code");
  codeLabel.textContent = formatCode(finding, note, keyMap);
  codeLabel.dataset.length = codeLabel.textContent.length;
  tooth.querySelector("title").textContent = `${tooth.dataset.name}: ${formatDescription(finding, note, keyMap)}`;
  renderSummary();
}

/** Apply `changes`, a list of [tooth, finding]. */
function setFindings(changes) {
  for (const [tooth, finding] of changes) {
    findingsByFdi[tooth.dataset.fdi] = finding;
    commitTooth(tooth);
  }
}

/** Give each of `editedTeeth` the same `finding`, as one undoable step. */
function editTeeth(editedTeeth, finding) {
  if (editedTeeth.length) undoStack.push(editedTeeth.map((tooth) => [tooth, getFinding(tooth)]));
  setFindings(editedTeeth.map((tooth) => [tooth, finding]));
  selectTooth();
}

function undoEdit() {
  const changes = undoStack.pop() ?? [];
  setFindings(changes);
  selectTooth(changes.length === 1 ? changes[0][0] : selectedTooth);
}

/** Chart the uncharted teeth of the selected dentition as sound, except where the counterpart has erupted. */
function chartRestAsSound() {
  const isErupted = (tooth) => tooth && keyMap.erupted.includes(getFinding(tooth).status);
  const dentitionTeeth = teeth.filter((tooth) => tooth.dataset.dentition === selectedTooth.dataset.dentition);
  const remainingTeeth = dentitionTeeth.filter((tooth) => isUncharted(tooth) && !isErupted(findCounterpart(tooth)));
  editTeeth(remainingTeeth, { ...NO_INFORMATION, status: "sound" });
}

/** Chart every permanent tooth of `jaw` as missing. One that is already missing keeps its replacement. */
function chartJawAsEdentulous(jaw) {
  const isMissing = (finding) => finding.status === "extracted" && finding.confirmed;
  const jawTeeth = teeth.filter(({ dataset }) => dataset.dentition === "permanent" && dataset.jaw === jaw);
  const remainingTeeth = jawTeeth.filter((tooth) => !isMissing(getFinding(tooth)));
  editTeeth(remainingTeeth, { ...NO_INFORMATION, status: "extracted" });
}

/** Select the next tooth in charting order, which is clockwise: along the upper jaw, then back along the lower. */
function selectNextTooth() {
  if (selectedTooth.dataset.jaw === "lower") selectTooth(findRelativeTooth(selectedTooth, { columnStep: -1 }));
  else selectTooth(findRelativeTooth(selectedTooth, { columnStep: 1 }) ?? findRelativeTooth(selectedTooth, { jaw: "lower" }));
}

const COMMAND_BY_KEY = {
  ARROWLEFT: () => selectTooth(findRelativeTooth(selectedTooth, { columnStep: -1 })),
  ARROWRIGHT: () => selectTooth(findRelativeTooth(selectedTooth, { columnStep: 1 })),
  ARROWUP: () => selectTooth(findRelativeTooth(selectedTooth, { jaw: "upper" })),
  ARROWDOWN: () => selectTooth(findRelativeTooth(selectedTooth, { jaw: "lower" })),
  B: () => selectTooth(findCounterpart(selectedTooth)),
  [NOTE_KEY]: () => noteInput.focus(),
  " ": () => {
    const finding = getFinding(selectedTooth);
    if (!finding.confirmed) editTeeth([selectedTooth], { ...finding, confirmed: true });
  },
};
const COMMAND_BY_NAME = {
  "rest-sound": chartRestAsSound,
  "upper-edentulous": () => chartJawAsEdentulous("upper"),
  "lower-edentulous": () => chartJawAsEdentulous("lower"),
  "new-filling": () => handleKey(NEW_FILLING_KEY),
  undo: undoEdit,
};

/** Apply `key` to the selected tooth, and return whether the editor uses that key. */
function handleKey(key) {
  const updatedFinding = applyKey(getFinding(selectedTooth), KEY_ALIASES[key] ?? key, keyMap);
  if (updatedFinding) editTeeth([selectedTooth], updatedFinding);
  else COMMAND_BY_KEY[key]?.();
  return Boolean(updatedFinding) || key in COMMAND_BY_KEY;
}

odontograms.addEventListener("keydown", (event) => {
  if (!event.target.matches(".tooth") || event.altKey) return;
  const key = event.key.toUpperCase();
  if (event.ctrlKey || event.metaKey) {
    if (key === "Z") undoEdit();
    return;
  }
  // The page's own shortcuts must not react to J, which an AM chart does not use.
  event.stopPropagation();
  if (!handleKey(key)) return;
  event.preventDefault();
  if (ADVANCING_KEYS.includes(key)) selectNextTooth();
  selectedTooth.scrollIntoView({ block: "nearest", inline: "nearest" });
});
odontograms.addEventListener("click", ({ target }) => {
  const tooth = target.closest(".tooth");
  if (tooth === selectedTooth && target.dataset.surface) handleKey(target.dataset.surface);
  else if (tooth) selectTooth(tooth);
});
form.querySelector(".primary-teeth").addEventListener("toggle", ({ target }) => {
  if (!target.open && target.contains(selectedTooth)) selectTooth(findCounterpart(selectedTooth));
});
for (const button of paletteButtons) button.addEventListener("click", () => handleKey(button.dataset.key));
for (const button of form.querySelectorAll("[data-command]")) {
  button.addEventListener("click", COMMAND_BY_NAME[button.dataset.command]);
}

noteInput.addEventListener("input", () => {
  notesByFdi[selectedTooth.dataset.fdi] = noteInput.value;
  commitTooth(selectedTooth);
});
makeInput.addEventListener("input", () => {
  setFindings([[selectedTooth, { ...getFinding(selectedTooth), make: makeInput.value }]]);
});
for (const input of [noteInput, makeInput]) {
  input.addEventListener("keydown", (event) => {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    selectTooth();
  });
}

document.addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key.toUpperCase() === "S") {
    event.preventDefault();
    form.requestSubmit();
  }
});
form.addEventListener("input", () => (hasUnsavedChanges = true));
form.addEventListener("submit", () => (hasUnsavedChanges = false));
addEventListener("beforeunload", (event) => {
  if (hasUnsavedChanges) event.preventDefault();
});

selectTooth(teeth.find((tooth) => "proposed" in tooth.dataset));
