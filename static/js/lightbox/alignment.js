// Registers the PM image to the AM image, with the server's transform or one fitted to manually picked point pairs.

import { deleteDraft, readDraft, writeDraft } from "../drafts/storage.js";
import { computeCentroid, computeDeterminant, computeScale, createMatrixFromRows } from "../geometry.js";
import { bindActions, lightBox, toggleButton } from "./controls.js";
import { createPickMarker, PairPicker } from "./pair-picker.js";
import { sendRequest, wrapWithErrorNotice } from "./requests.js";

const MIN_PAIR_COUNT = 2;
const PAIR_LABELS = "abcdefghijklmnopqrstuvwxyz";

const section = document.getElementById("alignment");

const hasOppositePolarities = ({ images: [pm, am] }) => pm.bitmap.isInverted !== am.bitmap.isInverted;

/** Return the current alignment. POST first stores a manual one from `fields`, and DELETE first removes it. */
export async function fetchAlignment(method, fields) {
  const response = await sendRequest(section.dataset.url, method, fields);
  return response.json();
}

/** Apply `initialAlignment` to `stage`, and bind the alignment controls. */
export function bindAlignment(stage, initialAlignment) {
  const [pmImage, amImage] = stage.images;
  const regionLayer = amImage.addLayer("regions");
  const originalOrientationButton = section.querySelector("[data-do=as-filed]");
  const unwarpButton = section.querySelector("[data-do=unwarp]");
  let alignment;

  /** Show the PM image as `pressedButton` specifies, or fully aligned if that is null. */
  function selectTransform(pressedButton) {
    for (const button of [originalOrientationButton, unwarpButton]) button.ariaPressed = button === pressedButton;
    const rows = pressedButton ? alignment.unwarped_transform : alignment.transform;
    pmImage.imageToStage = createMatrixFromRows(rows);
    if (pressedButton === originalOrientationButton) pmImage.imageToStage = computeUnrotatedMatrix();
    pmImage.stretch = pressedButton ? 0 : alignment.stretch;
    stage.requestRender();
  }

  function applyAlignment(newAlignment) {
    const { account: description, frames, negative, regions: regionMarkup, own: isManual } = newAlignment;
    alignment = newAlignment;
    selectTransform(null);
    pmImage.isNegative = negative;
    if (hasOppositePolarities(stage) !== negative) pmImage.bitmap.toggleInversion();
    regionLayer.innerHTML = regionMarkup;
    lightBox.querySelector("[data-layer=regions]").disabled = !regionLayer.querySelector("circle");
    section.querySelector("[data-account]").textContent = description;
    section.querySelector("[data-own]")?.toggleAttribute("hidden", !isManual);
    if (frames && stage.playback) {
      stage.playback.bestFrameIndices = frames;
      stage.playback.pauseAtFrames(frames);
    }
    stage.setTool(null);
    stage.fitView({ resetOrientation: true });
  }

  /** Return a matrix with the PM image's centre and scale, but no rotation, reflection or shear. */
  function computeUnrotatedMatrix() {
    const stageCentre = computeCentroid(pmImage.corners);
    const offsetToOrigin = pmImage.size.map((length) => (1 - length) / 2);
    const scale = computeScale(pmImage.imageToStage);
    return new DOMMatrix().translate(...stageCentre).scale(scale).translate(...offsetToOrigin);
  }

  for (const button of [originalOrientationButton, unwarpButton]) {
    button.addEventListener("click", () => selectTransform(toggleButton(button) ? button : null));
  }
  applyAlignment(initialAlignment);
  const alignButton = section.querySelector("[data-do=align]");
  if (alignButton) bindManualAlignment(stage, alignButton, applyAlignment);
}

function bindManualAlignment(stage, alignButton, applyAlignment) {
  const layersBySide = new Map(stage.images.map((image) => [image.side, image.addLayer("ties")]));
  // Coordinates are valid only for the version, and so the orientation, of the radiographs that they were picked on.
  const draftKey = JSON.stringify([section.dataset.url, ...stage.images.map(({ figure }) => figure.dataset.version)]);
  const picker = new PairPicker(stage, section, alignButton, (pair) => setPairs([...pairs, pair]));
  let pairs = [];

  function setPairs(newPairs) {
    pairs = newPairs;
    if (pairs.length) writeDraft(draftKey, { pairs, frames: stage.images.map(({ frameIndex }) => frameIndex) });
    else deleteDraft(draftKey);
    section.querySelector("[data-picking]").hidden = !picker.isActive && !pairs.length;
    for (const [side, layer] of layersBySide) {
      const markers = pairs.map((pair, index) => createPickMarker(pair, side, PAIR_LABELS[index % PAIR_LABELS.length]));
      layer.replaceChildren(...markers);
    }
    section.querySelector("[data-do=apply]").disabled = pairs.length < MIN_PAIR_COUNT;
    stage.requestRender();
  }

  function undoLastPick() {
    if (picker.partialPair.pm || picker.partialPair.am) picker.setPartialPair({});
    else setPairs(pairs.slice(0, -1));
  }

  async function savePairs() {
    const [isPmMirrored, isAmMirrored] = stage.panes.map((pane) => computeDeterminant(pane.imageToScreen) < 0);
    const mirrored = isPmMirrored !== isAmMirrored;
    const fields = { ...picker.buildRequestFields(pairs), mirrored, negative: hasOppositePolarities(stage) };
    applyAlignment(await fetchAlignment("POST", fields));
    setPairs([]);
  }

  async function deleteManualAlignment() {
    applyAlignment(await fetchAlignment("DELETE"));
  }

  stage.addEventListener("toolchange", () => setPairs(pairs)); // unapplied pairs stay visible in every mode
  const draft = readDraft(draftKey);
  if (draft) {
    stage.playback?.pauseAtFrames(draft.frames);
    const [pm, am] = draft.frames; // the pairs of an older draft have no frames of their own
    setPairs(draft.pairs.map((pair) => ({ frames: { pm, am }, ...pair })));
  }
  bindActions(section, {
    unpick: undoLastPick,
    apply: wrapWithErrorNotice(savePairs),
    "clear-pairs": () => setPairs([]),
    discard: wrapWithErrorNotice(deleteManualAlignment),
  });
}
