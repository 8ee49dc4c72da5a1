// The controls common to both light box pages: zoom, layers, brightness, contrast, rotation and reflection.

import { clamp } from "../geometry.js";
import { exportFigure } from "./figure-export.js";
import { bindGestures } from "./gestures.js";
import { PlaybackControls } from "./playback.js";
import { wrapWithErrorNotice } from "./requests.js";
import { Ruler } from "./ruler.js";
import { bindShortcuts } from "./shortcuts.js";
import { StageImage } from "./stage-image.js";
import { Stage } from "./stage.js";

export const lightBox = document.querySelector(".light-box");

/** When a button in `container` is clicked, call the entry of `actions` named by its data-do, passing the button. */
export function bindActions(container, actions) {
  container.addEventListener("click", (event) => {
    const button = event.target.closest("[data-do]");
    if (button) actions[button.dataset.do]?.(button);
  });
}

/**
 * Make the buttons with the attribute `data-${dataKey}` mutually exclusive, and pass the selected value to `onSelect`.
 * Return a function that selects a value.
 */
export function bindButtonGroup(dataKey, onSelect) {
  const buttons = [...lightBox.querySelectorAll(`button[data-${dataKey}]`)];

  function selectValue(value) {
    for (const button of buttons) button.ariaPressed = button.dataset[dataKey] === value;
    onSelect(value);
  }

  for (const button of buttons) button.addEventListener("click", () => selectValue(button.dataset[dataKey]));
  return selectValue;
}

/** Toggle aria-pressed on `button`, and return whether it is now pressed. */
export function toggleButton(button) {
  const isPressed = button.ariaPressed !== "true";
  button.ariaPressed = isPressed;
  return isPressed;
}

/** Load the page's radiographs, bind the common controls, and return the Stage. */
export async function createStage() {
  const images = await Promise.all([...lightBox.querySelectorAll(".sheet")].map(StageImage.load));
  const stage = new Stage(lightBox.querySelector(".stage"), images);
  const playbackContainer = lightBox.querySelector(".transport");
  if (playbackContainer) stage.playback = new PlaybackControls(playbackContainer, images, () => stage.requestRender());
  bindLayerToggles(stage);
  bindImageControls(stage);
  bindShortcuts(lightBox);
  bindRuler(stage);
  bindActions(lightBox, {
    "zoom-in": () => stage.zoomView(stage.activePane, Math.SQRT2),
    "zoom-out": () => stage.zoomView(stage.activePane, Math.SQRT1_2),
    fit: () => stage.fitView(),
    whole: () => stage.fitView({ wholeImage: true }),
    link: (button) => (stage.arePanesLinked = toggleButton(button)),
    export: wrapWithErrorNotice(() => exportFigure(stage, lightBox)),
    keys: () => lightBox.querySelector("dialog").showModal(),
  });
  // After a pointer click on a toolbar button, Space and the arrow keys must act on the pane and not on that button.
  lightBox.querySelector(".bench").addEventListener("click", ({ target, detail: clickCount }) => {
    if (clickCount > 0 && target.matches("button")) stage.activePane.element.focus();
  });
  return stage;
}

/** Fit and focus `stage`, and clear aria-busy after its next render. Call it when all controls are bound. */
export function showStage(stage) {
  stage.addEventListener("render", () => (lightBox.ariaBusy = false), { once: true });
  stage.fitView();
  stage.mainPane.element.focus({ preventScroll: true });
}

function bindRuler(stage) {
  const button = lightBox.querySelector("[data-do=ruler]");
  const ruler = new Ruler(stage);
  button.disabled = !stage.images.some(({ spacingMm }) => spacingMm);
  if (button.disabled) button.title = "The ruler needs a pixel spacing, which can be entered in the image's record";
  button.addEventListener("click", () => ruler.toggle());
  stage.addEventListener("toolchange", () => (button.ariaPressed = stage.tool === ruler));
}

/** Bind the layer buttons. Layers are hidden by default, and each choice is stored per browser. */
function bindLayerToggles(stage) {
  for (const button of lightBox.querySelectorAll("[data-layer]")) {
    const { layer } = button.dataset;
    const storageKey = `layer:${layer}`;
    const setVisible = (isVisible) => {
      button.ariaPressed = isVisible;
      stage.element.classList.toggle(`without-${layer}`, !isVisible);
      localStorage.setItem(storageKey, isVisible);
    };
    button.addEventListener("click", () => setVisible(button.ariaPressed !== "true"));
    setVisible(localStorage.getItem(storageKey) === "true");
  }
}

function bindImageControls(stage) {
  const sliders = [...lightBox.querySelectorAll("[data-window]")]; // data-window names a WindowedImage property
  let targetPanes = stage.panes;

  /** Clamp every image's window to the sliders' ranges, and show the first target's window on the sliders. */
  function syncSliders() {
    for (const slider of sliders) {
      const property = slider.dataset.window;
      for (const { bitmap } of stage.images) {
        bitmap[property] = clamp(bitmap[property], Number(slider.min), Number(slider.max));
      }
      slider.value = targetPanes[0].image.bitmap[property];
    }
    stage.requestRender();
  }

  function updateWindows(updateImage, panes = targetPanes) {
    for (const { image } of panes) updateImage(image);
    syncSliders();
  }

  function adjustWindow(pane, brightnessDelta, contrastDelta) {
    const applyDeltas = ({ bitmap }) => {
      bitmap.brightness += brightnessDelta / 2 ** bitmap.contrast;
      bitmap.contrast += contrastDelta;
    };
    updateWindows(applyDeltas, stage.isSideBySide ? [pane] : targetPanes);
  }

  function resetDisplay() {
    for (const { bitmap, isNegative } of stage.images) {
      Object.assign(bitmap, { brightness: 0, contrast: 0, isInverted: isNegative });
    }
    syncSliders();
    stage.fitView({ resetOrientation: true });
  }

  // Superimposed images share one view, so both are always transformed.
  const transformTargets = (matrix) => stage.transformViews(stage.isSideBySide ? targetPanes : stage.panes, matrix);

  bindButtonGroup("target", (side) => {
    targetPanes = stage.panes.filter(({ image }) => side === "both" || image.side === side);
    syncSliders();
  });
  for (const slider of sliders) {
    slider.addEventListener("input", () => {
      // A relative change preserves the difference between the windows of two differently exposed radiographs.
      const property = slider.dataset.window;
      const delta = slider.valueAsNumber - targetPanes[0].image.bitmap[property];
      updateWindows(({ bitmap }) => (bitmap[property] += delta));
    });
  }
  for (const pane of stage.panes) bindGestures(stage, pane, adjustWindow);
  bindActions(lightBox, {
    auto: () => updateWindows(({ bitmap, frameIndex }) => bitmap.applyAutoWindow(frameIndex)),
    invert: () => updateWindows(({ bitmap }) => bitmap.toggleInversion()),
    "turn-left": () => transformTargets(new DOMMatrix().rotate(-90)),
    "turn-right": () => transformTargets(new DOMMatrix().rotate(90)),
    flip: () => transformTargets(new DOMMatrix().flipX()),
    reset: resetDisplay,
  });
}
