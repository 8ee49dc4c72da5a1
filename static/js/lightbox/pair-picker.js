// Picking corresponding points. A pair is { pm, am }, each an [x, y] in the pixels of that side's image, with
// `frames`: for each side, the index of the frame that was clicked.

import { createMarker } from "./stage-image.js";

/** Return the marker of the point of `pair` on `side`, which is visible only on the frame where it was clicked. */
export function createPickMarker(pair, side, label = "") {
  const marker = createMarker(pair[side], label, "half");
  marker.dataset.frame = pair.frames[side];
  return marker;
}

/** A stage tool that combines one click on each image into a pair. */
export class PairPicker {
  partialPair = {}; // the point of the side that has been clicked so far

  /** `button` toggles the tool, `section` contains its instructions, and `onPick` receives each complete pair. */
  constructor(stage, section, button, onPick) {
    this.stage = stage;
    this.onPick = onPick;
    this.layersBySide = Object.fromEntries(stage.images.map((image) => [image.side, image.addLayer("picked")]));
    button.addEventListener("click", () => stage.setTool(this.isActive ? null : this));
    stage.addEventListener("toolchange", () => {
      button.ariaPressed = this.isActive;
      section.querySelector("[data-picking]").hidden = !this.isActive;
      this.setPartialPair({});
    });
  }

  get isActive() {
    return this.stage.tool === this;
  }

  handleClick({ image }, imagePoint) {
    if (!image.containsPoint(imagePoint)) return;
    const frames = { ...this.partialPair.frames, [image.side]: image.frameIndex };
    const pair = { ...this.partialPair, [image.side]: imagePoint, frames };
    const isComplete = pair.pm && pair.am;
    this.setPartialPair(isComplete ? {} : pair);
    if (isComplete) this.onPick(pair);
  }

  setPartialPair(partialPair) {
    this.partialPair = partialPair;
    for (const [side, layer] of Object.entries(this.layersBySide)) {
      layer.replaceChildren();
      if (partialPair[side]) layer.append(createPickMarker(partialPair, side));
    }
    this.stage.requestRender();
  }

  /** Return the request fields for `pairs`, with the frame indices of the last pair and the version of each image. */
  buildRequestFields(pairs) {
    const fields = { pairs: JSON.stringify(pairs.map(({ pm, am }) => [...pm, ...am])) };
    for (const { side, figure } of this.stage.images) {
      fields[`${side}_frame`] = pairs.at(-1).frames[side];
      fields[`${side}_version`] = figure.dataset.version;
    }
    return fields;
  }
}
