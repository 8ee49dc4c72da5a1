// Entry point of the light box that compares a PM radiograph with an AM radiograph.

import { bindAlignment, fetchAlignment } from "./alignment.js";
import { bindActions, bindButtonGroup, createStage, lightBox, showStage } from "./controls.js";
import { bindPoints } from "./points.js";
import { wrapWithErrorNotice } from "./requests.js";

function bindModeControls(stage) {
  const mixSlider = lightBox.querySelector("[data-mix]");
  const selectMode = bindButtonGroup("mode", (mode) => {
    if (mode !== "side") stage.setTool(null);
    stage.setMode(mode);
    for (const control of lightBox.querySelectorAll("[data-for]")) control.hidden = !control.dataset.for.includes(mode);
  });
  mixSlider.addEventListener("input", () => stage.setPmFraction(mixSlider.valueAsNumber));
  stage.addEventListener("render", () => (mixSlider.value = stage.pmFraction));
  stage.addEventListener("toolchange", () => {
    if (stage.tool) selectMode("side"); // picking a pair requires one pane for each image
  });

  function stepFlicker() {
    stage.setFlickering(false);
    stage.swapVisibleImage();
  }

  function deactivateTool() {
    stage.setTool(null);
    stage.activePane.element.focus();
  }

  bindActions(lightBox, { step: stepFlicker, "put-down": deactivateTool });
}

async function initializePage() {
  const [stage, alignment] = await Promise.all([createStage(), fetchAlignment()]);
  bindModeControls(stage);
  bindAlignment(stage, alignment);
  bindPoints(stage);
  showStage(stage);
}

await wrapWithErrorNotice(initializePage)();
