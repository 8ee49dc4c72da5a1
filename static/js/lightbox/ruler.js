// Distance measurement. It uses an image's own pixels, so no alignment or zoom affects the result.

import { createSvgElement } from "../elements.js";
import { computeDistance } from "../geometry.js";
import { createMarker } from "./stage-image.js";

/** A stage tool that keeps one measurement on each image. A third click starts a new one. */
export class Ruler {
  #measurements; // { layer, points } by StageImage
  #previousTool = null;

  constructor(stage) {
    this.stage = stage;
    this.#measurements = new Map(stage.images.map((image) => [image, { layer: image.addLayer("ruler"), points: [] }]));
  }

  /** Activate the ruler, or remove its measurements and restore the tool that it replaced. */
  toggle() {
    if (this.stage.tool !== this) {
      this.#previousTool = this.stage.tool;
      this.stage.setTool(this);
      return;
    }
    for (const image of this.stage.images) this.#setPoints(image, []);
    this.stage.setTool(this.#previousTool);
  }

  handleClick({ image }, imagePoint) {
    if (!image.containsPoint(imagePoint)) return;
    const { points } = this.#measurements.get(image);
    this.#setPoints(image, points.length === 1 && image.spacingMm ? [...points, imagePoint] : [imagePoint]);
  }

  #setPoints(image, points) {
    const measurement = this.#measurements.get(image);
    const [start, end] = points;
    measurement.points = points;
    measurement.layer.replaceChildren();
    if (start) measurement.layer.append(createMarker(start, image.spacingMm ? "" : "Pixel spacing unknown", "ruler"));
    if (end) {
      const lengthMm = computeDistance(start, end) * image.spacingMm;
      const line = createSvgElement("polyline", { points: points.join(" ") });
      measurement.layer.append(line, createMarker(end, `${lengthMm.toFixed(1)} mm`, "ruler"));
    }
    this.stage.requestRender();
  }
}
