// Entry point of the light box for a single radiograph, including the panel that corrects its outlines.

import { ARROW_DIRECTIONS } from "../geometry.js";
import { bindActions, createStage, showStage } from "./controls.js";
import { OutlineEditor } from "./outline-editor.js";
import { isTooth, OutlineModel } from "./outline-model.js";
import { sendRequest, wrapWithErrorNotice } from "./requests.js";

const UPPER_FDI_QUADRANTS = "1256";

const panel = document.getElementById("editor");
const findControl = (dataSelector) => panel.querySelector(`[data-${dataSelector}]`);

/** Return the label of the FDI number `fdi` in the user's notation, or "?" for an unnumbered tooth. */
const formatTooth = (fdi) => findControl("number").querySelector(`[value="${fdi}"]`)?.dataset.toothLabel ?? "?";
const formatToothName = ({ fdi, jaw }) => (fdi ? `Tooth ${formatTooth(fdi)}` : `Unnumbered ${jaw} tooth`);

/** Return the value of the type control for a restoration. A pontic is the part of a bridge that has no tooth. */
const getRestorationType = ({ kind = "", tooth }) => (kind === "bridge" && tooth === null ? "pontic" : kind);

/** Return the changes that give a restoration `type`. The model replaces an undefined tooth by the nearest one. */
function parseRestorationType(type) {
  if (type === "pontic") return { kind: "bridge", tooth: null };
  return { kind: type || undefined, tooth: type === "implant" ? null : undefined };
}

function formatShapeName(shape, model) {
  if (isTooth(shape)) return formatToothName(shape);
  const typeName = findControl("restoration-type").querySelector(`[value="${getRestorationType(shape)}"]`).text;
  if (shape.tooth === null) return typeName;
  const toothName = formatToothName(model.getShape(shape.tooth));
  return `${typeName} on ${toothName[0].toLowerCase()}${toothName.slice(1)}`;
}

/** Return { fdi, jaw } for `value`, which is an FDI number, or "upper" or "lower" for an unnumbered tooth. */
function parseToothNumber(value) {
  const fdi = Number(value);
  if (!fdi) return { fdi: null, jaw: value };
  return { fdi, jaw: UPPER_FDI_QUADRANTS.includes(value[0]) ? "upper" : "lower" };
}

function updatePanel({ model, selectedShape, sketch, canCloseSketch }) {
  const isSketching = sketch !== null;
  const options = model.shapes.map((shape) => {
    return new Option(formatShapeName(shape, model), shape.id, false, shape === selectedShape);
  });
  findControl("shapes").replaceChildren(...options);
  findControl("number").disabled = !selectedShape || !isTooth(selectedShape);
  findControl("number").value = selectedShape?.fdi ?? selectedShape?.jaw ?? "";
  const isRestorationSelected = Boolean(selectedShape) && !isTooth(selectedShape);
  findControl("restoration-type").disabled = !isRestorationSelected;
  findControl("restoration-type").value = isRestorationSelected ? getRestorationType(selectedShape) : null;
  findControl("drawing").hidden = !isSketching;
  findControl("do=close").disabled = !canCloseSketch;
  findControl("do=delete").disabled = !selectedShape;
  findControl("do=undo").disabled = !model.canUndo && !isSketching;
  findControl("do=redo").disabled = !model.canRedo || isSketching;
  findControl("do=save").disabled = !model.canUndo || isSketching;
  findControl("draw=work").disabled = !model.teeth.length;
  for (const kind of ["tooth", "work"]) findControl(`draw=${kind}`).ariaPressed = sketch?.kind === kind;
}

function bindEditor(stage) {
  const model = new OutlineModel(JSON.parse(document.getElementById("outlines").textContent));
  const editor = new OutlineEditor(stage, model, () => updatePanel(editor), formatTooth);

  function warnOfUnsavedChanges(event) {
    if (model.canUndo) event.preventDefault();
  }

  function startEditing(editButton) {
    editButton.hidden = true;
    findControl("editing").hidden = false;
    stage.element.classList.add("editing");
    stage.setTool(editor);
    editor.refreshView();
    stage.mainPane.element.focus();
  }

  async function saveOutlines(saveButton) {
    saveButton.disabled = true;
    const fields = { outlines: JSON.stringify(model), based_on: panel.dataset.basedOn };
    try {
      await sendRequest(panel.dataset.url, "POST", fields);
    } finally {
      saveButton.disabled = false;
    }
    removeEventListener("beforeunload", warnOfUnsavedChanges);
    location.reload();
  }

  bindActions(panel, {
    edit: startEditing,
    close: () => editor.closeSketch(),
    abandon: () => editor.cancelSketch(),
    delete: () => editor.removeSelectedShape(),
    undo: () => editor.undoEdit(),
    redo: () => editor.redoEdit(),
    save: wrapWithErrorNotice(saveOutlines),
  });
  for (const button of panel.querySelectorAll("[data-draw]")) {
    button.addEventListener("click", () => {
      if (button.ariaPressed === "true") editor.cancelSketch();
      else editor.startSketch(button.dataset.draw);
      stage.mainPane.element.focus();
    });
  }
  findControl("shapes").addEventListener("change", ({ target }) => editor.selectShape(Number(target.value)));
  findControl("number").addEventListener("change", ({ target }) => {
    editor.updateSelectedShape(parseToothNumber(target.value));
  });
  findControl("restoration-type").addEventListener("change", ({ target }) => {
    editor.updateSelectedShape(parseRestorationType(target.value));
  });
  document.addEventListener("keydown", (event) => {
    const direction = ARROW_DIRECTIONS[event.key];
    if (!event.altKey || !direction || !stage.tool) return;
    event.preventDefault(); // Alt+Left would navigate back
    if (editor.selectedShape) editor.nudgeSelectedShape(direction);
  });
  addEventListener("beforeunload", warnOfUnsavedChanges);
}

async function initializePage() {
  const stage = await createStage();
  if (panel) bindEditor(stage);
  showStage(stage);
}

await wrapWithErrorNotice(initializePage)();
