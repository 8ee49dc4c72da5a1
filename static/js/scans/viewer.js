// The CT viewer. The voxels are loaded once, and every view is sampled from them in the browser.

import { ArchEditor } from "./arch-editor.js";
import { SliceViews } from "./slices.js";
import { Frame, Volume } from "./volume.js";

// Black and white, on a scale where soft tissue is 0 and dentine is 1: a CBCT has no Hounsfield units.
const WINDOW_PRESETS = { teeth: [-0.2, 2], bone: [-0.4, 1.1], metal: [0.5, 5], soft: [-0.2, 0.25] };
const FALLBACK_LEVEL_QUANTILES = [0.75, 0.999]; // of soft tissue and dentine, in a scan without jaws
const PATIENT_FRAME = {
  origin_mm: [0, 0, 0],
  axes: [
    [1, 0, 0],
    [0, 1, 0],
    [0, 0, 1],
  ],
};
const JAW_FIELD = { centre: [0, 45, 0], sideMm: 160, point: [0, 20, 4] };

const root = document.querySelector("[data-viewer]");
const statusText = root.querySelector("[data-loading]");
const { jawModel, draft } = JSON.parse(document.getElementById("viewer-data").textContent);

/** Return the field that shows all of `frame`. */
function getWholeField({ bounds }) {
  const centre = bounds.map(([min, max]) => (min + max) / 2);
  return { centre, sideMm: Math.max(...bounds.map(([min, max]) => max - min)), point: [...centre] };
}

function startViewer(volume) {
  const [softLevel, denseLevel] = jawModel
    ? [jawModel.background_level, jawModel.dense_level]
    : volume.getQuantiles(FALLBACK_LEVEL_QUANTILES);
  let preset = WINDOW_PRESETS.teeth;
  const getGreyWindow = () => preset.map((level) => softLevel + level * Math.max(denseLevel - softLevel, 1));

  // Each view is drawn at most once per animation frame.
  const staleViews = new Set();
  function requestDraw(getView) {
    if (!staleViews.size) {
      requestAnimationFrame(() => {
        for (const getStaleView of staleViews) getStaleView()?.draw(getGreyWindow());
        staleViews.clear();
        root.ariaBusy = false;
      });
    }
    staleViews.add(getView);
  }
  const getSlices = () => slices;
  const getEditor = () => editor;
  const frame = new Frame(volume, jawModel?.arches[0] ?? PATIENT_FRAME);
  const slices = new SliceViews(root, frame, jawModel ? JAW_FIELD : getWholeField(frame), () => requestDraw(getSlices));
  const form = document.querySelector("[data-arch]");
  const editor = form && new ArchEditor(form, volume, jawModel.arches, draft, () => requestDraw(getEditor));

  const presetButtons = root.querySelectorAll("[data-preset]");
  for (const button of presetButtons) {
    button.addEventListener("click", () => {
      preset = WINDOW_PRESETS[button.dataset.preset];
      for (const other of presetButtons) other.ariaPressed = other === button;
      requestDraw(getSlices);
      requestDraw(getEditor);
    });
  }
  statusText.hidden = true;
  requestDraw(getSlices);
}

Volume.load(root.dataset.voxelsUrl).then(startViewer, (error) => {
  statusText.className = "notice bad";
  statusText.textContent = `The slices could not be loaded. ${error.message}`;
  root.ariaBusy = false;
});
